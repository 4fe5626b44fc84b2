"""The problem and the proofs of a built-in model's certificate, in the format of docs/formats.md."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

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
from cvxssl.solving.certificate import dumps
from cvxssl.solving.engine import CertificateProblem
from cvxssl.solving.findings import Document, Fit
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import blocks, dense, is_sparse


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearCertificateProblem(CertificateProblem):
    """The problem that a certificate is about. ``settings`` has its keys other than the data and the baseline."""

    game: LinearGame
    settings: dict[str, Any]

    absent_keys = frozenset({"violation", "anchor"})

    def weights(self, w: np.ndarray | Exact) -> object:
        return _weights(self.game, w)

    def _rest(self) -> dict[str, Any]:
        return self.settings | {"baseline": _weights(self.game, self.supplied)}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.game, self._rest())

    def require_small(self) -> None:
        game = self.game
        most = min(checker.MAX_ROWS, checker.MAX_CELLS // max(game.layout.n_features, *game.row_costs.mix.shape))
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
class LinearFitProof:
    """``multipliers`` prove ``upper``, ``dual`` proves ``lower``, and ``supervised`` the baseline's excess."""

    game: LinearGame
    multipliers: np.ndarray
    dual: Dual
    supervised: Dual
    verdict: Verdict
    exact: Optimum | None
    exact_baseline: Location | None

    def of_model(self) -> Document:
        game = self.game
        location = self.exact_baseline
        membership = None
        if self.verdict.is_member:
            location = location or self.verdict.location
            membership = _membership(game, self.verdict)
        exact = None
        if self.exact is not None:
            exact = {"stationary": _stationary(game, self.exact.proof), "multipliers": self.exact.x[game.layout.size :]}
        return {
            "multipliers": self.multipliers,
            "membership": membership,
            "location": _location(game, location),
            "exact": exact,
        }

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        return {
            "lower": _dual(self.dual) if np.isfinite(fit.lower) else None,
            "supervised": _dual(self.supervised) if np.isfinite(fit.supervised_excess) else None,
            "minimisers": _location(self.game, self._minimisers(fit)) if locate else None,
        }

    def _minimisers(self, fit: Fit) -> Location | None:
        with Clock(interruptible=False) as clock:
            by_penalty = confine(self.game.supervised, fit.baseline, self.supervised, fit.supervised_excess, clock)
        return by_penalty or enclose(self.game, fit.baseline, np.array(self.supervised.constraints, dtype=float))


def membership_proof(game: LinearGame, verdict: Verdict, dual: Dual | None, gain_is_located: bool) -> Document:
    """``dual`` proves the bound on the gain: over the verdict's location if ``gain_is_located``, else over floats."""
    is_decided = verdict.is_member is not None
    return {
        "location": _location(game, verdict.location) if is_decided or gain_is_located else None,
        "membership": _membership(game, verdict) if is_decided else None,
        "lower": None if dual is None else _dual(dual),
    }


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
