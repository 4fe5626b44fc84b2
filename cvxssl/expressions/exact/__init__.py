"""Programs on a graph in rationals: the exact w_sup, a member's witness, and the optimum of the game."""
