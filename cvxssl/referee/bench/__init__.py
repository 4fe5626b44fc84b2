"""The benchmark for solvers of the pessimistic problem."""
