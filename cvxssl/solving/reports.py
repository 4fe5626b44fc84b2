"""Answers in words: what was proved, what was not, why, and what to try."""

import math
import textwrap
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cvxssl.programs.solvers import Run

_LINE_WIDTH = 110
_MOST_FACTS_LISTED = 6
#: A fraction with fewer bits than this fits on a line.
_SHORT_FRACTION_BITS = 260

_SCOPE = "This concerns the surrogate loss on the given rows. It promises nothing about accuracy or about new rows."
_SOFT_MAY_BAR = (
    "With this knowledge a soft labeling need not be a mixture of hard ones. Only a soft one may bar a gain, so a "
    "model may still gain under every real labeling."
)
_SUFFICIENT = {
    "inside": "Each row has a responsibility in [0, 1] that balances it by itself (the paper's Table 1).",
    "outside": "Every unlabeled row lies outside the margin, where the loss rises again (the paper's Theorem 3).",
    "far": "The unlabeled rows' scores have a mean square above 1, which suffices for the quadratic loss.",
}


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, _LINE_WIDTH, subsequent_indent="  ")


def rounded(x: float | Decimal, digits: int, rounding: str) -> float:
    """x to so many significant digits, in one of the ``decimal`` module's directions."""
    return float(Context(prec=digits, rounding=rounding).plus(Decimal(x))) + 0.0  # Adding 0.0 turns −0.0 into 0.0.


def up(x: float, digits: int = 6) -> str:
    """An upper bound as text, rounded so that it stays one."""
    return f"{rounded(x, digits, ROUND_CEILING):.{digits}g}"


def down(x: float, digits: int = 6) -> str:
    """A lower bound as text, rounded so that it stays one."""
    return f"{rounded(x, digits, ROUND_FLOOR):.{digits}g}"


def _labelings(has_knowledge: bool) -> str:
    if has_knowledge:
        return "labeling that the stated knowledge allows"
    return "labeling of the unlabeled rows"


def reason(is_member: bool | None, of_model: bool, has_knowledge: bool, sufficient_condition: str | None = None) -> str:
    """Why the oracle answers as it does, where no theorem decides."""
    point = "the model" if of_model else "w_sup"
    if is_member is None:
        return (
            f"Neither a labeling that leaves {point} optimal nor a direction of descent could be proved. Either "
            "it lies within rounding of the boundary of C, or the problem is past the limits of the exact oracle."
        )
    if is_member:
        text = f"There is a soft labeling under which {point} is optimal (as in the paper's Lemma 1)."
    else:
        text = f"From {point}, there is a direction along which the loss falls under every {_labelings(has_knowledge)}."
    if sufficient_condition in _SUFFICIENT:
        text += f" {_SUFFICIENT[sufficient_condition]}"
    return text


def run_line(run: Run, in_full: bool) -> str:
    """Only a solver that was asked for shows its time, so that a default report is the same in every run."""
    details = [run.status]
    if in_full:
        details += _figures(run)
    name = f"{run.program} program"
    if run.program == "membership":
        name = "membership LP"
    return f"{run.solver} on the {name}, not proved: {', '.join(details)}."


def _figures(run: Run) -> list[str]:
    figures = []
    if run.value is not None and run.program != "membership":
        figures.append(f"value {run.value + 0.0:.6g}")
    if run.iterations is not None:
        figures.append(f"{run.iterations} iteration(s)")
    figures.append(f"{run.seconds:.2g} s")
    if run.model is not None:
        weights = np.array2string(np.asarray(run.model), max_line_width=10**6, precision=4, threshold=6, edgeitems=2)
        figures.append(f"weights {weights}")
    return figures


class Effect(NamedTuple):
    """What a model changes. ``losses`` are the baseline's least and largest over all labelings, in floats."""

    changed: np.ndarray
    error_change: tuple[int, int]
    losses: tuple[float, float]


def _fewer_or_more(count: int) -> str:
    if count < 0:
        return f"{-count:,} fewer"
    return f"{count:,} more"


def _percentage(part: float, whole: float) -> str:
    """To two significant digits, without an exponent where the number is large."""
    two_digits = float(f"{100 * part / whole:.2g}")
    return f"{two_digits:g}%"


