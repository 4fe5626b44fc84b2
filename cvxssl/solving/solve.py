"""``solve``: the weights that are best under the worst labeling, or the baseline if they have no proven gain."""

from typing import Any

import numpy as np

from cvxssl.errors import warn
from cvxssl.solving import reports
from cvxssl.solving.certificate import Certificate, FitClaim
from cvxssl.solving.engine import FitEngine
from cvxssl.solving.findings import Fit
from cvxssl.solving.formulation import Formulation
from cvxssl.solving.results import Model, Solution
from cvxssl.solving.route import Options, Route
from cvxssl.solving.safety import gain_counts
from cvxssl.utils.clock import Clock


def solve(formulation: Formulation[Model, FitEngine], options: Options) -> Solution[Model, Any]:
    route = formulation.engine.route(options)
    return solution_of(formulation, safe_fit(formulation.engine, route), route)


def safe_fit(engine: FitEngine, route: Route) -> Fit:
    """min_w max_q D(w, q), held to the safety rule."""
    with route.finishing_supervised_fit():
        engine.prepare(route)
    with route.clock:
        attempt = engine.attempt(route)
        return attempt.conclude(keep=gain_counts(attempt))


def solution_of(formulation: Formulation[Model, FitEngine], fit: Fit, route: Route) -> Solution[Model, Any]:
    """The fit in the user's terms, with its report and its certificate."""
    names = formulation.names
    is_proved = route.prove and fit.is_proved
    status = _status(fit)
    lower = fit.lower
    effect = _effect(formulation, fit, route.clock)
    runs, notes = formulation.runs(route)
    notes += route.notes
    if is_proved:
        notes += reports.violation_notes(fit.violation)
    notes += fit.notes + _exact_notes(fit, route)
    if is_proved:
        is_feasible = status == "improved" or not fit.violation
        report = formulation.reporter.solution(
            status, fit.upper, lower, fit.supervised_excess, fit.reason, effect, notes, is_feasible
        )
    else:
        report = formulation.reporter.estimate(fit.upper, lower, fit.reason, notes)
    certificate = None
    if is_proved and fit.proof is not None:
        certificate = Certificate(formulation.certificate_problem, FitClaim(fit))
    baseline = names.model(fit.baseline)
    return Solution(
        model=names.model(fit.model) if status == "improved" else baseline,
        baseline=baseline,
        upper=fit.upper,
        lower=lower,
        gap=fit.upper - lower,
        status=status,
        responsibilities=fit.responsibilities,
        supervised_excess=fit.supervised_excess,
        exact=None if fit.exact is None else names.exact_solution(fit.exact),
        certificate=certificate,
        method=route.method,
        runs=runs,
        violation=fit.violation,
        is_proved=is_proved,
        changed=effect.changed,
        error_change=effect.error_change,
        _report=report,
    )


def _status(fit: Fit) -> str:
    if not np.array_equal(fit.model, fit.baseline):
        return "improved"
    return "no_gain_exists" if fit.is_member else "no_gain_proved"


def _effect(formulation: Formulation[Model, FitEngine], fit: Fit, clock: Clock) -> reports.Effect:
    """Which predictions change, and what that can do to the number of mistakes."""
    if np.array_equal(fit.model, fit.baseline):
        return reports.Effect(np.zeros(0, dtype=int), (0, 0), (0.0, 0.0))
    new = formulation.predictions(fit.model)
    old = formulation.baseline_predictions()
    with clock:
        limits = formulation.engine.error_change(new, old, clock)
    return reports.Effect(np.flatnonzero(new != old), limits, formulation.engine.loss_range(fit.baseline))


def _exact_notes(fit: Fit, route: Route) -> list[str]:
    if fit.exact is not None:
        return [reports.exact_note(fit.exact.value)]
    if not route.exact:
        return []
    if route.clock.ran_out:
        return [reports.EXACT_NOT_REACHED]
    warn(reports.NOT_RATIONAL)
    return [reports.NOT_RATIONAL]
