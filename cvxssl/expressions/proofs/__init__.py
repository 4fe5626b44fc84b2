"""Proofs for any convex model, from its expression tree. They need each atom's value and one subgradient."""
