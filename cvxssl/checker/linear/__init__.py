"""A built-in linear model, stated by its rows."""
