"""The same steps for any convex model, with proofs from its expression tree."""
