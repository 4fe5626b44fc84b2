"""The colours that the pictures share."""

BLUE = "#3b6ea8"
BROWN = "#8a6d1d"
GREEN = "#2e8b57"
GREY = "0.65"
INK = "#222222"
PURPLE = "#7b3fa0"
RED = "#c8402f"


def pale(color: str) -> str:
    """Mostly transparent, to fill a region."""
    return f"{color}30"
