"""A user's problem as an instance that states exactly the same game, or the reason why there is none."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from cvxssl import checker
from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, data_of
from cvxssl.errors import InputError, SolverError
from cvxssl.linear.proofs.certificate import LinearCertificateProblem, fingerprint
from cvxssl.model.knowledge import Inequality
from cvxssl.model.losses import LOSSES
from cvxssl.referee.bench.instance import Instance
from cvxssl.referee.text import is_name
from cvxssl.utils.matrices import dense


class Own:
    """What the format cannot state is refused here, before any fit. The kind is left to be proved."""

    def __init__(self, name: Any, problem: Any) -> None:
        if not is_name(name):
            raise InputError(f"Each problem needs a name of printable text, and {name!r} is none.")
        self.name, self._problem = name, problem
        with naming(name):
            if not isinstance(problem, Problem):
                raise InputError(f"it is a {type(problem).__name__}, and the benchmark takes a cvxssl.Problem.")
            if causes := _causes(problem):
                raise InputError(f"the benchmark's format cannot state {'; nor '.join(causes)}.")
            self._count = _count(problem)

    def describe(self) -> dict[str, Any]:
        game = data_of(self._problem).game
        return {
            "problem": self.name,
            "loss": self._loss,
            "kind": None,
            "trait": "own",
            "l1": game.penalty.l1,
            "l2": game.penalty.l2,
            "n_labeled": game.n_labeled,
            "n_unlabeled": game.n_unlabeled,
        }

    @property
    def _loss(self) -> str:
        loss = data_of(self._problem).loss
        assert loss is not None
        return loss.name

    def instance(self) -> Instance:
        game = data_of(self._problem).game
        X, y, X_unlabeled = dense(game.supervised.X), 2.0 * game.supervised.labels - 1, dense(game.unlabeled.X)
        with np.errstate(all="ignore"):
            baseline = formulation_of(self._problem).engine.baseline()
        settings = self._loss, game.penalty.l1, game.penalty.l2, self._count
        instance = Instance(self.name, np.array(X), y, np.array(X_unlabeled), *settings, np.array(baseline))
        if _identity(instance.problem()) != _identity(self._problem):
            raise InputError("it has a setting that the benchmark's format cannot state.")
        return instance


@contextmanager
def naming(name: str) -> Iterator[None]:
    """An error says which problem it is about."""
    try:
        yield
    except (InputError, SolverError) as error:
        raise type(error)(f"The problem {name!r} cannot be used: {error}") from error


def _causes(problem: Problem) -> list[str]:
    setup, game = data_of(problem), data_of(problem).game
    if len(setup.classes) != 2:
        return [f"{len(setup.classes)} classes, only two"]
    if setup.surrogate.name != "binary" or setup.loss is None:
        return [f"the {setup.surrogate.name} surrogate, only the binary one"]
    found = {
        f"a PiecewiseLoss or another loss of your own, only {', '.join(LOSSES)}": setup.loss not in LOSSES.values(),
        "a penalty of your own, only L1 and L2": game.penalty.functions,
        "constraints": setup.constraints is not None,
        "a model with no intercept": not game.layout.fit_intercept,
        "row weights (sample_weight or unlabeled_weight)": (game.weight != 1).any(),
        "a problem with no unlabeled row": not game.n_unlabeled,
    }
    if causes := [cause for cause, holds in found.items() if holds]:
        return causes
    try:
        formulation_of(problem).certificate_problem.require_small()
    except InputError:
        raise InputError(
            f"{game.n_rows:,} rows of {game.layout.n_features:,} features are too large for a certificate of its "
            f"bounds, which holds {checker.MAX_ROWS:,} rows and {checker.MAX_CELLS:,} cells."
        ) from None
    return []


def _count(problem: Problem) -> tuple[int, int] | None:
    """The (low, high) for which low ≤ Σ q ≤ high admits the very q that the knowledge admits; None if that is all."""
    n = data_of(problem).game.n_unlabeled
    low, high, others = Fraction(0), Fraction(n), []
    for fact in formulation_of(problem).facts:
        for slopes, bound in map(_in_second_class, fact.inequalities):
            if len(slopes) == n and len(set(slopes)) == 1:
                limit = bound / slopes[0]
                low, high = (low, min(high, limit)) if slopes[0] > 0 else (max(low, limit), high)
            elif slopes:
                others.append((fact.words, slopes, bound))
    for limit in (low, high):
        if limit.denominator != 1:
            raise InputError(
                f"its knowledge bounds the count of the label {problem.classes.tolist()[1]!r} by {float(limit)!r}, "
                "and the benchmark's format states whole numbers only. Use ClassCount."
            )
    for words, slopes, bound in others:  # Each does no harm only if the count implies it.
        taken = min(max(sum(slope > 0 for slope in slopes), int(low)), int(high))
        if sum(sorted([*slopes, *[Fraction(0)] * (n - len(slopes))], reverse=True)[:taken]) > bound:
            raise InputError(
                f"the benchmark's format cannot state the knowledge that {words}, only one count of all unlabeled rows."
            )
    return None if (low, high) == (0, n) else (int(low), int(high))


def _in_second_class(inequality: Inequality) -> tuple[list[Fraction], Fraction]:
    """The nonzero slopes and the bound, exactly, once each row's first responsibility is 1 minus its second."""
    cells, bound = inequality.cells, Fraction(float(inequality.bound))
    slopes: dict[int, Fraction] = defaultdict(Fraction)
    for cell, value in zip(cells.tolist(), map(Fraction, np.zeros(len(cells)) + inequality.values), strict=True):
        row, is_second = divmod(cell, 2)
        slopes[row] += value if is_second else -value
        bound -= 0 if is_second else value
    return [slope for slope in slopes.values() if slope], bound


def _identity(problem: Problem) -> str:
    """A hash of all that a certificate states, without the classes' names, and with the knowledge as one count."""
    stated = formulation_of(problem).certificate_problem
    assert isinstance(stated, LinearCertificateProblem)
    rest = {"classes": None, "knowledge": _count(problem), "baseline": formulation_of(problem).engine.baseline() + 0.0}
    return fingerprint(stated.game, stated.settings | rest)
