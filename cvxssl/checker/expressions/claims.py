"""The kinds of claim. Each check yields the sentences that it has proved."""

from collections.abc import Callable, Iterator
from decimal import DecimalException
from functools import partial, wraps
from typing import Any

from ..arithmetic import ONE, ZERO, Q, Vector, at_most
from ..audit import check_reached, gain_terms, read_audit, without_verdict
from ..limits import Invalid, require
from ..membership import member
from ..reading import number, show
from ..verdicts import NOT_FEASIBLE, is_proved, opening
from .evaluation import Evaluation
from .game import Game
from .invariants import free_positions
from .membership import check_member
from .planes import check_gain, check_location, located, loss_objective, risk_objective

Check = Callable[[Game, dict[str, Any], dict[str, Any]], Iterator[str]]
# An anchor stands for a model only if it is this near, in parts of 1 + the largest weight.
NEAR = Q(1, 10**6)
MINIMISERS = "each minimiser of the supervised loss (none is proved to exist)"


def refusing_overflow(check: Check) -> Check:
    @wraps(check)
    def guarded(game: Game, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
        try:
            yield from check(game, claim, proof)
        except DecimalException:
            raise Invalid("a value is larger than the limit") from None

    return guarded


def stand_ins(game: Game, model: Evaluation, baseline: Evaluation, anchor: Any) -> list[Evaluation] | None:
    """The feasible points, beside the model, for which a verdict must hold strictly; None if one is missing.

    A model that breaks the constraints could owe its verdict to that, unless it is the baseline.
    """
    if model.exact[0] == baseline.exact[0] or game.meets(model, False):
        return []
    if anchor is None:
        return None
    feasible = game.feasible(anchor, "the anchor")
    distance = max(abs(a - b) for a, b in zip(model.exact[0], feasible.exact[0], strict=True))
    if NEAR * (ONE + max(map(abs, model.exact[0]))) < distance:
        return None
    return [feasible]


def verdict(
    game: Game,
    proof: dict[str, Any],
    is_safe: bool,
    model: Evaluation,
    baseline: Evaluation,
    minimisers: Evaluation | None,
    terms: Callable[[Evaluation, Evaluation], Vector],
) -> str:
    """The opening sentence. The verdict holds for a model against a baseline if the sum of ``terms`` is below 0."""

    def holds(point: Evaluation, against: Evaluation) -> bool:
        return not at_most([ZERO], terms(point, against))

    anchors = stand_ins(game, model, baseline, proof["anchor"])
    if anchors is None or not is_proved(lambda: all(holds(anchor, baseline) for anchor in anchors)):
        return NOT_FEASIBLE

    def holds_for_minimisers() -> bool:
        if minimisers is None or not (anchors or game.meets(model, False)):
            return False
        return all(holds(point, minimisers) for point in [model, *anchors])

    return opening(is_safe, game.baseline is not None, holds_for_minimisers)


def read_model(game: Game, claim: dict[str, Any]) -> tuple[Evaluation, Q]:
    """The model, and the violation within which it is proved to meet the constraints."""
    violation = number(claim["violation"], "violation")
    require(violation >= ZERO, "the violation is negative")
    model = game.at(game.point(claim["model"], "the model"), "the model")
    require(game.meets(model, False, violation), "the model is not proved to meet the constraints within the violation")
    return model, violation


def check_safety(
    game: Game, claim: dict[str, Any], proof: dict[str, Any], model: Evaluation, violation: Q, baseline: Evaluation
) -> Iterator[str]:
    """Prove ``upper``, and say how near the model is to feasible."""
    upper = number(claim["upper"], "upper")
    require(upper <= ZERO, "the upper bound is above 0")
    moved = model.exact[0] != baseline.exact[0]
    if moved:
        game.check_upper(proof["multipliers"], model, baseline, upper)
        if proof["anchor"] is None:
            require(
                game.meets(model, False), "the model has no anchor, and is not proved to meet the constraints exactly"
            )
        else:
            game.check_upper(proof["multipliers"], game.feasible(proof["anchor"], "the anchor"), baseline, upper)
    else:
        require(not upper, "the model is the baseline, but the upper bound is not 0")
        yield "The model is the baseline."
    if violation and game.binding(False):
        anchored = "; a point that meets them exactly has the same bound" if moved else ""
        yield f"The model may break the constraints, each by at most {show(violation)}{anchored}."
    elif game.binding(False):
        yield "The model meets the constraints exactly."


def read_baseline(game: Game, claim: dict[str, Any]) -> Evaluation:
    point = game.point(claim["baseline"], "the baseline")
    require(game.baseline is None or point == game.baseline, "the baseline is not the supplied one")
    baseline = game.at(point, "the baseline")
    baseline.reach([game.risk, *game.costs])
    return baseline


def check_baseline(
    game: Game, claim: dict[str, Any], proof: dict[str, Any], baseline: Evaluation, free: list[int]
) -> Iterator[str]:
    """How near it is to a supervised fit, and how much any model can gain on it."""
    yield "The baseline is " + (
        "the one supplied with the problem." if game.baseline is not None else "the one listed in the claim."
    )
    if claim["supervised_excess"] is None:
        yield "Nothing is proved about how near the baseline is to a supervised fit."
    else:
        excess = number(claim["supervised_excess"], "supervised_excess")
        check_gain(game, proof["supervised"], risk_objective(game), baseline, excess, free, "supervised_excess")
        yield f"The baseline's supervised loss exceeds that of any feasible model by at most {show(excess)}."
    if claim["lower"] is not None:
        lower = number(claim["lower"], "lower")
        check_gain(game, proof["lower"], loss_objective(game, proof["q"]), baseline, -lower, free, "the lower bound")
        yield f"Against the baseline, every feasible model's worst case is at least {show(lower)}."


@refusing_overflow
def check_audit(game: Game, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    game.analyse(proof["factors"])
    baseline = read_baseline(game, claim)
    model, violation = read_model(game, claim)
    model.reach([game.risk, *game.costs])
    audit = read_audit(game.knowledge, claim, proof)
    free = free_positions(game, proof["invariants"])
    minimisers = check_location(game, proof["minimisers"], free)

    def gain(point: Evaluation, against: Evaluation) -> Vector:
        risks = [against.bounds(game.risk, True)[0], -point.bounds(game.risk, False)[0]]
        return gain_terms(audit.labeling, risks, game.costs_by_row(point, False), game.costs_by_row(against, True))

    if audit.reached is not None:
        check_reached(gain(model, baseline), audit.reached)
    if audit.upper is not None and (model.exact[0] != baseline.exact[0] or audit.upper < ZERO):
        game.check_upper(proof["multipliers"], model, baseline, audit.upper)
    terms = partial(game.worst_case, proof["multipliers"]) if audit.is_safe else gain
    undecided = without_verdict(game.knowledge, audit)
    yield undecided or verdict(game, proof, bool(audit.is_safe), model, baseline, minimisers, terms)
    yield from audit.sentences()
    if violation and game.binding(False):
        yield f"The model may break the constraints, each by at most {show(violation)}."
    yield game.describe()
    yield from check_baseline(game, claim, proof, baseline, free)


@refusing_overflow
def check_fit(game: Game, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    game.analyse(proof["factors"])
    baseline = read_baseline(game, claim)
    model, violation = read_model(game, claim)
    feasibility = list(check_safety(game, claim, proof, model, violation, baseline))
    free = free_positions(game, proof["invariants"])
    location = check_location(game, proof["location"], free)
    minimisers = check_location(game, proof["minimisers"], free)

    yield verdict(game, proof, True, model, baseline, minimisers, partial(game.worst_case, proof["multipliers"]))
    yield game.describe()
    upper = show(number(claim["upper"], "upper"))
    yield f"Under every labeling, the model's loss minus the baseline's is at most {upper}."
    yield from feasibility
    yield from check_baseline(game, claim, proof, baseline, free)
    if claim["is_member"] is not None:
        require(claim["is_member"] is True, "is_member of a fit is not true or null")
        require(
            game.point(claim["model"], "the model") == baseline.exact[0], "the model of a member is not the baseline"
        )
        require(game.baseline is None, "membership is not proved for a supplied baseline")
        check_member(game, proof["membership"], location)
        yield member(MINIMISERS)


@refusing_overflow
def check_membership(game: Game, claim: dict[str, Any], proof: dict[str, Any]) -> Iterator[str]:
    game.analyse(proof["factors"])
    free = free_positions(game, proof["invariants"])
    location = check_location(game, proof["location"], free)
    yield game.describe()
    point = None if claim["model"] is None else game.point(claim["model"], "the model")
    subject, is_member = MINIMISERS if point is None else "the model listed in the claim", claim["is_member"]
    require(is_member is None or type(is_member) is bool, "is_member is not true, false or null")
    if game.baseline is not None and point != game.baseline:
        yield "Nothing is claimed about the baseline that was supplied with the problem."
    if is_member is None:
        yield "Membership is left undecided."
    elif is_member:
        require(point is None, "membership is not proved for a given model")
        check_member(game, proof["membership"], location)
        yield member(subject)
    else:
        model = located(location) if point is None else game.at(point, "the model")
        worst = game.worst_case(proof["multipliers"], game.feasible(proof["anchor"], "the anchor"), model)
        require(not at_most([ZERO], worst), "the anchor is not proved to gain under every labeling")
        yield f"Membership fails for {subject}: a feasible model has a lower loss under every labeling."

    other = None if claim["gain_baseline"] is None else game.point(claim["gain_baseline"], "gain_baseline")
    if claim["gain_bound"] is not None:
        bound = number(claim["gain_bound"], "gain_bound")
        if other is None:
            require(is_member and bound >= ZERO, "gain_bound needs a gain_baseline")
        else:
            baseline = game.at(other, "gain_baseline")
            check_gain(game, proof["lower"], loss_objective(game, proof["q"]), baseline, bound, free, "gain_bound")
            subject = subject if other == point else "the model listed as gain_baseline"
        yield f"Against {subject}, no feasible model gains more than {show(bound)} under every labeling."
