"""Certificates of games that are stated as trees, in the format of docs/formats.md."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxssl.checker import limits
from cvxssl.errors import InputError
from cvxssl.expressions.graph.game_graph import Statement
from cvxssl.expressions.graph.graph import Node
from cvxssl.expressions.proofs.claims import Scores
from cvxssl.expressions.proofs.feasibility import FeasibleSet, Point
from cvxssl.expressions.proofs.location import Location, locate
from cvxssl.expressions.proofs.planes import OBJECTIVE, Bound, Planes
from cvxssl.linear.proofs.certificate import dumps, finite
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock


@dataclass(frozen=True, eq=False)
class StatedGame:
    """The game that a certificate is about. ``game`` has its rows and knowledge, and no features."""

    statement: Statement
    game: LinearGame
    settings: dict[str, Any]
    feasible: Responsibilities | None

    def document(self) -> dict[str, Any]:
        statement = self.statement
        places = statement.variables.places
        return self.settings | {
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
            "rows": (self.game.n_rows, limits.MAX_ROWS),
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
class Evidence:
    """What both kinds of claim rest on: better weights, a labeling with its planes, and the supervised fit's planes."""

    verdict: Verdict
    better: Point | None
    multipliers: np.ndarray
    q: Responsibilities
    lower: Bound | None
    fitted: Point | None
    supervised: Bound | None

    def located(self, stated: StatedGame, location: Location | None) -> dict[str, Any] | None:
        """A box around every minimiser of the risk, as a part of a proof."""
        if location is None or self.fitted is None:
            return None
        planes = _planes(stated.statement, self.supervised, location.planes)
        return {"planes": planes, "anchor": self.fitted.anchor or self.fitted.w, "sides": location.sides}

    def proof(self, stated: StatedGame) -> dict[str, Any]:
        statement, verdict, membership = stated.statement, self.verdict, None
        if verdict.is_member:
            membership = {
                "kind": "slopes" if verdict.location else "theorem",
                "scores": verdict.scores and verdict.scores.node,
            }
        return {
            "multipliers": self.multipliers,
            "anchor": self.better and (self.better.anchor or self.better.w),
            "q": None if self.lower is None else self.q.by_label(stated.game),
            "lower": _planes(statement, self.lower),
            "location": self.located(stated, verdict.location),
            "membership": membership,
            "factors": list(statement.tree.factors.items()),
            "invariants": list(statement.geometry.invariants.items()) if self.lower or self.supervised else [],
        }


@dataclass(frozen=True, eq=False)
class FitClaim:
    model: np.ndarray
    baseline: np.ndarray
    upper: float
    lower: float
    supervised_excess: float
    violation: float
    evidence: Evidence

    def parts(self, stated: StatedGame) -> tuple[dict[str, Any], dict[str, Any]]:
        claim = {key: finite(getattr(self, key)) for key in ("upper", "lower", "supervised_excess", "violation")}
        supervised = None if claim["supervised_excess"] is None else _planes(stated.statement, self.evidence.supervised)
        about = {"kind": "fit", "model": self.model, "baseline": self.baseline}
        claim |= {"is_member": self.evidence.verdict.is_member or None}
        proof = {"supervised": supervised, "minimisers": self.evidence.located(stated, self._minimisers(stated))}
        return about | claim, self.evidence.proof(stated) | proof

    def _minimisers(self, stated: StatedGame) -> Location | None:
        """As for a built-in model."""
        bound = self.evidence.supervised
        if bound is None or stated.settings["baseline"] is not None or np.array_equal(self.model, self.baseline):
            return None
        with Clock(interruptible=False) as clock:
            return locate(bound, clock)


@dataclass(frozen=True, eq=False)
class MembershipClaim:
    """About ``model``, or about every minimiser of the risk if that is None."""

    model: np.ndarray | None
    gain_bound: float
    gain_baseline: np.ndarray | None
    evidence: Evidence

    def parts(self, stated: StatedGame) -> tuple[dict[str, Any], dict[str, Any]]:
        bound = finite(self.gain_bound)
        claim = {"kind": "membership", "model": self.model, "is_member": self.evidence.verdict.is_member}
        return claim | {
            "gain_bound": bound,
            "gain_baseline": None if bound is None else self.gain_baseline,
        }, self.evidence.proof(stated)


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
