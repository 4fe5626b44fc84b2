"""CVXPY expressions as plain data, with what proofs need of them: values and subgradients in intervals."""
