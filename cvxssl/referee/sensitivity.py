"""How much must I know? The proven gain against the width of a share interval."""

from bisect import bisect_left
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError, collected_warnings
from cvxssl.model.knowledge import ClassShare, count_range
from cvxssl.plots._axes import axes, literal
from cvxssl.plots._finish import finish
from cvxssl.solving.reports import down, up
from cvxssl.solving.results import Reported
from cvxssl.utils.arguments import as_floats

_DEFAULT_POINTS = 12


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

    label: Any
    share: float
    widths: np.ndarray
    counts: np.ndarray
    gains: np.ndarray
    widest: ClassShare | None
    widest_counts: tuple[int, int] | None
    _widest_span: str = field(default="", kw_only=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw the gain against the width on matplotlib axes, new ones by default, and return them."""
        is_new, ax = ax is None, axes(ax)
        (line,) = ax.plot(self.widths, self.gains, marker="o", clip_on=False, label="if the share lies in the interval")
        # The scale starts at 0, and stays free to grow for another curve or a panel that shares it.
        line.sticky_edges.y.append(0)
        ax.update_datalim([(self.widths[0], 0)])
        if (widest := self.widest) is not None:
            width = 2 * max(self.share - widest.low, widest.high - self.share)
            ax.axvline(width, color=line.get_color(), linestyle=":", label=f"widest with a gain: {self._widest_span}")
        elif not ax.dataLim.height:
            ax.set_ylim(0, 1, auto=None)
        xlabel = literal(f"Width of the interval around {self.share:.4g} for the share of class {self.label}")
        return finish(ax, xlabel, "Proven fall of the surrogate loss", is_new=is_new)


def gain_curve(problem: Problem, label: Any, share: float, widths: Any = None, *, rows: Any = None) -> GainCurve:
    """gain(width) = the guaranteed gain under ``ClassShare(label, share − width / 2, share + width / 2, rows)``.

    Intervals are cut off at 0 and 1. Each is added to the problem's own knowledge and solved against the same
    baseline; the problem is not changed. The widest interval with a gain is found by bisection over whole counts.

    Parameters
    ----------
    share : your best estimate of the label's share among the unlabeled rows
    widths : by default about a dozen, from 0 to just past the widest with a gain
    rows : the unlabeled rows that the share is about; by default all
    """
    if not isinstance(problem, Problem):
        raise InputError(f"gain_curve takes a Problem, not {type(problem).__name__}.")
    if widths is not None:
        widths = np.unique(as_floats(widths, "widths"))
        if not len(widths) or widths[0] < 0:
            raise InputError("widths must hold one or more numbers, and none may be negative.")
    sweep = _Sweep(problem, ClassShare(label, share, share, rows))

    # More knowledge never raises the value, so the steps with a gain come first.
    steps = sweep.steps()
    n_gaining = bisect_left(steps, True, key=lambda width: sweep.gain(width) == 0)
    if widths is None:
        shown = steps[: n_gaining + 1] if n_gaining else steps
        widths = shown[np.linspace(0, len(shown) - 1, _DEFAULT_POINTS).round().astype(int)]
        widths = np.union1d(widths, steps[:n_gaining][-1:])
    counts, gains = np.array([sweep.counts(width) for width in widths]), np.array([sweep.gain(w) for w in widths])
    for array in (widths, counts, gains):
        array.flags.writeable = False

    last = steps[n_gaining - 1] if n_gaining else None
    widest = (None, None) if last is None else (sweep.interval(last), sweep.counts(last))
    table = [f"{'width':>8}{'counts':>22}{'proven gain':>15}"] + [
        f"{width:8.4f}{f'{low:,} to {high:,}':>22}{down(gain):>15}"
        for width, (low, high), gain in zip(widths, counts, gains, strict=True)
    ]
    caveat = "Each gain rests on its interval as stated knowledge, and holds only if the true count lies in it."
    report = formulation_of(problem).reporter.page(sweep.verdict(last), *table, caveat, _baseline_note(problem))
    span = "" if last is None else sweep.span(last)
    return GainCurve(sweep.label, sweep.share, widths, counts, gains, *widest, _report=report, _widest_span=span)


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
        self._problem, self._rows, self.share = problem, centre.rows, float(centre.low)
        formulation_of(problem).engine.baseline()  # so that any warning about it is given once
        record = formulation_of(self._knowing(centre)).facts[-1].record
        self.label = problem.classes.tolist()[record["label"]]
        self.n_rows = data_of(problem).game.n_unlabeled if record["rows"] is None else len(record["rows"])
        if not self.n_rows:
            raise InputError("There is no unlabeled row for the share to be about.")
        self._gains: dict[tuple[int, int], float] = {}

    def _knowing(self, interval: ClassShare) -> Problem:
        return self._problem.replace(
            knowledge=[*(fact.statement for fact in formulation_of(self._problem).facts), interval]
        )

    def steps(self) -> np.ndarray:
        """0, and every width at which an end of the interval meets a whole count."""
        widths = np.sort(np.append(0, 2 * np.abs(np.arange(self.n_rows + 1) / self.n_rows - self.share)))
        return widths[np.append(True, np.diff(widths) > 2**-50)]

    def interval(self, width: float) -> ClassShare:
        half = float(width) / 2
        return ClassShare(self.label, max(self.share - half, 0.0), min(self.share + half, 1.0), self._rows)

    def counts(self, width: float) -> tuple[int, int]:
        return count_range(self.interval(width), self.n_rows)

    def gain(self, width: float) -> float:
        if (counts := self.counts(width)) not in self._gains:
            with collected_warnings():  # The centre has been tested, and these are wider.
                self._gains[counts] = self._knowing(self.interval(width)).solve().guaranteed_gain
        return self._gains[counts]

    def span(self, width: float) -> str:
        """The interval in few digits that still give its counts. Shares round outward, so these are rounded inward."""
        interval = self.interval(width)
        ends = (Decimal(f"{interval.low:.15g}"), ROUND_CEILING), (Decimal(f"{interval.high:.15g}"), ROUND_FLOOR)
        for digits in range(4, 16):
            low, high = (float(Context(digits, rounding).plus(end)) for end, rounding in ends)
            if low <= high and count_range(ClassShare(self.label, low, high), self.n_rows) == self.counts(width):
                return f"{low:.15g} to {high:.15g}"
        return f"{interval.low} to {interval.high}"

    def verdict(self, widest: float | None) -> str:
        subject = f"the share of {self.label!r} among {self.n_rows:,} unlabeled rows"
        if widest is None:
            return f"No gain is proved, even if {subject} is known to be {self.share:.4g}."
        (low, high), gain = self.counts(widest), down(self.gain(widest))
        if (low, high) == (0, self.n_rows):
            return f"A gain of at least {gain} is proved whatever {subject} is. Knowing the share can only add to it."
        return (
            f"The widest interval around {self.share:.4g} with a proven gain puts {subject} at "
            f"{self.span(widest)}, or {low:,} to {high:,} rows. That gains at least {gain}."
        )
