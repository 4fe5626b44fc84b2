"""The accelerator: the solution of the CVXPY programs, faster and to the last digits. It proves nothing."""
