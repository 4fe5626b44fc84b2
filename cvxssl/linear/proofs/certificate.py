"""Certificates: the problem, a claim and its proof, in the JSON format of docs/formats.md."""

import hashlib
import json
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from cvxssl import checker
from cvxssl.arithmetic.rational import Exact
from cvxssl.errors import InputError
from cvxssl.linear.proofs.dual import Dual
from cvxssl.linear.proofs.exact import Optimum
from cvxssl.linear.proofs.location import Curvature, Location, Sublevel, enclose
from cvxssl.linear.proofs.oracle import Direction, Verdict
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.proofs.sublevel import confine
from cvxssl.linear.proofs.witness import Interior
from cvxssl.model.game import LinearGame
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks, dense, is_sparse
from cvxssl.utils.storage import PathLike, atomic_text

_FORMAT = "cvxssl-certificate"


@dataclass(frozen=True, eq=False)
class StatedProblem:
    """The problem that a certificate is about. ``settings`` has its keys other than the data and the baseline."""

    game: LinearGame
    settings: dict[str, Any]
    baseline: np.ndarray | None
    feasible: Responsibilities | None

    def _rest(self) -> dict[str, Any]:
        return self.settings | {"baseline": _weights(self.game, self.baseline)}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.game, self._rest())

    def require_small(self) -> None:
        game = self.game
        most = min(checker.MAX_ROWS, checker.MAX_CELLS // max(game.layout.n_features, *game.template.mix.shape))
        if game.n_rows > most:
            raise InputError(
                f"With these features and classes a certificate holds at most {most:,} rows, and there are "
                f"{game.n_rows:,}. Leave out the certificate; the answer is proven without one."
            )

    def document(self) -> dict[str, Any]:
        labeled, unlabeled = self.game.supervised, self.game.unlabeled
        data = {"labeled": dense(labeled.X), "unlabeled": dense(unlabeled.X), "labels": labeled.labels}
        return self._rest() | data | {"labeled_weight": labeled.weight, "unlabeled_weight": unlabeled.weight}


def fingerprint(game: LinearGame, rest: dict[str, Any]) -> str:
    """The hash of a game's rows and of the other keys of a certificate's problem."""
    digest = hashlib.sha256(dumps(rest, sort_keys=True).encode())
    for X in (game.supervised.X, game.unlabeled.X):
        count = X.count_nonzero() if is_sparse(X) else np.count_nonzero(X)
        digest.update(np.array([X.shape[0], count], dtype="<i8").tobytes())
        for span in blocks(X.shape[0]):
            digest.update((span.start * X.shape[1] + _nonzero(X[span])[0]).astype("<i8", copy=False).data)
        for span in blocks(X.shape[0]):
            digest.update(_nonzero(X[span])[1].astype("<f8", copy=False).data)
    digest.update(game.supervised.labels.astype("<i8").tobytes() + (game.weight + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _nonzero(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The places of the nonzero entries, counted row by row, and those entries."""
    if is_sparse(X):
        entries = X.tocoo()
        return entries.row.astype(np.int64) * X.shape[1] + entries.col, entries.data
    flat = X.ravel()
    if flat.all():
        return np.arange(len(flat)), flat
    places = np.flatnonzero(flat)
    return places, flat[places]


@dataclass(frozen=True, eq=False)
class FitProof:
    """The numbers of a solution, and all that proves them."""

    model: np.ndarray
    baseline: np.ndarray
    upper: float
    multipliers: np.ndarray
    lower: float
    dual: Dual
    supervised_excess: float
    supervised: Dual
    verdict: Verdict
    exact: Optimum | None = None
    exact_baseline: Location | None = None

    def parts(self, stated: StatedProblem) -> tuple[dict[str, Any], dict[str, Any]]:
        game = stated.game
        is_member, exact, located = self.verdict.is_member or None, self.exact, self.exact_baseline
        claim = {
            "kind": "fit",
            "model": _weights(game, self.model),
            "baseline": _weights(game, self.baseline),
            "upper": self.upper,
            "lower": finite(self.lower),
            "supervised_excess": finite(self.supervised_excess),
            "is_member": is_member,
            "exact": None,
        }
        proof = {
            "multipliers": self.multipliers,
            "lower": None if claim["lower"] is None else _dual(self.dual),
            "supervised": None if claim["supervised_excess"] is None else _dual(self.supervised),
            "membership": _membership(game, self.verdict) if is_member else None,
            "location": _location(game, located or (self.verdict.location if is_member else None)),
            "minimisers": _location(game, self._minimisers(stated)),
            "exact": None,
        }
        if exact is not None and located is not None:
            size = game.layout.size
            claim["exact"] = {
                "value": exact.value,
                "model": _weights(game, exact.x[:size]),
                "baseline": _weights(game, located.point),
            }
            proof["exact"] = {"stationary": _stationary(game, exact.proof), "multipliers": exact.x[size:]}
        return claim, proof

    def _minimisers(self, stated: StatedProblem) -> Location | None:
        """A box around every minimiser of R, against which the checker can give a verdict with no help from us."""
        if stated.baseline is not None or np.array_equal(self.model, self.baseline):
            return None
        with Clock(interruptible=False) as clock:
            by_penalty = confine(stated.game.supervised, self.baseline, self.supervised, self.supervised_excess, clock)
        return by_penalty or enclose(stated.game, self.baseline, np.array(self.supervised.constraints, dtype=float))


@dataclass(frozen=True, eq=False)
class MembershipProof:
    """An oracle's answer on ``model``, or on w_sup if that is None, and all that proves it."""

    model: np.ndarray | None
    verdict: Verdict
    gain_bound: float
    dual: Dual | None
    gain_baseline: np.ndarray | None

    def parts(self, stated: StatedProblem) -> tuple[dict[str, Any], dict[str, Any]]:
        game = stated.game
        verdict, gain_bound = self.verdict, finite(self.gain_bound)
        claim = {
            "kind": "membership",
            "model": _weights(game, self.model),
            "is_member": verdict.is_member,
            "direction": _weights(game, verdict.proof.step) if isinstance(verdict.proof, Direction) else None,
            "gain_bound": gain_bound,
            "gain_baseline": None if gain_bound is None else _weights(game, self.gain_baseline),
        }
        needs_location = verdict.is_member is not None or (gain_bound is not None and self.gain_baseline is None)
        proof = {
            "location": _location(game, verdict.location) if needs_location else None,
            "membership": None if verdict.is_member is None else _membership(game, verdict),
            "lower": None if self.dual is None or gain_bound is None else _dual(self.dual),
        }
        return claim, proof


class Certificate:
    """A claim with its proof and all of the data, which :func:`cvxssl.verify` checks without trusting us."""

    def __init__(self, stated: Any, proof: Any) -> None:
        """A ``StatedProblem`` with one of the proofs above, or their like for a convex model or an audit."""
        self._stated, self._proof = stated, proof

    def __repr__(self) -> str:
        return "<Certificate: write it with .save(path), and check it with cvxssl.verify>"

    def save(self, path: PathLike) -> None:
        """Write the certificate as JSON. It holds every row, so share it only where the data may go."""
        text = self.text()
        with atomic_text(path) as stream:
            stream.write(text)

    @np.errstate(all="ignore")
    def text(self) -> str:
        """What ``save`` writes."""
        stated = self._stated
        stated.require_small()
        claim, proof = self._proof.parts(stated)
        proof["feasible"] = stated.feasible.by_label(stated.game) if stated.feasible else None
        document = {"format": _FORMAT, "version": checker.VERSION, "problem": stated.document()}
        text = dumps(document | {"claim": claim, "proof": proof})
        if len(text) >= checker.MAX_BYTES:
            raise InputError(f"The certificate would have {len(text):,} bytes, and the limit is {checker.MAX_BYTES:,}.")
        return text + "\n"


def dumps(document: Any, **options: Any) -> str:
    return json.dumps(document, separators=(",", ":"), allow_nan=False, default=_encoded, **options)


def _encoded(value: Any) -> Any:
    if isinstance(value, Exact):
        return value.rationals()
    if not isinstance(value, fmpq | Fraction):
        return value.tolist()
    top, bottom = int(value.numerator), int(value.denominator)
    if top.bit_length() <= 53 and bottom.bit_length() <= 1000 and not bottom & (bottom - 1):
        return top / bottom
    return f"{top:#x}/{bottom:#x}"  # Python refuses to write long integers in decimal


def finite(bound: float) -> float | None:
    return bound if np.isfinite(bound) else None


def _weights(game: LinearGame, w: Any) -> dict[str, Any] | None:
    if w is None:
        return None
    return dict(
        zip(
            ("coef", "intercept", "thresholds"),
            game.layout.split(w.rationals() if isinstance(w, Exact) else w),
            strict=True,
        )
    )


def _responsibilities(q: Responsibilities) -> list[Any]:
    return [q.exact.get(row, floats) for row, floats in enumerate(q.grid.T.tolist())]


def _dual(dual: Dual) -> dict[str, Any]:
    slopes = dual.slopes.T.tolist()
    for (term, row), slope in dual.repaired.items():
        slopes[row][term] = slope
    return {"shares": _responsibilities(dual.q), "slopes": slopes, "constraints": dual.constraints}


def _stationary(game: LinearGame, proof: Stationary) -> dict[str, Any]:
    first = game.layout.n_coef if game.penalty else 0
    return {
        "shares": _responsibilities(proof.q),
        "kinks": [[row, term, slope] for (row, term), slope in sorted(proof.kinks.items())],
        "constraints": [
            -slope for slope in proof.regularizer_slopes[first : first + game.layout.constraints.matrix.shape[0]]
        ],
    }


def _location(game: LinearGame, location: Location | None) -> dict[str, Any] | None:
    if location is None or location.proof is None:
        return None
    proof = location.proof
    if isinstance(proof, Sublevel):
        parts = {"dual": _dual(proof.dual), "excess": proof.excess, "radius": proof.radius, "steps": proof.steps}
        return {"kind": "sublevel", "weights": _weights(game, location.centre)} | parts
    if isinstance(proof, Curvature):
        box = {"radius": proof.radius, "factor": proof.factor, "constraints": proof.constraints}
        return {
            "kind": "box",
            "weights": _weights(game, location.centre),
            "invariant": list(proof.invariant.items()),
        } | box
    return {"kind": "exact", "weights": _weights(game, location.point), "stationary": _stationary(game, proof.proof)}


def _membership(game: LinearGame, verdict: Verdict) -> dict[str, Any]:
    proof = verdict.proof
    if isinstance(proof, Direction):
        return {"kind": "direction", "multipliers": proof.multipliers}
    if isinstance(proof, Stationary):
        return {"kind": "stationary", "stationary": _stationary(game, proof)}
    if isinstance(proof, Interior):
        return {
            "kind": "interior",
            "shares": _responsibilities(proof.q)[game.n_labeled :],
            "moves": [
                [[row - game.n_labeled, option, x] for (row, option), x in sorted(move.items())] for move in proof.moves
            ],
            "constraints": list(proof.constraints.items()),
            "radius": proof.radius,
            "inverse": proof.inverse,
            "penalty": proof.penalty,
            "invariant": list(proof.invariant.items()),
        }
    return {"kind": "theorem"}
