"""The safe version of any method. With q its labels and G the best proven gain, that is one convex program:

minimise R_q(w)  subject to  max_q' D(w, q') ≤ −keep·G.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from cvxssl.errors import InputError, SolverError
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Polytope
from cvxssl.solving import reports
from cvxssl.solving.engine import Attempt, Engine
from cvxssl.solving.findings import Document, Fit, FitProof, WorstCase
from cvxssl.solving.formulation import Formulation
from cvxssl.solving.results import Model, Solution
from cvxssl.solving.route import Options, Route
from cvxssl.solving.safety import gain_counts
from cvxssl.solving.solve import solution_of
from cvxssl.utils.arguments import as_number

if TYPE_CHECKING:
    import cvxpy as cp

#: The search along a segment ends at this part of its length.
_STEP_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Unknowns:
    """The weights in a program.

    Attributes
    ----------
    variables : as ``Engine.to_cvxpy`` takes them
    solved : gives the vector that a solver left in them, if any
    admissible : gives a vector near its argument that meets the surrogate's own constraints exactly
    """

    variables: dict[str, Expression]
    solved: Callable[[], np.ndarray | None]
    admissible: Callable[[np.ndarray], np.ndarray]


def safe_version(
    formulation: Formulation[Model, Engine], q: np.ndarray, keep: float, unknowns: Unknowns
) -> Solution[Model, Any]:
    if not 0 < as_number(keep, "keep") < 1:
        raise InputError(f"keep must lie strictly between 0 and 1, not {keep}. For all of the gain, use solve().")
    engine = formulation.engine
    route = engine.route(Options())
    engine.prepare(route)
    with route.clock:
        attempt = engine.attempt(route)
        fit = attempt.conclude(keep=gain_counts(attempt))
        if fit.upper < 0:
            fit = _nearest_to_proposal(formulation, route, attempt, fit, q, keep, unknowns)
    return solution_of(formulation, fit, route)


def _nearest_to_proposal(
    formulation: Formulation[Model, Engine],
    route: Route,
    attempt: Attempt,
    pessimistic: Fit,
    q: np.ndarray,
    keep: float,
    unknowns: Unknowns,
) -> Fit:
    """Of the fits that are proved to keep the gain, the one of least R_q. The pessimistic fit is always among them."""
    engine = formulation.engine
    limit = keep * pessimistic.upper
    program = _program(engine, formulation.names.classes.tolist(), q, limit, unknowns.variables)
    run = route.run(program, "safe version", unknowns.solved)
    ends = [] if run.model is None else [run.model]
    if run.status != "optimal":
        with suppress(InputError, SolverError):  # R_q need not have a minimum.
            ends.append(engine.minimizer(q))

    fits = [fit for end in ends for fit in _fits_towards(engine, pessimistic, end, limit, unknowns)]
    fits = [fit for fit in fits if gain_counts(_SmallerGain(attempt, fit))]
    best = min([pessimistic, *fits], key=lambda fit: engine.risk(fit.model, q))
    route.notes.append(
        f"Of the models that keep {100 * keep:.6g}% of the best proven gain, {reports.down(-pessimistic.upper)}, this "
        "is the best that was found for the proposal's labels. The guarantee does not rest on those labels."
    )
    return best


def _program(
    engine: Engine, classes: list[object], q: np.ndarray, limit: float, variables: dict[str, Expression]
) -> "cp.Problem":
    """min D(w, q) subject to max_q' D(w, q') ≤ limit.

    D(w, q) is the Lagrangian of the pessimistic program without knowledge, with q as the labels' multipliers.
    """
    import cvxpy as cp

    no_knowledge = replace(engine.labelings, knowledge=Polytope.whole(q.size))
    free = replace(engine, labelings=no_knowledge, feasible=None).to_cvxpy("pessimistic", variables)
    of_labels = free.constraints[: len(classes)]
    assert [each.label for each in of_labels] == [f"label {name}" for name in classes]
    difference = free.objective.expr + sum(q[:, k] @ each.expr for k, each in enumerate(of_labels))

    worst = engine.to_cvxpy("pessimistic", variables)
    constraints = [worst.objective.expr <= limit, *worst.constraints, *free.constraints[len(classes) :]]
    return cp.Problem(cp.Minimize(difference), constraints)


def _fits_towards(engine: Engine, pessimistic: Fit, end: np.ndarray, limit: float, unknowns: Unknowns) -> list[Fit]:
    """Fits with upper ≤ limit on the segment from the pessimistic one to ``end``, up to the last such point.

    A solver meets the limit only to its tolerance. The worst case is convex, so it crosses the limit once at most.
    """
    assert pessimistic.proof is not None
    proof = pessimistic.proof
    fits = []

    @cache
    def excess(step: float) -> float:
        if not step:
            return pessimistic.upper - limit
        w = unknowns.admissible(end + (1 - step) * (pessimistic.model - end))
        worst = engine.worst_case(w)
        if worst.upper <= limit and (not worst.violation or worst.anchor is not None):
            shown = _OtherWeights(proof, w, worst)
            fits.append(replace(pessimistic, model=w, upper=worst.upper, violation=worst.violation, proof=shown))
        return min(worst.upper - limit, np.finfo(float).max)

    with suppress(InputError):  # The solver's weights may break a constraint by more than rounding.
        if excess(1.0) > 0:
            scipy.optimize.brentq(excess, 0.0, 1.0, xtol=_STEP_TOLERANCE, disp=False)
    return fits


@dataclass(frozen=True, eq=False)
class _OtherWeights:
    """The pessimistic fit's :class:`FitProof`, with the upper bound of these weights in place of its own."""

    proof: FitProof
    w: np.ndarray
    worst: WorstCase

    def of_model(self) -> Document:
        anchor = self.w if self.worst.anchor is None else self.worst.anchor
        return self.proof.of_model() | {"multipliers": self.worst.multipliers, "anchor": anchor}

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        return self.proof.of_baseline(fit, locate)


class _SmallerGain:
    """An :class:`Attempt` against the same baseline, so that the safety rule judges this fit's gain too."""

    def __init__(self, attempt: Attempt, fit: Fit) -> None:
        self._attempt = attempt
        self._fit = fit
        self.gain = -fit.upper
        self.scale = attempt.scale
        self.baseline_error = attempt.baseline_error
        self.is_trusted = attempt.is_trusted

    def is_member(self) -> bool | None:
        return self._attempt.is_member()

    def conclude(self, keep: bool) -> Fit:
        return self._fit
