"""How much must I know? The proven gain against the width of a share interval."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError, collected_warnings
from cvxssl.model.knowledge import ClassShare, count_range
from cvxssl.plots._axes import Axes, axes, literal
from cvxssl.plots._finish import finish
from cvxssl.solving.reports import down, rounded, up
from cvxssl.solving.results import Reported
from cvxssl.utils.arguments import as_floats

_DEFAULT_POINTS = 12
#: Widths that are closer than this differ by rounding alone.
_SAME_WIDTH = 2**-50
#: The significant digits of a printed share.
_FEWEST_DIGITS = 4
_MOST_DIGITS = 15


@dataclass(frozen=True, eq=False, repr=False)
class GainCurve(Reported):
    """The gain that is proved if the label's share lies within ``share`` ± width / 2.

    Attributes
    ----------
    widths : rising, of the shape (n,)
    counts : (n, 2), the least and the greatest count that each width admits
    gains : (n,), the ``guaranteed_gain`` for each width
    widest, widest_counts : the widest such interval with a proven gain, as knowledge that ``Problem`` takes and as
        (low, high) counts; None if even the width 0 has none
    """

    label: object
    share: float
    widths: np.ndarray
    counts: np.ndarray
    gains: np.ndarray
    widest: ClassShare | None
    widest_counts: tuple[int, int] | None
    _widest_span: str = field(default="", kw_only=True)

    def plot(self, ax: Axes = None) -> Axes:
        """Draw the gain against the width on matplotlib axes, new ones by default, and return them."""
        is_new = ax is None
        ax = axes(ax)
        (line,) = ax.plot(self.widths, self.gains, marker="o", clip_on=False, label="if the share lies in the interval")
        # The scale starts at 0, and stays free to grow for another curve or a panel that shares it.
        line.sticky_edges.y.append(0)
        ax.update_datalim([(self.widths[0], 0)])
        if self.widest is not None:
            width = 2 * max(self.share - self.widest.low, self.widest.high - self.share)
            ax.axvline(width, color=line.get_color(), linestyle=":", label=f"widest with a gain: {self._widest_span}")
        elif not ax.dataLim.height:
            ax.set_ylim(0, 1, auto=None)
        xlabel = literal(f"Width of the interval around {self.share:.4g} for the share of class {self.label}")
        return finish(ax, xlabel, "Proven fall of the surrogate loss", is_new=is_new)


def gain_curve(
    problem: Problem,
    label: object,
    share: float,
    widths: ArrayLike | None = None,
    *,
    rows: Collection[int] | None = None,
) -> GainCurve:
    """gain(width) = the guaranteed gain under ``ClassShare(label, share − width / 2, share + width / 2, rows)``.

    Intervals are cut off at 0 and 1. Each is added to the problem's own knowledge and solved against the same
    baseline; the problem is not changed. The widest interval with a gain is found by bisection over whole counts.

    Parameters
    ----------
    share : your best estimate of the label's share among the unlabeled rows
    widths : by default about a dozen, from 0 to just past the widest with a gain
    rows : the unlabeled rows that the share is about; by default all

    Examples
    --------
    >>> X_unlabeled = [[0.5], [1], [1.5], [2]]
    >>> problem = cvxssl.Problem([[-1], [1]], [-1, 1], X_unlabeled, loss="logistic", penalty=cvxssl.L2(1))
    >>> curve = cvxssl.gain_curve(problem, label=1, share=1)
    >>> curve.widest_counts
    (3, 4)
    """
    if not isinstance(problem, Problem):
        raise InputError(f"gain_curve takes a Problem, not {type(problem).__name__}.")
    given_widths = None if widths is None else _checked_widths(widths)
    sweep = _Sweep(problem, ClassShare(label, share, share, rows))

    # More knowledge never raises the value, so the steps with a gain come first.
    steps = sweep.steps()
    n_gaining = bisect_left(steps, True, key=lambda width: sweep.gain(width) == 0)
    shown = _default_widths(steps, n_gaining) if given_widths is None else given_widths
    counts = np.array([sweep.counts(width) for width in shown])
    gains = np.array([sweep.gain(width) for width in shown])
    for array in (shown, counts, gains):
        array.flags.writeable = False

    widest = None
    widest_counts = None
    widest_span = ""
    verdict = f"No gain is proved, even if {sweep.subject} is known to be {sweep.share:.4g}."
    if n_gaining:
        last = steps[n_gaining - 1]
        widest = sweep.interval(last)
        widest_counts = sweep.counts(last)
        widest_span = sweep.span(last)
        verdict = sweep.verdict(last)
    caveat = "Each gain rests on its interval as stated knowledge, and holds only if the true count lies in it."
    reporter = formulation_of(problem).reporter
    report = reporter.page(verdict, *_table(shown, counts, gains), caveat, _baseline_note(problem))
    return GainCurve(
        sweep.label, sweep.share, shown, counts, gains, widest, widest_counts, _report=report, _widest_span=widest_span
    )


def _checked_widths(given: ArrayLike) -> np.ndarray:
    widths = np.unique(as_floats(given, "widths"))
    if not len(widths) or widths[0] < 0:
        raise InputError("widths must hold one or more numbers, and none may be negative.")
    return widths


def _default_widths(steps: np.ndarray, n_gaining: int) -> np.ndarray:
    """Evenly chosen among the steps up to the first without a gain, with the last that has one."""
    if n_gaining:
        steps = steps[: n_gaining + 1]
    places = np.linspace(0, len(steps) - 1, _DEFAULT_POINTS).round().astype(int)
    last_gaining = steps[:n_gaining][-1:]
    return np.union1d(steps[places], last_gaining)


def _table(widths: np.ndarray, counts: np.ndarray, gains: np.ndarray) -> list[str]:
    lines = [f"{'width':>8}{'counts':>22}{'proven gain':>15}"]
    for width, (low, high), gain in zip(widths, counts, gains, strict=True):
        admitted = f"{low:,} to {high:,}"
        lines.append(f"{width:8.4f}{admitted:>22}{down(gain):>15}")
    return lines


def _baseline_note(problem: Problem) -> str | None:
    engine = formulation_of(problem).engine
    if engine.supplied is None:
        return None
    with np.errstate(all="ignore"):
        excess = up(engine.supervised_excess(engine.supplied))
    return (
        f"The gains are over the supplied baseline, which on the labeled rows alone is at most {excess} worse than the "
        "best fit. They may come from that, and not from the share."
    )


class _Sweep:
    """Intervals around one share. Widths that round to the same counts share one solve."""

    def __init__(self, problem: Problem, centre: ClassShare) -> None:
        self._problem = problem
        self._rows = centre.rows
        self.share = float(centre.low)
        formulation_of(problem).engine.baseline()  # so that any warning about it is given once
        record = formulation_of(self._knowing(centre)).facts[-1].record
        self.label = problem.classes.tolist()[record["label"]]
        self.n_rows = data_of(problem).game.n_unlabeled
        if record["rows"] is not None:
            self.n_rows = len(record["rows"])
        if not self.n_rows:
            raise InputError("There is no unlabeled row for the share to be about.")
        self.subject = f"the share of {self.label!r} among {self.n_rows:,} unlabeled rows"
        self._gains: dict[tuple[int, int], float] = {}

    def _knowing(self, interval: ClassShare) -> Problem:
        own = [fact.statement for fact in formulation_of(self._problem).facts]
        return self._problem.replace(knowledge=[*own, interval])

    def steps(self) -> np.ndarray:
        """0, and every width at which an end of the interval meets a whole count."""
        whole_shares = np.arange(self.n_rows + 1) / self.n_rows
        widths = np.sort(np.append(0, 2 * np.abs(whole_shares - self.share)))
        is_new = np.append(True, np.diff(widths) > _SAME_WIDTH)
        return widths[is_new]

    def interval(self, width: float) -> ClassShare:
        half = float(width) / 2
        return ClassShare(self.label, max(self.share - half, 0.0), min(self.share + half, 1.0), self._rows)

    def counts(self, width: float) -> tuple[int, int]:
        return count_range(self.interval(width), self.n_rows)

    def gain(self, width: float) -> float:
        counts = self.counts(width)
        if counts not in self._gains:
            with collected_warnings():  # The centre has been tested, and these are wider.
                self._gains[counts] = self._knowing(self.interval(width)).solve().guaranteed_gain
        return self._gains[counts]

    def span(self, width: float) -> str:
        """The interval in few digits that still give its counts. Shares round outward, so these are rounded inward."""
        interval = self.interval(width)
        typed_low = Decimal(f"{interval.low:.{_MOST_DIGITS}g}")
        typed_high = Decimal(f"{interval.high:.{_MOST_DIGITS}g}")
        for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
            low = rounded(typed_low, digits, ROUND_CEILING)
            high = rounded(typed_high, digits, ROUND_FLOOR)
            if low <= high and count_range(ClassShare(self.label, low, high), self.n_rows) == self.counts(width):
                return f"{low:.{_MOST_DIGITS}g} to {high:.{_MOST_DIGITS}g}"
        return f"{interval.low} to {interval.high}"

    def verdict(self, widest: float) -> str:
        low, high = self.counts(widest)
        gain = down(self.gain(widest))
        if (low, high) == (0, self.n_rows):
            return (
                f"A gain of at least {gain} is proved whatever {self.subject} is. Knowing the share can only add to it."
            )
        return (
            f"The widest interval around {self.share:.4g} with a proven gain puts {self.subject} at "
            f"{self.span(widest)}, or {low:,} to {high:,} rows. That gains at least {gain}."
        )
