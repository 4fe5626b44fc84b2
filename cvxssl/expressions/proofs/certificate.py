"""Certificates of games that are stated as trees, in the format of docs/formats.md."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.arithmetic.rational import Exact
from cvxssl.checker import limits
from cvxssl.errors import InputError
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.graph.graph import Node
from cvxssl.expressions.proofs import location
from cvxssl.expressions.proofs.claims import Scores
from cvxssl.expressions.proofs.feasibility import FeasibleSet, Point
from cvxssl.expressions.proofs.location import Location
from cvxssl.expressions.proofs.planes import OBJECTIVE, Bound, Planes
from cvxssl.model.labelings import Labelings
from cvxssl.solving.certificate import dumps
from cvxssl.solving.engine import CertificateProblem
from cvxssl.solving.findings import Document, Fit
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionCertificateProblem(CertificateProblem):
    """``settings`` has the classes and the knowledge."""

    statement: Statement
    settings: Document

    absent_keys = frozenset({"direction"})

    def weights(self, w: np.ndarray | Exact) -> object:
        return w

    def document(self) -> dict[str, Any]:
        statement = self.statement
        places = statement.variables.places
        return self.settings | {
            "baseline": self.supplied,
            "size": statement.tree.n_scalars,
            "variables": [{"name": name, "shape": part.shape, "places": part.ravel()} for name, part in places.items()],
            "nodes": [_node(node) for node in statement.tree.nodes[1:]],
            **{key: getattr(statement, key) for key in ("risk", "costs", "constraints", "domains")},
        }

    @cached_property
    def fingerprint(self) -> str:
        """CVXPY numbers the variables that have no names anew in each run, so the names do not count."""
        document = {key: value for key, value in self.document().items() if key != "variables"}
        return hashlib.sha256(dumps(document, sort_keys=True).encode()).hexdigest()

    def require_small(self) -> None:
        nodes, depths = self.statement.tree.nodes, [0]
        for node in nodes[1:]:
            depths.append(1 + max((depths[arg] for arg in node.args), default=0))
        matrices = [node.parameter.matrix if node.atom == "linear" else node.parameter for node in nodes]
        powers = [abs(node.parameter) for node in nodes if node.atom in ("abs_power", "power", "norm")]
        sizes = {
            "rows": (self.labelings.n_rows, limits.MAX_ROWS),
            "labels": (len(self.statement.costs), limits.MAX_COSTS),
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


def _node(node: Node) -> dict[str, Any]:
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
class Verdict:
    """The oracle's answer. A member has ``scores``, unless no row is unlabeled. A ``location`` is given where the proof
    uses it."""

    is_member: bool | None
    scores: Scores | None = None
    location: Location | None = None


@dataclass(frozen=True, eq=False)
class ExpressionProof:
    """Better weights, a labeling with its planes, and the supervised fit's planes."""

    statement: Statement
    labelings: Labelings
    verdict: Verdict
    better: Point | None
    multipliers: np.ndarray
    q: Responsibilities
    lower: Bound | None
    fitted: Point | None
    supervised: Bound | None

    def of_model(self) -> Document:
        verdict = self.verdict
        membership = None
        if verdict.is_member:
            kind = "slopes" if verdict.location else "theorem"
            membership = {"kind": kind, "scores": verdict.scores and verdict.scores.node}
        return {
            "multipliers": self.multipliers,
            "anchor": self.better and (self.better.anchor or self.better.w),
            "location": self._located(verdict.location),
            "membership": membership,
            "exact": None,
        }

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        minimisers = None
        if locate and self.supervised is not None:
            with Clock(interruptible=False) as clock:
                minimisers = location.locate(self.supervised, clock)
        supervised = _planes(self.statement, self.supervised) if np.isfinite(fit.supervised_excess) else None
        return self._of_lower_bound() | {"supervised": supervised, "minimisers": self._located(minimisers)}

    def of_membership(self) -> Document:
        proof = self.of_model() | self._of_lower_bound()
        del proof["exact"]
        return proof

    def _of_lower_bound(self) -> Document:
        statement = self.statement
        return {
            "q": None if self.lower is None else self.q.by_label(self.labelings),
            "lower": _planes(statement, self.lower),
            "factors": list(statement.tree.factors.items()),
            "invariants": list(statement.geometry.invariants.items()) if self.lower or self.supervised else [],
        }

    def _located(self, box: Location | None) -> Document | None:
        """A box around every minimiser of the risk, as a part of a proof."""
        if box is None or self.fitted is None:
            return None
        planes = _planes(self.statement, self.supervised, box.planes)
        return {"planes": planes, "anchor": self.fitted.anchor or self.fitted.w, "sides": box.sides}


def _planes(statement: Statement, bound: Bound | None, last: Planes | None = None) -> dict[str, Any] | None:
    """The confinement's planes, and after them the bound's or, for a location, these others."""
    if bound is None:
        return None
    box, entries = bound.confinement, FeasibleSet(statement, with_costs=True).entries
    planes = box.planes + (bound.planes if last is None else last)
    sources = zip(planes.points, planes.sources.tolist(), planes.signs.tolist(), strict=True)
    return {
        "centre": bound.centre,
        "planes": [
            {"point": x, "constraint": None if j == OBJECTIVE else [*entries[j], int(sign)]} for x, j, sign in sources
        ],
        "basis": list(range(len(box.inverse))),
        "inverse": box.inverse,
        "confining": np.append(box.weights, np.zeros(len(planes) - len(box.planes))),
        "bounding": np.append(np.zeros(len(box.planes)), bound.weights) if last is None else None,
        "radius": bound.radius,
    }
