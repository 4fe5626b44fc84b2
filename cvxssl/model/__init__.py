"""Immutable descriptions of the game. Nothing here solves anything."""
