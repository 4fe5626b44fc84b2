"""Checking a certificate, and that it is about a given problem and given weights. The first needs no NumPy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cvxssl import checker
from cvxssl.storage import PathLike

#: Gets a valid certificate and its fingerprint. Returns what else holds, in sentences, or raises ``checker.Invalid``.
Match = Callable[[dict[str, Any], str], list[str]]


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
        if not verdict:
            return verdict
        found = match(checker.parse(data), verdict.fingerprint)
    except checker.Invalid as error:
        return checker.Verdict(False, str(error))
    from cvxssl.matching import ROUNDING_DECIDES

    if ROUNDING_DECIDES in found:  # It takes the place of the sentence that gives the verdict.
        found.remove(ROUNDING_DECIDES)
        proved = [line for line in verdict.claim.split("\n") if line not in checker.VERDICTS.values()]
        verdict = replace(verdict, claim="\n".join([ROUNDING_DECIDES, *proved]), is_safe=None)
    return replace(verdict, claim="\n".join([verdict.claim, *found]))
