"""The programs of the paper, in CVXPY. Users get them from ``to_cvxpy``, and the direct route solves them.

- ``pessimistic``: the supervised program, and the sum of maxes that Sion's theorem makes of the game
- ``costs``: the risk and the labels' costs of a linear model, from which those two are built
- ``membership``: the feasibility LP for "is w in C"
- ``labelings``: LPs over the labelings that the knowledge allows
- ``solvers``: running a solver, and recording what it did
- ``expression_game``, ``linear_expressions``: the same costs from a user's own expressions, which ``dcp`` checks and
  ``substitution`` copies
"""
