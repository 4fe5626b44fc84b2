"""Answers in words: what was proved, what was not, why, and what to try."""

import math
import textwrap
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cvxssl.programs.solvers import Run

_SCOPE = "This concerns the surrogate loss on the given rows. It promises nothing about accuracy or about new rows."
_SOFT_MAY_BAR = (
    "With this knowledge a soft labeling need not be a mixture of hard ones. Only a soft one may bar a gain, so a "
    "model may still gain under every real labeling."
)
_SUFFICIENT = {
    "inside": " Each row has a responsibility in [0, 1] that balances it by itself (the paper's Table 1).",
    "outside": " Every unlabeled row lies outside the margin, where the loss rises again (the paper's Theorem 3).",
    "far": " The unlabeled rows' scores have a mean square above 1, which suffices for the quadratic loss.",
}


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 110, subsequent_indent="  ")


def up(x: float, rounding: str = ROUND_CEILING) -> str:
    """A bound to six digits, rounded so that it stays one."""
    return f"{float(Context(prec=6, rounding=rounding).plus(Decimal(x))) + 0.0:.6g}" if math.isfinite(x) else str(x)


def down(x: float) -> str:
    return up(x, ROUND_FLOOR)


def _labelings(has_knowledge: bool) -> str:
    return "labeling that the stated knowledge allows" if has_knowledge else "labeling of the unlabeled rows"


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
    return text + _SUFFICIENT.get(sufficient_condition or "", "")


def run_line(run: Run, in_full: bool) -> str:
    """Only a solver that was asked for shows its time, so that a default report is the same in every run."""
    value, steps = run.value is not None and run.program != "membership", run.iterations is not None
    facts = [run.status, *[f"value {run.value or 0:.6g}"] * (value and in_full)]
    facts += [f"{run.iterations} iteration(s)"] * (steps and in_full) + [f"{run.seconds:.2g} s"] * in_full
    if in_full and run.model is not None:
        facts.append(f"weights {np.array2string(np.asarray(run.model), 10**6, 4, threshold=6, edgeitems=2)}")
    name = "membership LP" if run.program == "membership" else f"{run.program} program"
    return f"{run.solver} on the {name}, not proved: {', '.join(facts)}."


class Effect(NamedTuple):
    """What a model changes. ``losses`` are the baseline's least and largest over all labelings, in floats."""

    changed: np.ndarray
    error_change: tuple[int, int]
    losses: tuple[float, float]


def _signed(count: int) -> str:
    return f"{abs(count):,} {'fewer' if count < 0 else 'more'}"


