"""A built-in linear model, stated by its rows.

Safety rests on these files:

    losses, surrogates       the cost of each label in one row
    rows, problem            the data, and the losses at given weights or over a box

The rest proves the other claims, and ``engine`` leads there:

    dual                     ``lower``, ``gain_bound`` and ``supervised_excess``
    stationary               that given weights minimise a loss exactly
    location, sublevel       where a minimiser lies
    membership, interior     a labeling under which a model is best, or a direction that shows that there is none
    derivatives, gradients   the slopes and conjugates that those need
    invariants               directions that change nothing
"""
