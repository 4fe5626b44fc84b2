"""Comparisons of methods, and the benchmark for other solvers."""
