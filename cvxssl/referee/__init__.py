"""Judging the work of others: solvers, methods, weights and certificates."""
