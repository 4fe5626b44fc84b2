"""Check a cvxssl certificate: ``python -m cvxssl.checker FILE``, or ``cvxssl.verify(path)``.

This folder is all that has to be trusted. It needs only the standard library, shares no code with the solvers, and
starts from the data. A copy of it, under any name, runs as ``python checker FILE``. For one file that runs as
``python checker.py FILE``, pack it: ``python -m zipapp cvxssl/checker -o checker.py``.

Safety, the bound ``upper``, rests on these files alone:

    limits, arithmetic, reading   refusals, exact fractions, JSON values
    losses, surrogates, problem   what each label of each row costs at given weights
    knowledge                     which labelings count
    upper                         the bound

``files``, ``certificate``, ``audit`` and the first lines of ``fit.check_fit`` lead there from the file, and report the
result. ``audit`` also proves that a model is not safe. The bound is against the listed baseline. ``verdicts`` says when
it gives a verdict against the supervised fit, and that rests on a location too.
The rest proves other claims. It can refuse a certificate, but it cannot make an upper bound pass:

    fit, membership               the other two kinds of claim
    dual                          ``lower``, ``gain_bound`` and ``supervised_excess``
    exact                         the exact value of the game
    stationary, location,         where a minimiser lies
    sublevel
    interior                      a labeling under which a model is best
    derivatives                   the slopes and conjugates that those need

Those files check linear models. A game that is stated as expressions is checked in the folder ``expressions``, which
lists its own files and also uses intervals.

All other arithmetic is on fractions. A function that takes ``up`` returns an upper bound if it is true and a lower
bound if not; for piecewise linear-quadratic losses both are the exact value. docs/formats.md gives the format and
the notation. Imports within the folder are relative, so that a copy needs nothing else.
"""

from .certificate import VERSION, Verdict, states_expressions
from .files import UNREADABLE, exit_status, load, main, parse, verify, verify_bytes
from .limits import MAX_BYTES, MAX_CELLS, MAX_ROWS, Invalid, require
from .reading import number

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
