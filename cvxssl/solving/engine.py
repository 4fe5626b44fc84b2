"""What ``solve``, ``membership`` and ``audit`` need of a model. Weights are flat vectors here.

    state a model  →  an engine: a candidate and its proof  →  the safety rule  →  a result

With R the risk, c_ik the costs and w0 the baseline, every engine is about

    D(w, q) = R(w) − R(w0) + Σ_ik q_ik·[c_ik(w) − c_ik(w0)].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.model.atoms import Expression
from cvxssl.model.labelings import Labelings
from cvxssl.programs.solvers import Run
from cvxssl.solving.findings import Decision, Document, Fit, WorstCase
from cvxssl.solving.mistakes import error_change
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.solving.route import Options, Route
from cvxssl.utils.clock import Clock

if TYPE_CHECKING:
    import cvxpy as cp


class Attempt(Protocol):
    """Weights with a proven gain, on which the safety rule has yet to decide.

    Attributes
    ----------
    gain : max_q D ≤ −gain is proved against the baseline's floats
    scale : about how much the risk varies; see ``safety.scale_of``
    baseline_error : a gain that the distance of those floats from the true w_sup could account for. For a built-in
        model it is the proven R(w0) − min R. For any other it is how far the costs vary over a box around w0, which is
        proved or, where that is narrower, estimated.
    is_trusted : whether they are surely near it
    """

    gain: float
    scale: float
    baseline_error: float
    is_trusted: bool

    def is_member(self) -> bool | None:
        """The oracle on the baseline; None for undecided. It can be slow."""

    def conclude(self, keep: bool) -> Fit:
        """The fit with these weights, or else with the baseline."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CertificateProblem(ABC):
    """The problem that a certificate is about, in the format of docs/formats.md. The fields are an engine's."""

    labelings: Labelings
    feasible: Responsibilities | None
    supplied: np.ndarray | None

    #: The keys of a claim or a proof that certificates of this kind of problem lack.
    absent_keys: ClassVar[frozenset[str]]

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def require_small(self) -> None:
        """Refuse what the checker would find past its limits."""

    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def weights(self, w: np.ndarray | Exact) -> object:
        """Weights, as the certificate lists them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FitEngine(ABC):
    """A model with its knowledge and its baseline, as far as ``solve`` needs it.

    Attributes
    ----------
    feasible : with knowledge, a labeling that meets it exactly
    supplied : a user's own baseline. Without one, the baseline is the supervised fit.
    """

    labelings: Labelings
    feasible: Responsibilities | None = None
    supplied: np.ndarray | None = None

    @abstractmethod
    def route(self, options: Options) -> Route:
        """An error for options that do not apply to this model."""

    @abstractmethod
    def baseline(self) -> np.ndarray: ...

    def prepare(self, route: Route) -> None:
        """Finish what no answer can do without, whatever the time limit."""
        self.baseline()

    @abstractmethod
    def attempt(self, route: Route) -> Attempt:
        """Solve the game, and prove the candidate's gain."""

    @abstractmethod
    def loss_range(self, w: np.ndarray) -> tuple[float, float]:
        """The least and the largest loss on all rows over all labelings, in floats."""

    def error_change(self, new: np.ndarray, old: np.ndarray, clock: Clock) -> tuple[int, int]:
        """Proven limits on mistakes(new) − mistakes(old), for two predictions of the unlabeled rows."""
        return error_change(self.labelings, new, old, clock)

    @property
    def supervised_runs(self) -> list[Run]:
        """What CVXPY's solvers did for the supervised fit."""
        return []


class Engine(FitEngine):
    """All that the oracle, an audit and a certificate need besides."""

    #: What an audit solves the game by, for a lower bound on its value.
    fastest_method = "auto"

    def prepare_oracle(self, route: Route) -> None:
        """Finish what an answer on w_sup needs of the supervised fit, whatever the time limit."""
        self.supervised()

    @abstractmethod
    def decide(self, w: np.ndarray | None, route: Route) -> Decision:
        """Are these weights in C? None stands for the true w_sup."""

    @abstractmethod
    def worst_case(self, w: np.ndarray) -> WorstCase: ...

    @abstractmethod
    def best_case(self, q: np.ndarray) -> float:
        """A lower bound on min_w D(w, q), for a q that is first moved exactly into the simplex and the knowledge."""

    def value_bound(self, fit: Fit) -> float:
        """An upper bound on the value of the game."""
        return fit.upper

    @abstractmethod
    def supervised(self) -> np.ndarray:
        """w_sup = argmin R, in floats."""

    @abstractmethod
    def supervised_excess(self, w: np.ndarray) -> float:
        """An upper bound on R(w) − min R."""

    @abstractmethod
    def is_supervised_fit(self, w: np.ndarray) -> bool:
        """Whether these could be the floats of w_sup from another machine."""

    @abstractmethod
    def require_admissible(self, w: np.ndarray, name: str) -> None:
        """Weights that claims are made about must meet the constraints."""

    @abstractmethod
    def risk(self, w: np.ndarray, q: np.ndarray | None = None) -> float:
        """R(w) in floats; with q, R_q(w) = R(w) + Σ q_ik·c_ik(w)."""

    @abstractmethod
    def costs(self, w: np.ndarray) -> np.ndarray:
        """c(w) in floats, (U, K)."""

    @abstractmethod
    def minimizer(self, q: np.ndarray) -> np.ndarray:
        """argmin R_q."""

    @abstractmethod
    def to_cvxpy(self, which: str, variables: dict[str, Expression]) -> "cp.Problem":
        """The "pessimistic", "supervised" or "membership" program, with an expression for each of the variables."""

    @abstractmethod
    def certificate_problem(self, knowledge: list[Document]) -> CertificateProblem: ...

    def loss_range(self, w: np.ndarray) -> tuple[float, float]:
        risk = self.risk(w)
        by_label = np.ascontiguousarray(self.costs(w).T)
        return risk + float(by_label.min(0).sum()), risk + float(by_label.max(0).sum())
