"""The programs of the paper, in CVXPY."""
