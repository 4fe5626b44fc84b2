"""Contrastive pessimistic LDA: its model, the search for the worst labeling, the bounds, and the estimator."""
