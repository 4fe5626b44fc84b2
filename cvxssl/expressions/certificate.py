"""Certificates of games that are stated as graphs, in the format of docs/formats.md."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.checker import limits
from cvxssl.errors import InputError
from cvxssl.expressions.exact.descent import Minimum
from cvxssl.expressions.graph.invariants import Invariants
from cvxssl.expressions.graph.node import Node
from cvxssl.expressions.model import ConvexModel
from cvxssl.expressions.pessimistic import PessimisticGame
from cvxssl.expressions.proofs.bounds import Bound, GraphLocation
from cvxssl.expressions.supervised import SupervisedFit
from cvxssl.solving.certificate import dumps
from cvxssl.solving.engine import CertificateProblem
from cvxssl.solving.findings import Document, Fit
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionCertificateProblem(CertificateProblem):
    """``settings`` has the classes and the knowledge."""

    model: ConvexModel
    settings: Document

    absent_keys = frozenset({"direction"})

    def weights(self, w: np.ndarray | Exact) -> object:
        return w

    def document(self) -> Document:
        stated = self.model.stated
        places = stated.variables.places
        return self.settings | {
            "baseline": self.supplied,
            "size": stated.graph.n_scalars,
            "variables": [{"name": name, "shape": part.shape, "places": part.ravel()} for name, part in places.items()],
            "nodes": [_node(node) for node in stated.graph.nodes[1:]],
            **{key: getattr(stated, key) for key in ("risk", "costs", "constraints", "domains")},
        }

    @cached_property
    def fingerprint(self) -> str:
        """CVXPY numbers the variables that have no names anew in each run, so the names do not count."""
        document = {key: value for key, value in self.document().items() if key != "variables"}
        return hashlib.sha256(dumps(document, sort_keys=True).encode()).hexdigest()

    def require_small(self) -> None:
        nodes = self.model.stated.graph.nodes
        depths = [0]
        for node in nodes[1:]:
            depths.append(1 + max((depths[arg] for arg in node.args), default=0))
        matrices = [node.parameter.matrix if node.atom == "linear" else node.parameter for node in nodes]
        powers = [abs(node.parameter) for node in nodes if node.atom in ("abs_power", "power", "norm")]
        sizes = {
            "rows": (self.labelings.n_rows, limits.MAX_ROWS),
            "labels": (len(self.model.stated.costs), limits.MAX_COSTS),
            "expressions": (len(nodes) - 1, limits.MAX_NODES),
            "levels of expressions": (max(depths), limits.MAX_DEPTH),
            "entries": (sum(getattr(part, "size", 0) for part in [*nodes, *matrices]), limits.MAX_ENTRIES),
            "as an exponent": (max(powers, default=0), limits.MAX_POWER),
        }
        for name, (size, most) in sizes.items():
            if size > most:
                raise InputError(
                    f"A certificate holds at most {most:,} {name}, and this model has {size:,}. Leave out the "
                    "certificate; the answer is proven without one."
                )


def _node(node: Node) -> Document:
    parameter = node.parameter
    if node.atom == "linear":
        matrix = parameter.matrix
        parameter = {
            "starts": matrix.indptr,
            "columns": matrix.indices,
            "values": matrix.data,
            "offset": parameter.offset + 0.0,
        }
    return {"atom": node.atom, "args": node.args, "width": node.width, "parameter": parameter}


@dataclass(frozen=True, eq=False)
class ExpressionProof:
    """The parts of a fit's proof, or of the oracle's.

    Attributes
    ----------
    better, multipliers : feasible weights that gain, and the ν that proves it
    q, lower : the labeling and the bound that limit every gain
    location, membership : where w_sup lies, and why it is a member
    optimum : the exact one of the game
    """

    game: PessimisticGame
    supervised: SupervisedFit
    better: np.ndarray | Exact | None = None
    multipliers: np.ndarray | Exact | None = None
    q: Responsibilities | None = None
    lower: Bound | None = None
    location: GraphLocation | None = None
    membership: Document | None = None
    optimum: Minimum | None = None

    def of_model(self) -> Document:
        exact = None
        if self.optimum is not None:
            nu = self.optimum.x[len(self.game.baseline) :]
            exact = {"stationary": self.optimum.proof.document(), "multipliers": nu}
        return self._of_verdict() | {"exact": exact}

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        bound = None
        minimisers = None
        if np.isfinite(fit.supervised_excess):
            with Clock(interruptible=False) as clock:
                bound = self.supervised.bound(clock)
                minimisers = self.supervised.location(clock) if locate else None
        parts = {"supervised": _document(bound), "minimisers": _document(minimisers)}
        return self._of_lower_bound({} if bound is None else bound.invariants) | parts

    def of_membership(self) -> Document:
        return self._of_verdict() | self._of_lower_bound({})

    def _of_verdict(self) -> Document:
        multipliers = self.multipliers
        if multipliers is None:
            multipliers = np.zeros(len(self.game.labelings.knowledge))
        return {
            "multipliers": multipliers,
            "anchor": self.better,
            "location": _document(self.location),
            "membership": self.membership,
        }

    def _of_lower_bound(self, invariants: Invariants) -> Document:
        """If there are invariant directions, every box pins them."""
        for part in (self.lower, self.location):
            if part is not None:
                invariants = invariants | part.invariants
        factors = []
        for number, bound in self.game.model.stated.graph.eigenvalues.items():
            factors.append([number, bound.factor, bound.shift] if bound.shift else [number, bound.factor])
        return {
            "q": None if self.lower is None or self.q is None else self.q.by_label(self.game.labelings),
            "lower": _document(self.lower),
            "factors": factors,
            "invariants": list(invariants.items()),
        }


def _document(part: Bound | GraphLocation | None) -> Document | None:
    return None if part is None else part.document()
