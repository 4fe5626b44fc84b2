"""The result of a check, and the sentences with which that of a fit or an audit can open."""

from dataclasses import dataclass, field

AGAINST_THE_FIT = {True: "The model is safe.", False: "The model is NOT safe."}
AGAINST_THE_SUPPLIED = {
    True: "The model never loses to the supplied baseline, which is not shown to be the supervised fit.",
    False: "The model can lose to the supplied baseline, which is not shown to be the supervised fit.",
}
NOT_SUPERVISED = "The baseline is not shown to be the supervised fit, so the model may be worse than that fit."
UNDECIDED = "It is left undecided whether the model is safe."
ONLY_SOFT = "It is left undecided whether the model is safe: it loses under a soft labeling, and no hard one is listed."
NOT_FEASIBLE = "It is left undecided whether the model is safe: its violation of the constraints could decide that."


def safety_of(sentence: str) -> bool | None:
    """The verdict that an opening sentence gives."""
    for is_safe in (True, False):
        if sentence in (AGAINST_THE_FIT[is_safe], AGAINST_THE_SUPPLIED[is_safe]):
            return is_safe
    return None


@dataclass(frozen=True)
class Verdict:
    """What a certificate proves. An invalid one has only a reason.

    ``bool(verdict)`` is ``valid``, except that an audit must also prove its model safe.

    Attributes
    ----------
    valid : bool
        Whether every claim was proved.
    reason : str
        Why, or why not.
    claim : str
        What was proved, about which data, one sentence to a line.
    assumptions : tuple of str
        The stated knowledge on which the guarantee rests.
    fingerprint : str
        Equal to ``Problem.fingerprint`` for the problem that the claim is about.
    upper, lower, supervised_excess : float or None
        The proven bounds against the listed baseline, rounded outward; None where the file claims none.
    is_safe : bool or None
        The verdict of an audit, whose certificate is valid if it proves that the model is not safe, too. None for
        other certificates, and where it is proved against neither a supplied baseline nor the supervised fit.

    Examples
    --------
    >>> problem = cvxssl.Problem([[-1.0], [1.0]], [0, 1], [[3.0], [0.5]])
    >>> verdict = cvxssl.verify(problem.solve().certificate)
    >>> verdict.valid
    True
    >>> verdict.upper < 0
    True
    """

    valid: bool
    reason: str
    claim: str = ""
    assumptions: tuple[str, ...] = ()
    fingerprint: str = ""
    upper: float | None = None
    lower: float | None = None
    supervised_excess: float | None = None
    is_safe: bool | None = None
    _is_audit: bool = field(default=False, repr=False)

    def __bool__(self) -> bool:
        if self._is_audit:
            return self.valid and self.is_safe is True
        return self.valid

    def __str__(self) -> str:
        if not self.valid:
            return f"Invalid certificate: {self.reason}."
        assumptions = self.assumptions or ("Nothing is assumed about the labels of the unlabeled rows.",)
        return "\n".join(["Valid certificate.", self.claim, *assumptions, f"Fingerprint: {self.fingerprint}"])


def is_audit(verdict: Verdict) -> bool:
    """Whether the certificate is that of an audit."""
    return verdict._is_audit
