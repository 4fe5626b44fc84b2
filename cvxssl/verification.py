"""Checking a certificate, and that it is about a given problem and given weights. The first needs no NumPy."""

from collections.abc import Callable
from typing import Any

from cvxssl import checker
from cvxssl.storage import PathLike

#: Gets a valid certificate and its verdict. Returns that with what else holds, or raises ``checker.Invalid``.
Match = Callable[[dict[str, Any], checker.Verdict], checker.Verdict]


def verify(path: PathLike, problem: Any = None, model: Any = None) -> checker.Verdict:
    """Check the certificate in a file. Whatever is wrong with the file, the verdict gives the reason.

    Parameters
    ----------
    problem : a ``Problem`` or a ``Game``. The certificate is then valid only if it has its rows, settings and baseline.
    model : a ``LinearModel``, a fitted linear estimator or a game's dict. The claim must then be about those weights.
    """
    if problem is None and model is None:
        return checker.verify(path)
    from cvxssl.matching import matcher

    return verify_with(path, matcher(problem, model))


def verify_with(path: PathLike, match: Match) -> checker.Verdict:
    try:
        data = checker.load(path)  # once, so that both checks see the same file
        verdict = checker.verify_bytes(data)
        if not verdict.valid:
            return verdict
        return match(checker.parse(data), verdict)
    except checker.Invalid as error:
        return checker.Verdict(False, str(error))
