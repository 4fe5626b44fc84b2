"""Check a cvxssl certificate: ``python -m cvxssl.checker FILE``, or ``cvxssl.verify(path)``.

This folder is all that has to be trusted. It needs only the standard library, shares no code with the solvers, and
starts from the data. A copy of it, under any name, runs as ``python checker FILE``. For one file that runs as
``python checker.py FILE``, pack it: ``python -m zipapp cvxssl/checker -o checker.py``.

A certificate states a problem, a claim and a proof. Each kind of claim is checked once, in this folder, over the two
protocols in ``interface``. The folder ``linear`` implements them for the built-in models, and ``expressions`` for games
that are stated as expressions. Each of the two lists its own files.

For a built-in model, safety, the bound ``upper``, rests on these files alone:

    limits, arithmetic, reading   refusals, exact fractions, JSON values
    losses, surrogates            in ``linear``: what each label costs in one row
    rows, problem                 in ``linear``: the data, and the losses at given weights
    knowledge                     which labelings count
    interface, upper              the bound

These lead there from the file, and report the result:

    files, versions, certificate  from a path to the check of its kind of claim
    fit, audit, membership        the three kinds of claim
    baseline, feasibility         the baseline and the model that a fit or an audit lists
    safety, verdicts              the sentence that says whether the model is safe, and against what

The bound is against the listed baseline. A verdict against the supervised fit rests on a location too. The rest, with
``exact`` for the exact value of the game, proves other claims. It can refuse a certificate, but it cannot make an
upper bound pass.

Notation: R(w) is the supervised loss of the weights w, and c_ik(w) the cost of label k for unlabeled row i. Under a
labeling q the loss is R_q(w) = R(w) + Σ_ik q_ik·c_ik(w), and D(w, q) = R_q(w) − R_q(baseline). C is the set of the
weights that minimise R_q for some q. docs/formats.md gives the format.

Arithmetic is on fractions, and in ``expressions`` also on intervals. A function that takes ``up`` returns an upper
bound if it is true and a lower bound if not; for piecewise linear-quadratic losses both are the exact value. Imports
within the folder are relative, so that a copy needs nothing else.
"""

from .files import UNREADABLE, exit_status, load, main, parse, verify, verify_bytes
from .limits import MAX_BYTES, MAX_CELLS, MAX_ROWS, Invalid, require
from .reading import number
from .verdicts import Verdict
from .versions import VERSION, states_expressions

__all__ = [
    "MAX_BYTES",
    "MAX_CELLS",
    "MAX_ROWS",
    "UNREADABLE",
    "VERSION",
    "Invalid",
    "Verdict",
    "exit_status",
    "load",
    "main",
    "number",
    "parse",
    "require",
    "states_expressions",
    "verify",
    "verify_bytes",
]
