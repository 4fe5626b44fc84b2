"""The engine of any model in CVXPY. Solvers get its expressions, and ``proofs`` reads their ``graph``."""
