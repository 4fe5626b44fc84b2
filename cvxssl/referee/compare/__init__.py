"""The comparison of semi-supervised methods."""
