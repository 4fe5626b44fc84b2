"""SafeEnsemble: the proposers, the game against their labelings, and the estimator."""
