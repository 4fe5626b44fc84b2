"""One solve of any convex model."""

import math
import textwrap
from dataclasses import replace

import numpy as np

from cvxssl.arithmetic.interval import Interval
from cvxssl.expressions.instance import ConvexInstance
from cvxssl.expressions.proofs.certificate import ExpressionProof, Verdict
from cvxssl.expressions.proofs.feasibility import Point
from cvxssl.programs.labelings import worst_labeling
from cvxssl.solving import reports
from cvxssl.solving.findings import Fit
from cvxssl.solving.route import Route
from cvxssl.solving.safety import CLEAR, NEGLIGIBLE, baseline_notes
from cvxssl.utils.clock import Clock

#: The oracle must confirm a gain below this part of the whole loss.
_SMALL = 1e-3
#: And one below so many times the supervised excess.
_MAGNIFIED = 1e5


def solved_against(
    instance: ConvexInstance, against: np.ndarray, is_own: bool, route: Route
) -> tuple[ExpressionProof, float, np.ndarray]:
    """Feasible weights and a labeling; the upper bound against these weights; and where to seek the lower bound."""
    model, supervised, better, upper = instance.model, instance.supervised, None, math.inf
    verdict = instance.by_theorem(route.clock) if is_own else Verdict(None)
    multipliers = np.zeros(len(instance.labelings.knowledge))
    answer = instance.solved(against, route) if route.is_asked_for or not verdict.is_member else None
    if verdict.is_member or answer is None:
        centre, q = against, instance.witness(verdict) if verdict.is_member else np.ones(instance.labelings.shape)
    else:
        better = model.point_near(answer.w, with_costs=True)
        centre, q = (better or answer).w, answer.q
        if better is not None:
            upper, multipliers, _ = instance.worst_case(
                better.box, instance.values(against), route.clock, answer.multipliers
            )
    valid = instance.responsibilities(q, route.clock)
    fitted = None if supervised.bound is None else supervised.point
    return (
        ExpressionProof(
            model.statement, instance.labelings, verdict, better, multipliers, valid, None, fitted, supervised.bound
        ),
        upper,
        centre,
    )


def against_every_minimiser(instance: ConvexInstance, proof: ExpressionProof, clock: Clock) -> ExpressionProof:
    """With the verdict "not in C", if the better weights gain on the whole box that holds the true w_sup."""
    if proof.better is None or (location := instance.supervised.location(clock)) is None:
        return proof
    upper, multipliers, _ = instance.worst_case(
        proof.better.box, instance.values(location.box), clock, proof.multipliers
    )
    return replace(proof, verdict=Verdict(False, location=location), multipliers=multipliers) if upper < 0 else proof


def _baseline_error(instance: ConvexInstance, proof: ExpressionProof, gain: float, excess: float) -> float:
    """A gain that the floats of w_sup could account for; ∞ leaves it to the oracle.

    They are only as good as a solver's, and unlabeled rows can magnify their error many times. Where R is nearly flat,
    that error hardly shows in R. So a gain must be proved against the true w_sup, unless it is large and holds
    against all weights within the estimated error.
    """
    if proof.better is None or gain < _SMALL * instance.whole_loss:
        return math.inf
    around = instance.values(Interval.around(instance.baseline, instance.supervised.error))
    upper = (instance.values(proof.better.box) - around).worst_case(instance.labelings, proof.multipliers)
    if upper >= 0 and instance.supervised.bound is not None:
        return math.inf
    return _MAGNIFIED * excess if math.isfinite(excess) else 0.0


