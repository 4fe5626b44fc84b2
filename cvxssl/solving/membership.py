"""``membership``: is w_sup in C, the set of the models that are best under some labeling?"""

from cvxssl.arithmetic.rational import Exact
from cvxssl.solving.certificate import Certificate, MembershipClaim
from cvxssl.solving.engine import Engine
from cvxssl.solving.formulation import Formulation, ModelWeights
from cvxssl.solving.results import Membership, Model
from cvxssl.solving.route import Options


def membership(
    formulation: Formulation[Model, Engine], weights: ModelWeights | None, options: Options
) -> Membership[Model]:
    """The answer on exactly these weights or, if there are none, on the true w_sup."""
    engine = formulation.engine
    route = engine.route(options)
    if weights is None:
        w = None
        with route.finishing_supervised_fit():
            engine.prepare_oracle(route)
    else:
        w = weights.w
    with route.clock:
        decision = engine.decide(w, route)

    direction = None
    if decision.direction is not None:
        step = decision.direction
        if isinstance(step, Exact):
            step = step.floats()
        direction = formulation.names.model(step)
    runs, notes = formulation.runs(route)
    notes += route.notes
    if weights is not None:
        notes += weights.notes
    of_model = weights is not None
    is_located = of_model or decision.gain_baseline is None
    report = formulation.reporter.membership(
        decision.is_member, of_model, decision.reason, decision.gain_bound, is_located, notes + decision.notes
    )
    return Membership(
        is_member=decision.is_member,
        responsibilities=decision.responsibilities,
        direction=direction,
        gain_bound=decision.gain_bound,
        reason=decision.reason,
        certificate=Certificate(formulation.certificate_problem, MembershipClaim(w, decision)),
        runs=runs,
        _report=report,
    )
