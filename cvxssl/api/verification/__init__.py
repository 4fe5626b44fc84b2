"""Checking a certificate, and that it is about a given problem and given weights. The first needs no NumPy."""

import os
from collections.abc import Callable
from typing import Any

from cvxssl import checker
from cvxssl.errors import InputError

#: Gets a valid certificate and its verdict. Returns that with what else holds, or raises ``checker.Invalid``.
Match = Callable[[dict[str, Any], checker.Verdict], checker.Verdict]


def verify(path: Any, problem: Any = None, model: Any = None) -> checker.Verdict:
    """Check a certificate. Whatever is wrong with its file, the verdict gives the reason.

    Parameters
    ----------
    path : that of the file, or a result's ``certificate`` itself
    problem : a ``Problem`` or a ``Game``. The certificate is then valid only if it has its rows, settings and baseline.
    model : a ``LinearModel``, a fitted linear estimator or a game's dict. The claim must then be about those weights.
    """
    if problem is None and model is None:
        return verify_with(path, None)
    from cvxssl.api.verification.matching import matcher

    return verify_with(path, matcher(problem, model))


def verify_with(certificate: Any, match: Match | None) -> checker.Verdict:
    try:
        data = _content(certificate)  # once, so that both checks see the same file
        verdict = checker.verify_bytes(data)
        if match is None or not verdict.valid:
            return verdict
        return match(checker.parse(data), verdict)
    except checker.Invalid as error:
        return checker.Verdict(False, str(error))


def _content(certificate: Any) -> bytes:
    if isinstance(certificate, str | os.PathLike):
        return checker.load(certificate)
    if certificate is None:
        raise InputError("There is no certificate to verify. An answer of solve(prove=False) has none.")
    if not callable(getattr(certificate, "text", None)):
        raise InputError(
            f"verify takes a result's .certificate or the path of one, not a {type(certificate).__name__}."
        )
    return certificate.text().encode()
