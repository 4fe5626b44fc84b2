"""The problem and the proofs of a built-in model's certificate, in the format of docs/formats.md."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxssl import checker
from cvxssl.arithmetic.rational import Exact
from cvxssl.errors import InputError
from cvxssl.linear.proofs.exact import Optimum
from cvxssl.linear.proofs.location import Curvature, Location, Sublevel, enclose
from cvxssl.linear.proofs.oracle import Direction, OracleVerdict
from cvxssl.linear.proofs.slopes import Dual
from cvxssl.linear.proofs.stationarity import Stationary
from cvxssl.linear.proofs.sublevel import confine
from cvxssl.linear.proofs.witness import Interior
from cvxssl.model.game import LinearGame
from cvxssl.solving.certificate import dumps
from cvxssl.solving.engine import CertificateProblem
from cvxssl.solving.findings import Document, Fit
from cvxssl.solving.responsibilities import Responsibilities
from cvxssl.utils.clock import Clock
from cvxssl.utils.matrices import Matrix, blocks, dense, is_sparse


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearCertificateProblem(CertificateProblem):
    """The problem that a certificate is about. ``settings`` has its keys other than the data and the baseline."""

    game: LinearGame
    settings: Document

    absent_keys = frozenset({"violation", "anchor"})

    def weights(self, w: np.ndarray | Exact) -> object:
        return _weights(self.game, w)

    def _rest(self) -> Document:
        return self.settings | {"baseline": _weights(self.game, self.supplied)}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.game, self._rest())

    def require_small(self) -> None:
        game = self.game
        cells_per_row = max(game.layout.n_features, game.row_costs.n_terms, game.row_costs.n_options)
        most = min(checker.MAX_ROWS, checker.MAX_CELLS // cells_per_row)
        if game.n_rows > most:
            raise InputError(
                f"With these features and classes a certificate holds at most {most:,} rows, and there are "
                f"{game.n_rows:,}. Leave out the certificate; the answer is proven without one."
            )

    def document(self) -> Document:
        labeled = self.game.supervised
        unlabeled = self.game.unlabeled
        return self._rest() | {
            "labeled": dense(labeled.X),
            "unlabeled": dense(unlabeled.X),
            "labels": labeled.labels,
            "labeled_weight": labeled.weight,
            "unlabeled_weight": unlabeled.weight,
        }


def fingerprint(game: LinearGame, rest: Document) -> str:
    """The hash of a game's rows and of the other keys of a certificate's problem."""
    digest = hashlib.sha256(dumps(rest, sort_keys=True).encode())
    for X in (game.supervised.X, game.unlabeled.X):
        count = X.count_nonzero() if is_sparse(X) else np.count_nonzero(X)
        digest.update(np.array([X.shape[0], count], dtype="<i8").tobytes())
        for span in blocks(X.shape[0]):
            places, _ = _nonzero(X[span])
            digest.update((span.start * X.shape[1] + places).astype("<i8", copy=False).data)
        for span in blocks(X.shape[0]):
            _, entries = _nonzero(X[span])
            digest.update(entries.astype("<f8", copy=False).data)
    digest.update(game.supervised.labels.astype("<i8").tobytes())
    digest.update((game.weight + 0.0).astype("<f8").tobytes())  # Adding 0 turns −0 into 0.
    return digest.hexdigest()


def _nonzero(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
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
    verdict: OracleVerdict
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
            "location": location_document(game, location),
            "exact": exact,
        }

    def of_baseline(self, fit: Fit, locate: bool) -> Document:
        return {
            "lower": _dual(self.dual) if np.isfinite(fit.lower) else None,
            "supervised": _dual(self.supervised) if np.isfinite(fit.supervised_excess) else None,
            "minimisers": location_document(self.game, self._minimisers(fit)) if locate else None,
        }

    def _minimisers(self, fit: Fit) -> Location | None:
        with Clock(interruptible=False) as clock:
            by_penalty = confine(self.game.supervised, fit.baseline, self.supervised, fit.supervised_excess, clock)
        return by_penalty or enclose(self.game, fit.baseline, np.array(self.supervised.constraints, dtype=float))


def membership_proof(game: LinearGame, verdict: OracleVerdict, dual: Dual | None, gain_is_located: bool) -> Document:
    """``dual`` proves the bound on the gain: over the verdict's location if ``gain_is_located``, else over floats."""
    is_decided = verdict.is_member is not None
    return {
        "location": location_document(game, verdict.location) if is_decided or gain_is_located else None,
        "membership": _membership(game, verdict) if is_decided else None,
        "lower": None if dual is None else _dual(dual),
    }


def _weights(game: LinearGame, w: np.ndarray | Exact | None) -> Document | None:
    if w is None:
        return None
    if isinstance(w, Exact):
        w = w.rationals()
    coef, intercept, thresholds = game.layout.split(w)
    return {"coef": coef, "intercept": intercept, "thresholds": thresholds}


def _responsibilities(q: Responsibilities) -> list[object]:
    return [q.exact.get(row, floats) for row, floats in enumerate(q.grid.T.tolist())]


def _dual(dual: Dual) -> Document:
    slopes = dual.slopes.T.tolist()
    for (term, row), slope in dual.repaired.items():
        slopes[row][term] = slope
    return {"shares": _responsibilities(dual.q), "slopes": slopes, "constraints": dual.constraints}


def _stationary(game: LinearGame, proof: Stationary) -> Document:
    n_terms = len(game.regularizer)
    of_constraints = proof.regularizer_slopes[n_terms - len(game.layout.constraints) : n_terms]
    return {
        "shares": _responsibilities(proof.q),
        "kinks": [[row, term, slope] for (row, term), slope in sorted(proof.kinks.items())],
        "constraints": [-slope for slope in of_constraints],
    }


def location_document(game: LinearGame, location: Location | None) -> Document | None:
    if location is None or location.proof is None:
        return None
    proof = location.proof
    if isinstance(proof, Sublevel):
        return {
            "kind": "sublevel",
            "weights": _weights(game, location.centre),
            "dual": _dual(proof.dual),
            "excess": proof.excess,
            "radius": proof.radius,
            "steps": proof.steps,
        }
    if isinstance(proof, Curvature):
        return {
            "kind": "box",
            "weights": _weights(game, location.centre),
            "invariant": list(proof.invariant.items()),
            "radius": proof.radius,
            "factor": proof.factor,
            "constraints": proof.constraints,
        }
    return {"kind": "exact", "weights": _weights(game, location.point), "stationary": _stationary(game, proof.proof)}


def _membership(game: LinearGame, verdict: OracleVerdict) -> Document:
    proof = verdict.proof
    if isinstance(proof, Direction):
        return {"kind": "direction", "multipliers": proof.multipliers}
    if isinstance(proof, Stationary):
        return {"kind": "stationary", "stationary": _stationary(game, proof)}
    if isinstance(proof, Interior):
        return _interior(game, proof)
    return {"kind": "theorem"}


def _interior(game: LinearGame, proof: Interior) -> Document:
    moves = []
    for move in proof.moves:
        moves.append([[row - game.n_labeled, option, x] for (row, option), x in sorted(move.items())])
    return {
        "kind": "interior",
        "shares": _responsibilities(proof.q)[game.n_labeled :],
        "moves": moves,
        "constraints": list(proof.constraints.items()),
        "radius": proof.radius,
        "inverse": proof.inverse,
        "penalty": proof.penalty,
        "invariant": list(proof.invariant.items()),
    }
