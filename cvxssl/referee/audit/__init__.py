"""Reading the weights that ``cvxssl audit`` judges, in the right units."""
