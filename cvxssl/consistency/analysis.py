"""What a surrogate's minimisers predict, beside the best prediction. It prints as a short report in words."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeVar

from cvxssl.arithmetic.summands import Vector
from cvxssl.consistency.minimizers import Coordinate, Minimizers

#: A class's position from 0, or a tuple of items, best first.
Prediction = TypeVar("Prediction", bound=Hashable)

_MOST_LISTED = 6


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Generic[Prediction]):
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

    predictions: tuple[Prediction, ...]
    bayes: tuple[Prediction, ...]
    target_risks: dict[Prediction, Fraction]
    regret: Fraction
    minimizers: dict[Prediction, tuple[Coordinate, ...]]
    is_attained: bool
    is_exact: bool
    _all: Minimizers = field(kw_only=True)
    _setting: str = field(kw_only=True)

    @cached_property
    def ranges(self) -> tuple[tuple[Coordinate, Coordinate], ...] | None:
        return self._all.ranges()

    def __repr__(self) -> str:
        worst = max(self.predictions, key=self.target_risks.__getitem__)
        lines = [
            self._setting,
            self._minimizers_in_words(worst),
            f"The surrogate predicts {_listed(self.predictions)}. The best prediction is {_listed(self.bayes)}.",
        ]
        if self.regret:
            lines.append(f"Inconsistent here: predicting {_name(worst)} has the regret {_number(self.regret)}.")
        else:
            lines.append("The regret is 0 here, which says nothing of other distributions.")
        if self.is_exact:
            lines.append("Ties were decided exactly.")
        else:
            lines.append("Ties were decided numerically, to 40 or more places.")
        return "\n".join(lines)

    def _minimizers_in_words(self, prediction: Prediction) -> str:
        if self.ranges is None:
            return "No minimiser exists: the risk nears its infimum as scores grow without end."
        example = _point(self.minimizers[prediction])
        if all(low == high for low, high in self.ranges):
            return f"The minimiser is {example}."
        spans = ", ".join(_span(low, high) for low, high in self.ranges)
        return f"The minimisers range over ({spans}); one is {example}."


def analysis_of(
    found: Minimizers, points: Mapping[Prediction, Vector], risks: dict[Prediction, Fraction], setting: str
) -> Analysis[Prediction]:
    """``points`` has a minimiser for each prediction that one makes, and ``risks`` each prediction's target risk."""
    bayes_risk = min(risks.values())
    minimizers = {}
    if found.is_attained:
        minimizers = {prediction: found.coordinates(point) for prediction, point in points.items()}
    return Analysis(
        predictions=tuple(points),
        bayes=tuple(prediction for prediction, risk in risks.items() if risk == bayes_risk),
        target_risks=risks,
        regret=max(risks[prediction] for prediction in points) - bayes_risk,
        minimizers=minimizers,
        is_attained=found.is_attained,
        is_exact=found.is_exact,
        _all=found,
        _setting=setting,
    )


def _number(x: Coordinate) -> str:
    return f"{float(x):.6g}"


def _span(low: Coordinate, high: Coordinate) -> str:
    if low == high:
        return _number(low)
    return f"{_number(low)} to {_number(high)}"


def _point(numbers: Iterable[Coordinate]) -> str:
    return f"({', '.join(map(_number, numbers))})"


def _name(prediction: Hashable) -> str:
    if isinstance(prediction, tuple):
        return " > ".join(map(str, prediction))
    return f"class {prediction}"


def _listed(predictions: tuple[Hashable, ...]) -> str:
    names = [_name(prediction) for prediction in predictions[:_MOST_LISTED]]
    if len(predictions) > _MOST_LISTED:
        names.append(f"{len(predictions) - _MOST_LISTED} more")
    return " or ".join(names)