@dataclass(frozen=True, eq=False)
class Reporter:
    """Writes the reports of one problem.

    Attributes
    ----------
    setting : opens every report
    needs_knowledge : whether a theorem rules out any gain without knowledge
    facts : the knowledge in words
    is_supplied : whether the baseline is the user's, and not the supervised fit
    notes : go into every report
    assumption : which few labelings the game is played on, if not on all
    is_command : whether the caller has flags, and not Python's names
    has_soft_corners : whether the knowledge may admit soft labelings that are no mixture of hard ones
    scope : closes every report
    """

    setting: str
    n_rows: int
    n_unlabeled: int
    has_penalty: bool = False
    needs_knowledge: bool = False
    facts: list[str] = field(default_factory=list)
    is_supplied: bool = False
    notes: list[str] = field(default_factory=list)
    assumption: str = ""
    gives_advice: bool = True
    is_command: bool = False
    has_soft_corners: bool = False
    scope: str = _SCOPE

    def page(self, *paragraphs: str | None) -> str:
        """A whole report around these paragraphs. Empty ones are left out."""
        lines = [self.setting]
        lines += [wrapped(text) for text in [*paragraphs, *self.notes] if text]
        if self.assumption:
            lines.append(wrapped(f"All of this rests on an assumption, which is rarely true: {self.assumption}."))
        if self.facts:
            lines += self._knowledge_lines()
        if self.has_penalty:
            lines.append("The loss includes the penalty.")
        lines.append(self.scope)
        return "\n".join(lines)

    def solution(
        self,
        status: str,
        upper: float,
        lower: float,
        excess: float,
        reason: str | None,
        effect: Effect,
        notes: list[str],
        is_feasible: bool = True,
    ) -> str:
        """Only weights that are feasible, or have a feasible anchor, bound the best worst case from above."""
        bounds = f"Proved: {down(lower)} <= best worst case"
        if is_feasible:
            bounds += f" <= {up(upper)}"
        if self.has_soft_corners:
            bounds += ", over soft labelings too"
        paragraphs = [self._solution_verdict(status, upper, lower, effect), f"{bounds}."]
        if self.is_supplied:
            paragraphs.append(
                f"On the labeled rows alone, the supplied baseline is at most {up(excess)} worse than the best fit. "
                "A gain may come from that, and not from the unlabeled rows."
            )
        if reason:
            paragraphs.append(f"Why: {reason}")
        if status == "improved":
            paragraphs.append(self._mistakes(effect))
        else:
            paragraphs += [self._soft_note, self._advice()]
        return self.page(*paragraphs, *notes)

    def estimate(self, upper: float, lower: float, reason: str | None, notes: list[str]) -> str:
        """The report of a solution that is not proved. Without a value, the reason stands in its place."""
        verdict = f"the model returned is {self._baseline}, since no clear gain was found"
        if upper < 0:
            verdict = f"the model seems to gain {-upper:.6g} on {self._baseline} under the worst {self._labelings}"
        value = f"The best worst case is estimated at {lower:.6g}." if math.isfinite(lower) else reason
        page = self.page(value, *notes)
        return "\n".join([wrapped(f"Not proved: {verdict}."), page])

    def membership(
        self, is_member: bool | None, of_model: bool, reason: str, gain_bound: float, located: bool, notes: list[str]
    ) -> str:
        """Unless the point is ``located``, the bound on the gain is against the supervised fit's floats."""
        paragraphs = []
        if self.is_supplied and not of_model:
            paragraphs.append(NOT_THE_BASELINE)
        paragraphs.append(self._membership_verdict(is_member, of_model))
        paragraphs.append(f"Why: {reason}")
        if not is_member:
            paragraphs.append(self._gain_limit(gain_bound, located))
        if is_member or is_member is None:
            paragraphs.append(self._soft_note)
        if is_member and not of_model:
            paragraphs.append(self._advice())
        return self.page(*paragraphs, *notes)

    def audit(
        self,
        is_safe: bool | None,
        worst: float,
        suboptimality: float,
        excess: float,
        adversary: float | None,
        is_baseline: bool,
        notes: list[str],
    ) -> str:
        paragraphs = [
            self._audit_verdict(is_safe, worst, is_baseline),
            f"Its worst case is at most {up(suboptimality)} above the best one{self._if_soft_count}.",
            f"On the labeled rows alone, it is at most {up(excess)} worse than the best fit.",
        ]
        if adversary is not None:
            paragraphs.append(f"The given responsibilities are at most {up(adversary)} short of the adversary's best.")
        return self.page(*paragraphs, *notes)

    def _solution_verdict(self, status: str, upper: float, lower: float, effect: Effect) -> str:
        if status == "improved":
            return (
                f"Improved: under every {self._labelings}, the model's loss on all rows is lower than that of "
                f"{self._baseline} by at least {down(-upper)}. {self._gain_in_proportion(-upper, effect)}"
            )
        if status == "no_gain_exists":
            return (
                f"No safe gain exists: no model is better than {self._baseline} under every "
                f"{self._labelings_with_soft}, so that is the model returned."
            )
        verdict = f"No gain proved: the model returned is {self._baseline}."
        if math.isinf(lower):
            return verdict
        return f"{verdict} No model gains more than {up(-lower)} under every {self._labelings_with_soft}."

    def _membership_verdict(self, is_member: bool | None, of_model: bool) -> str:
        point = "The model" if of_model else "w_sup"
        if is_member is None:
            return f"Undecided whether {point.lower()} is in C."
        if is_member:
            return f"{point} is in C: no model is better than it under every {self._labelings_with_soft}."
        return f"{point} is not in C: some model is better than it under every {self._labelings}."

    def _audit_verdict(self, is_safe: bool | None, worst: float, is_baseline: bool) -> str:
        baseline = self._baseline
        limit = f"at most {up(worst)}"
        if is_safe:
            return f"Safe: under every {self._labelings}, the model's loss less that of {baseline} is {limit}."
        if is_baseline:
            return f"The model is the baseline, {baseline}, to rounding. Through that rounding it loses {limit}."
        if is_safe is None:
            return f"Undecided: the model is not proved to be safe, nor unsafe. It loses {limit} to {baseline}."
        return f"Not safe: under the worst {self._labelings}, the model loses to {baseline}, by {limit}."

    def _gain_limit(self, gain_bound: float, located: bool) -> str:
        if math.isinf(gain_bound):
            return "No limit on the safe gain was proved."
        subject = "No safe gain"
        if not located:
            subject += " over the float supervised fit"
        return f"{subject} exceeds {up(gain_bound)}{self._if_soft_count}."

    def _gain_in_proportion(self, gain: float, effect: Effect) -> str:
        """The gain for each row, and as a share of the baseline's loss. A loss that can be negative has no shares."""
        least, most = effect.losses
        per_row = f"That is {gain / self.n_rows:.2g} averaged over the {self.n_rows:,} rows"
        if not 0 < least <= most < math.inf:
            return f"{per_row}."
        low = _percentage(gain, most)
        high = _percentage(gain, least)
        if low == high:
            return f"{per_row}, and {low} of the baseline's loss."
        return f"{per_row}, and {low} to {high} of the baseline's loss, which depends on the labeling."

    def _mistakes(self, effect: Effect) -> str:
        count = len(effect.changed)
        if not count:
            return "No prediction for an unlabeled row changes, so the model makes the same mistakes there."
        low, high = effect.error_change
        if low == high:
            change = f"exactly {_fewer_or_more(low)}"
        else:
            change = f"between {_fewer_or_more(low)} and {_fewer_or_more(high)}"
        return (
            f"It changes {count:,} of the {self.n_unlabeled:,} predictions for the unlabeled rows, and makes {change} "
            "mistakes on them than the baseline. Labeling the changed rows settles which of the two makes fewer; "
            "solution.changed lists them, and so does --predictions with --changed."
        )

    def _advice(self) -> str:
        if not self.n_unlabeled:
            return "To try: add unlabeled rows."
        if not self.gives_advice:
            return ""
        advice = "To try, for a better model: label more rows."
        if self.facts:
            return advice
        means = "--share" if self.is_command else "ClassShare"
        advice += f" If you know a class's true share, state it with {means}"
        if self.needs_knowledge:
            advice += ": this loss can gain only from such knowledge"
        return f"{advice}."

    def _knowledge_lines(self) -> list[str]:
        lines = ["This rests on the stated knowledge, and holds only if it is true:"]
        lines += [f"  - {fact}" for fact in self.facts[:_MOST_FACTS_LISTED]]
        n_unlisted = len(self.facts) - _MOST_FACTS_LISTED
        if n_unlisted > 0:
            lines.append(f"  - and {n_unlisted:,} more statements")
        return lines

    @property
    def _baseline(self) -> str:
        if self.is_supplied:
            return "the supplied baseline"
        return "the supervised fit"

    @property
    def _labelings(self) -> str:
        if self.assumption:
            return "proposed labeling"
        return _labelings(bool(self.facts))

    @property
    def _labelings_with_soft(self) -> str:
        """The labelings, for a statement that no model gains more."""
        if self.has_soft_corners:
            return f"{self._labelings}, soft ones included"
        return self._labelings

    @property
    def _if_soft_count(self) -> str:
        if self.has_soft_corners:
            return ", if soft labelings count too"
        return ""

    @property
    def _soft_note(self) -> str:
        if self.has_soft_corners:
            return _SOFT_MAY_BAR
        return ""


