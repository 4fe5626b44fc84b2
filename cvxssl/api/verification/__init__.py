"""Checking a certificate, and that it is about a given problem and given weights.

There is one path, ``verify_with``. It runs the checker, which needs no NumPy, and hands a valid certificate to a
``Match``, which ties it to what the user gave:

    a problem        ``problems`` (does it state this problem?), then ``claims`` (this model?) and ``baselines``
    a model alone    ``models``
    a data file      ``cvxssl.referee.matching`` finds the problem with the certificate's fingerprint, then ``claims``
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from cvxssl import checker
from cvxssl.checker.reading import Document
from cvxssl.errors import InputError

if TYPE_CHECKING:
    from cvxssl.api.game import Game
    from cvxssl.api.problem import Problem

#: Gets a valid certificate and its verdict. Returns that with what else holds, or raises ``checker.Invalid``.
Match = Callable[[Document, checker.Verdict], checker.Verdict]


def verify(path: object, problem: "Problem | Game | None" = None, model: object = None) -> checker.Verdict:
    """Check a certificate. Whatever is wrong with its file, the verdict gives the reason.

    Parameters
    ----------
    path : that of the file, or a result's ``certificate`` itself
    problem : a ``Problem`` or a ``Game``. The certificate is then valid only if it has its rows, settings and baseline.
    model : a ``LinearModel``, a fitted linear estimator or a game's dict. The claim must then be about those weights.

    Examples
    --------
    >>> problem = cvxssl.Problem([[1], [-1]], [1, -1], [[3], [-2]], penalty=cvxssl.L2(1))
    >>> solution = problem.solve()
    >>> solution.certificate.save("proof.json")
    >>> cvxssl.verify("proof.json", problem, solution.model).valid
    True
    >>> cvxssl.verify("proof.json", problem, solution.baseline).reason
    "it is about other weights than the given model's"
    """
    if problem is None and model is None:
        return verify_with(path, None)
    from cvxssl.api.verification.matching import matcher

    return verify_with(path, matcher(problem, model))


def verify_with(certificate: object, match: Match | None) -> checker.Verdict:
    try:
        data = _content(certificate)  # once, so that both checks see the same file
        verdict = checker.verify_bytes(data)
        if match is None or not verdict.valid:
            return verdict
        return match(checker.parse(data), verdict)
    except checker.Invalid as error:
        return checker.Verdict(False, str(error))


def _content(certificate: object) -> bytes:
    if isinstance(certificate, str | os.PathLike):
        return checker.load(certificate)
    if certificate is None:
        raise InputError("There is no certificate to verify. An answer of solve(prove=False) has none.")
    text = getattr(certificate, "text", None)
    if not callable(text):
        raise InputError(
            f"verify takes a result's .certificate or the path of one, not a {type(certificate).__name__}."
        )
    return text().encode()