@dataclass(frozen=True, eq=False)
class Reporter:
    """``setting`` opens every report, and ``facts`` are the knowledge in words.

    ``needs_knowledge`` says that a theorem rules out any gain without it. ``notes`` go into every report.
    ``assumption`` says which few labelings the game is played on. ``is_command`` says that the caller has flags, and
    not Python's names. ``has_soft_corners`` says that the knowledge may admit soft labelings that mix no hard ones.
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

    @property
    def _baseline(self) -> str:
        return "the supplied baseline" if self.is_supplied else "the supervised fit"

    @property
    def _labelings(self) -> str:
        return "proposed labeling" if self.assumption else _labelings(bool(self.facts))

    @property
    def _barring(self) -> str:
        """The labelings, for a statement that no model gains more."""
        return f"{self._labelings}, soft ones included" if self.has_soft_corners else self._labelings

    @property
    def _soft_note(self) -> str | None:
        return _SOFT_MAY_BAR if self.has_soft_corners else None

    def page(self, *paragraphs: str | None) -> str:
        texts = filter(None, [*paragraphs, *self.notes])
        lines = [self.setting, *map(wrapped, texts)]
        if self.assumption:
            lines.append(wrapped(f"All of this rests on an assumption, which is rarely true: {self.assumption}."))
        if self.facts:
            lines.append("This rests on the stated knowledge, and holds only if it is true:")
            lines += [f"  - {fact}" for fact in self.facts[:6]]
            lines += [f"  - and {len(self.facts) - 6:,} more statements"] * (len(self.facts) > 6)
        return "\n".join([*lines, *["The loss includes the penalty."] * self.has_penalty, _SCOPE])

    def _advice(self) -> str:
        if not self.n_unlabeled:
            return "To try: add unlabeled rows."
        if not self.gives_advice:
            return ""
        advice = "To try, for a better model: label more rows."
        if self.facts:
            return advice
        advice += f" If you know a class's true share, state it with {'--share' if self.is_command else 'ClassShare'}"
        return f"{advice}: this loss can gain only from such knowledge." if self.needs_knowledge else f"{advice}."

    def _scale(self, gain: float, effect: Effect) -> str:
        """A loss that can be negative has no shares."""
        least, most = effect.losses
        per_row = f"That is {gain / self.n_rows:.2g} averaged over the {self.n_rows:,} rows"
        if not 0 < least <= most < math.inf:
            return f"{per_row}."
        low, high = (f"{float(f'{100 * gain / loss:.2g}'):g}%" for loss in (most, least))
        if low == high:
            return f"{per_row}, and {low} of the baseline's loss."
        return f"{per_row}, and {low} to {high} of the baseline's loss, which depends on the labeling."

    def _mistakes(self, effect: Effect) -> str:
        (low, high), count = effect.error_change, len(effect.changed)
        if not count:
            return "No prediction for an unlabeled row changes, so the model makes the same mistakes there."
        change = f"exactly {_signed(low)}" if low == high else f"between {_signed(low)} and {_signed(high)}"
        return (
            f"It changes {count:,} of the {self.n_unlabeled:,} predictions for the unlabeled rows, and makes {change} "
            "mistakes on them than the baseline. Labeling the changed rows settles which of the two makes fewer; "
            "solution.changed lists them, and so does --predictions with --changed."
        )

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
        bounds = f"Proved: {down(lower)} <= best worst case{f' <= {up(upper)}' * is_feasible}"
        bounds += ", over soft labelings too." if self.has_soft_corners else "."
        if status == "improved":
            verdict = (
                f"Improved: under every {self._labelings}, the model's loss on all rows is lower than that of "
                f"{self._baseline} by at least {down(-upper)}. {self._scale(-upper, effect)}"
            )
        elif status == "no_gain_exists":
            verdict = (
                f"No safe gain exists: no model is better than {self._baseline} under every {self._barring}, "
                "so that is the model returned."
            )
        else:
            verdict = (
                f"No gain proved: the model returned is {self._baseline}. No model gains more than {up(-lower)} "
                f"under every {self._barring}."
            )
        supplied = (
            f"On the labeled rows alone, the supplied baseline is at most {up(excess)} worse than the best fit. "
            "A gain may come from that, and not from the unlabeled rows."
        )
        extras = [reason and f"Why: {reason}"]
        extras += [self._mistakes(effect)] if status == "improved" else [self._soft_note, self._advice()]
        return self.page(verdict, bounds, supplied if self.is_supplied else None, *extras, *notes)

    def estimate(self, upper: float, lower: float, notes: list[str]) -> str:
        verdict = f"the model returned is {self._baseline}, since no clear gain was found"
        if upper < 0:
            verdict = f"the model seems to gain {-upper:.6g} on {self._baseline} under the worst {self._labelings}"
        page = self.page(f"The best worst case is estimated at {lower:.6g}.", *notes)
        return "\n".join([wrapped(f"Not proved: {verdict}."), page])

    def membership(
        self, is_member: bool | None, of_model: bool, reason: str, gain_bound: float, located: bool, notes: list[str]
    ) -> str:
        point = "The model" if of_model else "w_sup"
        if is_member:
            verdict = f"{point} is in C: no model is better than it under every {self._barring}."
        elif is_member is None:
            verdict = f"Undecided whether {point[0].lower() + point[1:]} is in C."
        else:
            verdict = f"{point} is not in C: some model is better than it under every {self._labelings}."
        bound = f"No safe gain {'' if located else 'over the float supervised fit '}exceeds {up(gain_bound)}"
        bound += ", if soft labelings count too." if self.has_soft_corners else "."
        aside = NOT_THE_BASELINE if self.is_supplied and not of_model else None
        if is_member:
            extras = [self._soft_note, None if of_model else self._advice()]
        else:
            extras = [bound, self._soft_note if is_member is None else None]
        return self.page(aside, verdict, f"Why: {reason}", *extras, *notes)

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
        against, most = self._baseline, f"at most {up(worst)}"
        soft = ", if soft labelings count too" if self.has_soft_corners else ""
        if is_safe:
            verdict = f"Safe: under every {self._labelings}, the model's loss less that of {against} is {most}."
        elif is_baseline:
            verdict = f"The model is the baseline, {against}, to rounding. Through that rounding it loses {most}."
        elif is_safe is None:
            verdict = f"Undecided: the model is not proved to be safe, nor unsafe. It loses {most} to {against}."
        else:
            verdict = f"Not safe: under the worst {self._labelings}, the model loses to {against}, by {most}."
        return self.page(
            verdict,
            f"Its worst case is at most {up(suboptimality)} above the best one{soft}.",
            f"On the labeled rows alone, it is at most {up(excess)} worse than the best fit.",
            None
            if adversary is None
            else f"The given responsibilities are at most {up(adversary)} short of the adversary's best.",
            *notes,
        )


def exact_note(value: Fraction) -> str:
    if value.denominator.bit_length() + value.numerator.bit_length() < 260:
        return f"Exact value: {value}."
    near = Context(prec=12).divide(Decimal(value.numerator), Decimal(value.denominator))
    return f"Exact value: about {near:g}, a fraction whose denominator has {value.denominator.bit_length():,} bits."


def baseline_in_doubt(excess: float) -> str:
    amount = f": it may be up to {up(excess)} worse" if math.isfinite(excess) else ""
    return f"The baseline is not proved to be the best fit of the labeled rows{amount}."


def violation_notes(violation: float) -> list[str]:
    text = f"The model breaks the constraints by at most {up(violation)}. Floats cannot always meet them exactly."
    return [text] * (violation > 0)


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
NOT_RATIONAL = (
    "There is no exact answer: with this loss, surrogate and knowledge the optimum is in general not rational. "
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
COSTS_ARE_OPPOSED = (
    "In each row one label's cost never rises with the score and the other's never falls, so some labeling always "
    "leaves w_sup optimal (the paper's Theorems 1 and 2)."
)
NO_THEOREM_AND_NO_GAIN = (
    "No theorem proves it a member, and no gain was found that is larger than the uncertainty of the weights allows."
)
MAY_BE_ROUNDING = "A gain of {} over the baseline's floats was found and not taken: their error could account for it."
DOMAIN_BINDS = (
    "The domain of {} binds: CVXPY keeps its argument from being negative, as a constraint would. If that is not "
    "meant, put cp.abs or cp.pos around the argument."
)
STEPPED_IN = "{} did not solve the program, so {} was tried."
NO_PLANES = (
    "No lower bound was proved. The loss may be flat in some direction, which a penalty on all weights would mend; or "
    "a max may have entries that are always equal."
)
UNBOUNDED = (
    "The solver finds no minimum of the pessimistic program: all costs of some row may fall without bound. Add a "
    "penalty or a constraint."
)
TOO_MANY_SCALARS = "No lower bound was sought, since the model has more than {} scalars."
NOT_PROVED_CONVEX = (
    "No lower bound was sought, since the loss is not proved convex. The matrix of a quad_form may have a negative "
    "eigenvalue through its rounding; sum_squares(B @ w) never has."
)