def exact_note(value: Fraction) -> str:
    if value.denominator.bit_length() + value.numerator.bit_length() < _SHORT_FRACTION_BITS:
        return f"Exact value: {value}."
    near = Context(prec=12).divide(Decimal(value.numerator), Decimal(value.denominator))
    return f"Exact value: about {near:g}, a fraction whose denominator has {value.denominator.bit_length():,} bits."


def baseline_in_doubt(excess: float) -> str:
    doubt = "The baseline is not proved to be the best fit of the labeled rows"
    if math.isfinite(excess):
        return f"{doubt}: it may be up to {up(excess)} worse."
    return f"{doubt}."


def violation_notes(violation: float) -> list[str]:
    if violation > 0:
        return [f"The model breaks the constraints by at most {up(violation)}. Floats cannot always meet them exactly."]
    return []


NO_UNLABELED_ROW = "No row is unlabeled, so there is nothing to gain from: C holds only the minimisers of R."
BY_OWN_PROBABILITIES = "Labeling each row by the model's own probabilities (q = softmax) leaves w_sup optimal."
LOSS_NEVER_RISES = "The loss never rises, so some labeling always leaves w_sup optimal (the paper's Theorems 1 and 2)."
NOT_LOCATED = (
    "The true w_sup could not be located. With no L2 penalty, that takes a small problem, or a smooth loss and labeled "
    "rows that determine every weight. To try: add a penalty such as L2(1) or --alpha 1."
)
BIAS_NOT_HELD = (
    "The true w_sup could not be located: the labeled rows were not proved to bound each intercept or threshold, which "
    "the penalty leaves free. To try: label rows of every class, scale the features, or use the quadratic loss."
)
TOO_MANY_WEIGHTS = "A member can be proved only up to {:,} weights, and there are {:,}. To try: fewer features."
LOCATED_WITHIN = (
    "Each weight of w_sup is known to within {}, which can hide a small gain. A stronger L2 penalty or a smooth loss "
    "narrows that."
)
TOO_MANY_FLAT = (
    "The bounds are far apart, since {:,} weights have no penalty, and the proof of a tight lower bound is limited to "
    "the work for {:,}. To try: add a penalty such as L2(1) or --alpha 1, or use fewer features."
)
SOLVER_FAILED = "{} gave no solution, so Newton's method did."
SOLVER_NOT_NEEDED = "{} cannot take the cones of this program, and did not run. A theorem gives the answer."
NEWTON_STEPPED_IN = "That was not to full precision, so Newton's method solved the game too."
ON_A_SAMPLE = (
    "The program is large, so {} got {:,} of the unlabeled rows, weighted to stand for all, and no knowledge. "
    "The method 'direct' gives it the whole program."
)
REFINED = "Newton's method went on from these weights."
AS_THEY_ARE = "The solver's weights went to the proof as they are."
NOT_REFINED = "The solver gave no weights with a proven gain, and they were not to be refined."
ONLY_SOFT_LOSES = "It loses under a soft labeling that meets the knowledge, but under no hard one that was found."
NO_HARD_LABELING_FOUND = (
    "A short search found only soft labelings that meet the knowledge. If no hard one does, the knowledge is false."
)
SIGN_IN_DOUBT = "The worst case is so near 0 that the rounding in reading the model could decide its sign."
BASELINE_MAY_DECIDE = (
    "The worst case is so near 0 that the error of the supervised fit's floats could decide its sign. A stronger "
    "penalty narrows that error."
)
NOT_RATIONAL = (
    "There is no exact answer: with this model and this knowledge the optimum is in general not rational. "
    "The proven bounds enclose it."
)
EXACT_NOT_REACHED = "Exact mode did not finish, so there is no rational optimum in the result."
NOT_THE_BASELINE = (
    "This is about w_sup, the supervised fit, and not about the supplied baseline, which solve and audit compare with. "
    "For that one, pass it to membership."
)
OUT_OF_TIME = "Stopped early. The model is the best that was proved safe by then, and the bounds may be wide."
NOT_CONVERGED = "The solver stalled before full precision, so the bounds may be wide. They are proved all the same."
TOO_SMALL = "A gain exists, but it is too small to tell from the rounding of the baseline, so it is not taken."
NOT_REACHED = "A gain exists, but none could be proved for weights in floats."
