"""A game stated as expressions. They are data, read in one pass and never executed.

Safety rests on these files, and on no convexity:

    intervals, matrices   arithmetic that rounds outward, and exact linear maps
    atoms, formulas       the table of atoms, and their values and slopes
    definite              those of the atoms of a positive definite matrix
    traits, graph         the nodes, and the signs and curvature of their entries
    evaluation            values and subgradients at a point or over a box
    game                  the problem, feasibility, and the worst case of a model
    semidefinite          which quadratic forms are convex, and so not negative

``claims`` leads there. The rest proves the other claims:

    invariants            directions that change nothing
    planes                lower bounds, and where a minimiser lies
    membership            that every minimiser of the risk is best under some labeling
"""