class ExpressionAttempt:
    """An :class:`Attempt`, whose proofs come from the graph."""

    is_trusted = True

    def __init__(self, instance: ConvexInstance, route: Route) -> None:
        self._instance = instance
        self._route = route
        self._is_own = instance.supplied is None
        proof, upper, centre = solved_against(instance, instance.baseline, self._is_own, route)
        self._lower, bound = instance.lower(centre, proof.q, instance.baseline, route.clock)
        self._proof = replace(proof, lower=bound)
        self._excess = instance.supervised.excess(instance.baseline)
        self.gain = -upper
        self.scale = instance.scale
        self.baseline_error = _baseline_error(instance, proof, self.gain, self._excess) if self._is_own else 0.0

    def is_member(self) -> bool | None:
        if not self._is_own:
            return None
        return against_every_minimiser(self._instance, self._proof, self._route.clock).verdict.is_member

    def conclude(self, keep: bool) -> Fit:
        instance = self._instance
        baseline = instance.baseline
        proof = self._proof
        if keep and proof.better is not None:
            point = proof.better
            upper = -self.gain
        else:
            point = Point(baseline, instance.model.violation(baseline, "The baseline"))
            upper = 0.0
            proof = replace(proof, better=None, multipliers=0 * proof.multipliers)
            if self.gain > NEGLIGIBLE * self.scale:
                self._route.notes.append(reports.MAY_BE_ROUNDING.format(reports.down(self.gain)))
        if self._is_own:
            self._route.notes.extend(baseline_notes(self._excess, self.scale))
        is_member = bool(proof.verdict.is_member)
        return Fit(
            point.w,
            baseline,
            upper,
            min(self._lower, upper),
            self._excess,
            responsibilities=instance.labelings.by_label(proof.q.floats),
            proof=proof,
            is_member=is_member,
            violation=point.violation,
            reason=reason_for(instance, proof.verdict, of_model=False) if is_member else None,
            notes=_binding_domains(instance, baseline, point.w)
            + why_no_lower_bound(instance, self._lower, self._route),
        )


class Estimate:
    """An :class:`Attempt` that proves nothing. The baseline stands in unless the gain, in floats, is clear."""

    is_trusted = True

    def __init__(self, instance: ConvexInstance, route: Route) -> None:
        game = instance.model.game
        baseline = instance.baseline
        answer = instance.solved(baseline, route)
        self._instance = instance
        self._answer = answer if answer is not None and route.runs[-1].is_solved else None
        self.scale = instance.scale
        self.baseline_error = CLEAR * self.scale
        self.gain = 0.0
        if self._answer is not None:
            differences = game.float_costs(self._answer.w) - game.float_costs(baseline)
            q, _ = worst_labeling(differences, instance.labelings.knowledge, route.clock.extended())
            self.gain = game.float_risk(baseline) - game.float_risk(self._answer.w) - (q * differences).sum()

    def is_member(self) -> None:
        return None

    def conclude(self, keep: bool) -> Fit:
        instance = self._instance
        w = instance.baseline
        upper = 0.0
        value = -math.inf
        q = np.full(instance.labelings.shape, math.nan)
        if self._answer is not None:
            value = self._answer.value
            q = self._answer.q
            if keep:
                w = self._answer.w
                upper = value
        violation, _ = instance.model.game.most_broken(w, with_costs=True)
        notes = _binding_domains(instance, instance.baseline, w)
        return Fit(w, instance.baseline, upper, min(value, 0.0), math.inf, q, None, violation=violation, notes=notes)


def reason_for(instance: ConvexInstance, verdict: Verdict, of_model: bool) -> str:
    if verdict.is_member is None:
        return reports.NO_THEOREM_AND_NO_GAIN
    if verdict.is_member and not verdict.location:
        return reports.COSTS_ARE_OPPOSED if instance.labelings.n_rows else reports.NO_UNLABELED_ROW
    has_knowledge = bool(len(instance.labelings.knowledge))
    return reports.reason(verdict.is_member, of_model, has_knowledge, "inside" if verdict.is_member else None)


def why_no_lower_bound(instance: ConvexInstance, lower: float, route: Route) -> list[str]:
    if route.clock.ran_out:
        return [reports.OUT_OF_TIME]
    if math.isfinite(lower):
        return []
    if any(run.status.startswith("unbounded") for run in route.runs):
        return [reports.UNBOUNDED]
    return [instance.model.obstacle(with_costs=True) or reports.NO_PLANES]


def _binding_domains(instance: ConvexInstance, *models: np.ndarray) -> list[str]:
    atoms = dict.fromkeys(str(atom) for w in models for atom in instance.model.game.binding_atoms(w))
    return [reports.DOMAIN_BINDS.format(textwrap.shorten(atom, 80, placeholder=" ...")) for atom in list(atoms)[:3]]
