"""Floating-point solving. It sees only the game and its atoms, and proves nothing."""
