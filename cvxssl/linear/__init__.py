"""The engine of the built-in models. ``newton`` finds a candidate in floats, and ``proofs`` proves what holds of it."""
