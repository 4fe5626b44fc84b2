"""Proofs for any convex model, from its expression graph. They need each atom's value and one subgradient."""
