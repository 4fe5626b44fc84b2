"""What a surrogate's minimisers predict, beside the best prediction. It prints as a short report in words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from cvxssl.arithmetic.summands import Vector
from cvxssl.consistency.risk import Minimizers

_MOST_LISTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A surrogate at one distribution. A prediction is a class's position from 0, or a tuple of items, best first.

    Attributes
    ----------
    predictions : every prediction that some minimiser makes, with ties broken in some way
    bayes : the predictions of least target risk
    target_risks : the target risk of every possible prediction, in Fractions
    regret : the largest target risk among ``predictions`` less the least of all, a Fraction
    minimizers : for each of ``predictions``, a minimiser that makes it: the scores, then any thresholds
    ranges : the least and the greatest value of each of these coordinates over all minimisers
    is_attained : whether there is a minimiser. If not, ``predictions`` are those that can be made while the risk
        tends to its infimum, ``minimizers`` is empty and ``ranges`` is None.
    is_exact : whether all of this was decided in rationals. If not, minimisers are floats, and scores that agree to
        40 or more decimal places were taken as tied.
    """

    predictions: tuple[Any, ...]
    bayes: tuple[Any, ...]
    target_risks: dict[Any, Fraction]
    regret: Fraction
    minimizers: dict[Any, tuple[Any, ...]]
    is_attained: bool
    is_exact: bool
    _all: Minimizers = field(kw_only=True)
    _setting: str = field(kw_only=True)

    @cached_property
    def ranges(self) -> tuple[tuple[Any, Any], ...] | None:
        return self._all.ranges()

    def __repr__(self) -> str:
        worst = max(self.predictions, key=self.target_risks.__getitem__)
        if self.ranges is None:
            found = "No minimiser exists: the risk nears its infimum as scores grow without end."
        elif all(low == high for low, high in self.ranges):
            found = f"The minimiser is {_point(self.minimizers[worst])}."
        else:
            spans = (_number(low) if low == high else f"{_number(low)} to {_number(high)}" for low, high in self.ranges)
            found = f"The minimisers range over ({', '.join(spans)}); one is {_point(self.minimizers[worst])}."
        verdict = f"Inconsistent here: predicting {_name(worst)} has the regret {_number(self.regret)}."
        lines = [
            self._setting,
            found,
            f"The surrogate predicts {_listed(self.predictions)}. The best prediction is {_listed(self.bayes)}.",
            verdict if self.regret else "The regret is 0 here, which says nothing of other distributions.",
            "Ties were decided exactly." if self.is_exact else "Ties were decided numerically, to 40 or more places.",
        ]
        return "\n".join(lines)


def analysis_of(found: Minimizers, points: dict[Any, Vector], risks: dict[Any, Fraction], setting: str) -> Analysis:
    least = min(risks.values())
    return Analysis(
        tuple(points),
        tuple(prediction for prediction, risk in risks.items() if risk == least),
        risks,
        max(risks[prediction] for prediction in points) - least,
        {prediction: shown for prediction, point in points.items() if (shown := found.shown(point)) is not None},
        not found.escaping,
        not found.tolerance,
        _all=found,
        _setting=setting,
    )


def _number(x: Any) -> str:
    return f"{float(x):.6g}"


def _point(numbers: Iterable[Any]) -> str:
    return f"({', '.join(map(_number, numbers))})"


def _name(prediction: Any) -> str:
    return " > ".join(map(str, prediction)) if isinstance(prediction, tuple) else f"class {prediction}"


def _listed(predictions: tuple[Any, ...]) -> str:
    more = len(predictions) - _MOST_LISTED
    return " or ".join(map(_name, predictions[:_MOST_LISTED])) + f" or {more} more" * (more > 0)
