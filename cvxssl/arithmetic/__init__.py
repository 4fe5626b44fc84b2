"""Intervals, rationals and exact linear algebra. Nothing here knows of losses or labels."""
