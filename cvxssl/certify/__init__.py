"""Proofs about any candidate point, ours or not, in intervals and rationals."""
