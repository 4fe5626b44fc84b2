"""The baseline of a fit or an audit, and where the supervised fit lies."""

from collections.abc import Iterator

from .interface import EACH_MINIMISER_IF_ANY, ONE_MINIMISER, Engine, Location, W
from .limits import require
from .reading import number, show


def read_baseline(engine: Engine[W]) -> W:
    problem = engine.problem
    baseline = problem.read_point(engine.claim["baseline"], "the baseline")
    require(problem.baseline is None or baseline.centre == problem.baseline, "the baseline is not the supplied one")
    problem.check_domain(baseline)
    return baseline


def check_baseline(engine: Engine[W], baseline: W) -> Iterator[str]:
    """How near it is to a supervised fit, and how much any model can gain on it."""
    claim = engine.claim
    wording = engine.problem.wording
    if engine.problem.baseline is None:
        yield "The baseline is the one listed in the claim."
    else:
        yield "The baseline is the one supplied with the problem."

    if claim["supervised_excess"] is None:
        yield "Nothing is proved about how near the baseline is to a supervised fit."
    else:
        excess = number(claim["supervised_excess"], "supervised_excess")
        engine.check_excess(baseline, excess)
        yield f"The baseline's supervised loss exceeds {wording.least_risk} by at most {show(excess)}."

    if claim["lower"] is not None:
        lower = number(claim["lower"], "lower")
        engine.check_gain(baseline, -lower, "the lower bound")
        yield f"Against the baseline, every {wording.model}'s worst case is at least {show(lower)}."


def locate(engine: Engine[W], key: str) -> Location[W]:
    """The location that the proof has under this key."""
    if engine.proof[key] is None:
        return Location(None, EACH_MINIMISER_IF_ANY)
    return engine.check_location(engine.proof[key])


def locate_all_minimisers(engine: Engine[W]) -> W | None:
    """Weights that hold every minimiser of R. One minimiser alone need not be the supervised fit."""
    location = locate(engine, "minimisers")
    require(location.subject != ONE_MINIMISER, "the location of the minimisers is missing or of an unknown kind")
    return location.weights
