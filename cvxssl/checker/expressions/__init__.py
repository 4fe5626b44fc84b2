"""A game stated as expressions. They are data, read in one pass and never executed.

Safety rests on these files, and on no convexity:

    intervals, matrices   arithmetic that rounds outward, and exact linear maps
    atoms                 a folder: the functions that a node can apply, with their values and slopes
    dcp, graph            the nodes, and the signs and curvature of their entries
    evaluation            values and subgradients at a point or over a box
    game                  the problem: its losses and constraints at given weights
    semidefinite          which quadratic forms are convex, and so not negative

The rest proves the other claims, and ``engine`` leads there:

    invariants            directions that change nothing
    objective             the risk, or the loss under a labeling
    planes                lower bounds, and where a minimiser lies, from many tangents
    local                 the same from one tangent
    tangent, steps        its two parts: the chain rule at a centre, and what cannot move far from there
    choices, jacobian     listed multipliers and slopes; sparse slopes over a box
    stationary            that a rational point is a minimiser, exactly
    membership, interior  that weights are best under some labeling
"""
