"""Knowledge is about real labelings, which are hard. Here they are sought, and tested exactly."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from cvxssl.errors import InputError, SolverError
from cvxssl.model.facts import Fact, polytope_of
from cvxssl.model.labelings import Labelings, Polytope
from cvxssl.programs.labelings import NoHardLabeling, least_conflict, some_labeling, worst_hard_labeling
from cvxssl.solving.responsibilities import KnowledgeColumns, Responsibilities, within_knowledge
from cvxssl.solving.worst_case import is_empty
from cvxssl.utils.clock import Clock

#: The seconds for one search in integers, and for narrowing a conflict down to its statements.
SEARCH_SECONDS = 5.0
#: A solver takes an inequality for met within about a tenth of this, in units of its largest coefficient.
_SOLVER_TOLERANCE = 1e-5
_MOST_NAMED = 12


def with_knowledge(labelings: Labelings, facts: Sequence[Fact]) -> tuple[Labelings, Responsibilities | None]:
    """The labelings that meet these facts, and one that does so exactly; or an error that names those in conflict.

    The labeling is hard, unless a short search neither finds one nor shows that there is none.
    """
    n_classes = labelings.n_classes
    labelings = replace(labelings, knowledge=polytope_of(facts, labelings.n_unlabeled * n_classes))
    if not len(labelings.knowledge):
        return labelings, None
    soft = _soft_labeling(labelings, facts)
    try:
        hard = _hard_labeling(labelings, labelings.by_label(soft.floats), np.zeros(labelings.shape))
    except NoHardLabeling:
        raise _conflict(facts, _hard_conflict(labelings, facts)) from None
    return labelings, hard or soft


def worst_real_labeling(labelings: Labelings, worst: np.ndarray, differences: np.ndarray) -> Responsibilities | None:
    """A hard labeling that meets the knowledge, with Σ q·differences as large as a short search finds; or None.

    ``worst`` (U, K) is the largest among the soft ones.
    """
    try:
        return _hard_labeling(labelings, worst, differences)
    except NoHardLabeling:
        return None


def _unmet(labelings: Labelings, q: Responsibilities) -> np.ndarray:
    """Which inequalities q violates, exactly."""
    return np.array([slack < 0 for slack in KnowledgeColumns(labelings).slack(q)], dtype=bool)


def _hard_labeling(labelings: Labelings, soft: np.ndarray, differences: np.ndarray) -> Responsibilities | None:
    """``soft`` rounded, if it is hard to a solver's tolerance; else the result of a search in integers."""
    if not len(soft) or soft.max(1).min() > 1 - _SOLVER_TOLERANCE:
        rounded = Responsibilities.of_labels(labelings, np.rint(soft))
        if not _unmet(labelings, rounded).any():
            return rounded
    knowledge = labelings.knowledge
    found = worst_hard_labeling(differences, knowledge, SEARCH_SECONDS)
    if found is None:
        return None
    q = Responsibilities.of_labels(labelings, found)
    is_unmet = _unmet(labelings, q)
    if not is_unmet.any():
        return q

    # The solver's tolerance let that labeling pass, so it is asked to keep a distance. Failing then shows no conflict.
    narrower = Polytope(knowledge.G, knowledge.h - is_unmet * _SOLVER_TOLERANCE / knowledge.row_scale)
    try:
        found = worst_hard_labeling(differences, narrower, SEARCH_SECONDS)
    except NoHardLabeling:
        return None
    if found is None:
        return None
    q = Responsibilities.of_labels(labelings, found)
    if _unmet(labelings, q).any():
        return None
    return q


def _soft_labeling(labelings: Labelings, facts: Sequence[Fact]) -> Responsibilities:
    """One that meets the knowledge exactly. If there is none, the multipliers that prove so name the conflict."""
    q, multipliers = some_labeling(labelings.knowledge, labelings.n_classes)
    blamed = np.flatnonzero(multipliers)
    if not len(blamed) or not is_empty(labelings, multipliers):
        with Clock(interruptible=False) as clock:
            feasible, outcome = within_knowledge(labelings, Responsibilities.of_labels(labelings, q), clock)
        if feasible is not None:
            return feasible
        if outcome.farkas is None:
            raise SolverError(
                "Neither a labeling that meets the knowledge nor a conflict was found. Loosen or rescale it."
            )
        blamed = np.array([name for name in outcome.farkas if isinstance(name, int)])
    ends = list(accumulate(len(fact.inequalities) for fact in facts))
    raise _conflict(facts, np.unique(np.searchsorted(ends, blamed, side="right")).tolist())


def _hard_conflict(labelings: Labelings, facts: Sequence[Fact]) -> list[int]:
    """The places of statements that no hard labeling meets together; as few as there is time to find."""
    differences = np.zeros(labelings.shape)
    deadline = time.monotonic() + SEARCH_SECONDS

    def contradicts(chosen: list[int]) -> bool:
        seconds = deadline - time.monotonic()
        try:
            if seconds > 0:
                worst_hard_labeling(differences, polytope_of([facts[j] for j in chosen], differences.size), seconds)
        except NoHardLabeling:
            return True
        return False

    return sorted(least_conflict(contradicts, [], list(range(len(facts)))))


def _conflict(facts: Sequence[Fact], places: list[int]) -> InputError:
    named = [f"knowledge[{j}]: {facts[j].words}" for j in places[:_MOST_NAMED]]
    if len(places) > _MOST_NAMED:
        named.append(f"and {len(places) - _MOST_NAMED} more")
    return InputError(f"No labeling meets the knowledge. These statements are in conflict: {'; '.join(named)}.")
