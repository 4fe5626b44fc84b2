"""What reports say of a model that is written in expressions."""

COSTS_ARE_OPPOSED = (
    "In each row one label's cost never rises with the score and the other's never falls, so some labeling always "
    "leaves w_sup optimal (the paper's Theorems 1 and 2)."
)
MAY_BE_ROUNDING = "A gain of {} over the baseline's floats was found and not taken: their error could account for it."
DOMAIN_BINDS = (
    "The domain of {} binds: CVXPY keeps its argument from being negative, as a constraint would. If that is not "
    "meant, put cp.abs or cp.pos around the argument."
)
BASELINE_NOT_REFINED = (
    "The time ran out before the supervised fit was refined, so the baseline is the solver's answer. It can differ "
    "from what supervised() returns, and whether the risk has a minimum at all is not checked."
)
NOT_CONVERTED = (
    "The time ran out while the expressions were read, so nothing was tried or proved. To try: a larger time_limit, or "
    "fewer expressions, with vectors and matrices in place of loops over the rows."
)
STEPPED_IN = "{} did not solve the program, so {} was tried."
UNBOUNDED = (
    "The solver finds no minimum of the pessimistic program: all costs of some row may fall without bound. Add a "
    "penalty or a constraint."
)
NOT_PROVED_CONVEX = (
    "The loss is not proved convex, as the matrix of a quad_form may have a negative eigenvalue through its rounding. "
    "To try: sum_squares(B @ w), which never has one, or a sum_squares penalty on all variables."
)
NO_LOWER_BOUND = (
    "No lower bound was proved. The loss may be flat in some direction, or its minimum may lie on the edge of an "
    "atom's domain. To try: a sum_squares penalty on all variables."
)
NOT_UNIQUE = (
    "The risk seems to have several minimisers, and the one of least norm can be located only for a small model that "
    "is piecewise linear-quadratic. To try: a sum_squares penalty on all variables."
)
NOT_LOCATED = (
    "The true w_sup could not be located. The risk is very flat there, or it lies on the edge of an atom's domain, or "
    "over {:,} scalars have no penalty of their own. To try: a sum_squares penalty on all variables."
)
NOT_FEASIBLE = (
    "The model breaks the constraints by its rounding, so it is best under no labeling, and no gain over it was found. "
    "To ask about the true w_sup, pass no model."
)
NO_WITNESS = (
    "No gain was found, and no labeling was proved to leave it optimal. That takes one that is soft in enough rows to "
    "balance each of at most {:,} scalars, or a small model that is piecewise linear-quadratic. To try: more unlabeled "
    "rows, or fewer features."
)
GAIN_TOO_SMALL = (
    "A gain over the floats of w_sup was found, but each weight is known only to within {}, which could account for "
    "it. To try: a stronger sum_squares penalty."
)
NOT_SOLVED = "The game was not solved, so neither a gain nor a labeling was found."
OUT_OF_TIME = "The time ran out first. To try: a larger time_limit."
