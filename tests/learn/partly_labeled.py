"""Generated rows of which only the first few keep their label."""

import numpy as np


def blobs(n_classes=2, n_labeled=12, n_unlabeled=30, n_features=3, seed=0):
    """X, y with NaN for no label, and the true labels 0..K−1. The unlabeled rows are spread out, which gives gains."""
    rng, n_rows = np.random.default_rng(seed), n_labeled + n_unlabeled
    truth = np.arange(n_rows) % n_classes
    X = rng.standard_normal((n_rows, n_features))
    X[:, 0] += 2 * truth - (n_classes - 1)
    X[n_labeled:] *= 3
    return X, np.where(np.arange(n_rows) < n_labeled, truth, np.nan), truth
