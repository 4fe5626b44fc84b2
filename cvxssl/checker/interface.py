"""What the checks of the claims need from a kind of problem.

A ``Problem`` evaluates losses, which is all that an upper bound needs. An ``Engine`` checks those parts of a proof
whose form depends on the kind of problem. It reads them from the proof itself, so a new form of such a part changes
only the engine. A method whose name starts with ``check`` raises ``Invalid`` unless it has proved its docstring.
"""

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from .arithmetic import ZERO, Q, Vector
from .knowledge import Knowledge
from .limits import Invalid
from .reading import Document


class Weights(Protocol):
    """One vector of weights, or all those in the box |w − centre| ≤ radius."""

    @property
    def centre(self) -> Vector: ...

    @property
    def radius(self) -> Vector | None:
        """None for a point."""


W = TypeVar("W", bound=Weights)


def is_point(weights: Weights | None, point: Vector) -> bool:
    """Whether the weights are that point and no other."""
    return weights is not None and weights.radius is None and weights.centre == point


class Losses(NamedTuple):
    """R(w), and for each unlabeled row i the costs c_ik(w) of its labels."""

    risk: Q
    costs: Iterator[Vector]


class Wording(NamedTuple):
    """The parts of a verdict's sentences that differ between the kinds of problem."""

    loss: str  # which loss is meant
    model: str  # any model that may be chosen
    least_risk: str  # min R
    gain_baseline: str  # the weights under that key
    upper_not_proved: str  # the reason to refuse an upper bound; it may use {name} for the weights
    baseline_cannot_gain: str  # the reason to refuse a negative one where a fit's model is its baseline


class Problem(Protocol[W]):
    """The game that a certificate states."""

    knowledge: Knowledge
    baseline: Vector | None  # the supplied one
    fingerprint: str
    description: str
    wording: Wording
    has_constraints: bool  # that listed weights may break
    ties_are_safe: bool  # whether a worst case of exactly 0 against the minimisers of R gives a verdict

    def read_point(self, value: Any, name: str) -> W:
        """The listed weights."""

    def check_domain(self, weights: W) -> None:
        """R and all costs are finite there."""

    def meets(self, weights: W, violation: Q = ZERO) -> bool:
        """Whether no constraint is broken by more than the violation."""

    def losses(self, weights: W, up: bool) -> Losses:
        """Bounds that hold for all of the weights."""


ONE_MINIMISER = "the minimiser of the supervised loss that the proof lists (there may be others)"
EACH_MINIMISER = "each minimiser of the supervised loss (one exists)"
EACH_MINIMISER_IF_ANY = "each minimiser of the supervised loss (none is proved to exist)"


class Location(NamedTuple, Generic[W]):
    """Where minimisers of R lie, up to directions that change no loss."""

    weights: W | None  # None where the proof lists no location
    subject: str  # which minimisers lie there: one of the three phrases above


def located(weights: W | None) -> W:
    if weights is None:
        raise Invalid("the proof needs a location")
    return weights


class BestResponse(NamedTuple):
    """A labeling under which a model minimises R_q. The losses of the model and the baseline are exact, not bounds."""

    labeling: list[Vector]
    model: Losses
    baseline: Losses


class Engine(Protocol[W]):
    """One certificate: its problem, its claim, and its proof."""

    claim: Document
    proof: Document

    @property
    def problem(self) -> Problem[W]: ...

    def anchor(self) -> W | None:
        """The point that the proof lists beside the model, if any, once it is proved to meet the constraints."""

    def check_location(self, value: Any) -> Location[W]:
        """The minimisers that the result names lie in its weights."""

    def check_excess(self, baseline: W, excess: Q) -> None:
        """R(baseline) − min R ≤ excess."""

    def check_gain(self, baseline: W, bound: Q, name: str) -> None:
        """Every feasible w has max_q D(w, q) ≥ −bound. A box stands for the minimisers in it.

        ``name`` is that of the bound, for the reason of a refusal.
        """

    def check_member(self, point: W) -> None:
        """The point is in C."""

    def check_minimisers_are_members(self, location: W | None) -> None:
        """The minimisers of R in the location are in C; without a location, all minimisers."""

    def check_non_member(self, weights: W) -> str:
        """None of the weights is in C. Returns the clause that says why."""

    def check_best_response(self, value: Any, model: W, baseline: W) -> BestResponse:
        """The model is feasible and minimises R_q exactly, for a q that meets the knowledge."""
