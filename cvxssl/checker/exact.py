"""The exact value of the game, from a saddle point: the model minimises D(·, q), and q maximises D(model, ·)."""

from itertools import chain

from .arithmetic import Q, Vector, at_most, dot
from .interface import BestResponse, Engine, Location, W, is_point
from .knowledge import Knowledge, Multipliers
from .limits import require
from .reading import fields, number, show


def check_exact(engine: Engine[W], location: Location[W]) -> str:
    """Returns the sentence that it has proved."""
    problem = engine.problem
    value, model, baseline = fields(engine.claim["exact"], "value model baseline", "the exact claim")
    stationary, multipliers = fields(engine.proof["exact"], "stationary multipliers", "the exact proof")
    value = number(value, "the exact value")
    model = problem.read_point(model, "the exact model")
    baseline = problem.read_point(baseline, "the exact baseline")
    if problem.baseline is None:
        require(is_point(location.weights, baseline.centre), "the exact baseline is not that of an exact location")
        against = location.subject
    else:
        require(baseline.centre == problem.baseline, "the exact baseline is not the supplied one")
        against = "the supplied baseline"

    response = engine.check_best_response(stationary, model, baseline)
    nu = problem.knowledge.read_multipliers(multipliers)
    check_tight(problem.knowledge, nu, response.labeling)
    require(exact_worst_case(response, nu) == value, "the exact value is not the worst case of the exact model")
    best = f"the best worst case of any {problem.wording.model}"
    return f"Against {against}, {best} is exactly {show(value)}; the exact model attains it."


def check_tight(knowledge: Knowledge, nu: Multipliers, labeling: list[Vector]) -> None:
    """ν·(h − Gq) = 0."""
    q = list(chain.from_iterable(labeling))
    for multiplier, inequality in zip(nu.by_inequality, knowledge.inequalities, strict=True):
        if multiplier:
            is_tight = dot([q[j] for j in inequality.columns], inequality.values) == inequality.bound
            require(is_tight, "an inequality that is not tight has a multiplier")


def exact_worst_case(response: BestResponse, nu: Multipliers) -> Q:
    """h·ν + R(model) − R(baseline) + Σ_i max_k (d_ik − (Gᵀν)_ik), once q is shown to lie on the labels of the maxes.

    The sum is at least max_q D(model, q). With ν·(h − Gq) = 0, it then equals D(model, q).
    """
    # The three sums have unrelated denominators, so they meet only at the end.
    model_loss = response.model.risk
    baseline_loss = response.baseline.risk
    dual_term = nu.dual_term
    rows = zip(response.labeling, response.model.costs, response.baseline.costs, nu.by_label, strict=True)
    for q, ours, theirs, multipliers in rows:
        k = worst_label(q, ours, theirs, multipliers)
        model_loss += ours[k]
        baseline_loss += theirs[k]
        dual_term -= multipliers[k]
    return model_loss - baseline_loss + dual_term


def worst_label(q: Vector, ours: Vector, theirs: Vector, multipliers: Vector) -> int:
    """A label k with q_k > 0. Every such label must maximise ours_k − theirs_k − multipliers_k."""
    reason = "the exact labeling is not the worst one for the exact model"
    k = next(k for k, responsibility in enumerate(q) if responsibility)
    for j, responsibility in enumerate(q):
        if j == k:
            continue
        # Label j is no worse than label k just when Σ left ≤ Σ right.
        left = [ours[j], -ours[k], multipliers[k], -multipliers[j]]
        right = [theirs[j], -theirs[k]]
        require(at_most(left, right), reason)
        if responsibility:
            require(at_most(right, left), reason)
    return k
