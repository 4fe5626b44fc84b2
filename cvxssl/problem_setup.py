"""From what a user passes to the game: checked data, weights, knowledge, and models in both directions."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import scipy

from cvxssl.certify.bounds import is_empty
from cvxssl.certify.shares import Shares, within_knowledge
from cvxssl.clock import Clock
from cvxssl.errors import InputError, SolverError
from cvxssl.inputs import as_floats, as_matrix, as_weights, column_names, encode_labels
from cvxssl.linear_model import LinearModel
from cvxssl.matrices import is_sparse
from cvxssl.model.game import UNLABELED, Layout, LinearGame
from cvxssl.model.knowledge import Fact, polytope_of
from cvxssl.model.losses import Loss
from cvxssl.model.penalties import Penalty
from cvxssl.model.surrogates import Surrogate, get_surrogate, model_surrogate
from cvxssl.programs.labelings import contradicting_pairs, some_labeling
from cvxssl.tables.columns import Columns

#: Past this size the squares of features, weights or penalties could overflow.
_LARGEST = 1e100


class Stacked(NamedTuple):
    """All rows as finite floats, the labeled ones first. Given as X, they are kept without a copy."""

    rows: Any
    n_labeled: int


@dataclass(frozen=True, eq=False)
class Setup:
    """A game with the names that the user knows its parts by."""

    game: LinearGame
    classes: np.ndarray
    loss: Loss | None
    surrogate: Surrogate
    columns: Columns
    guessed_marker: Any = None

    @classmethod
    def of(cls, X: Any, y: Any, X_unlabeled: Any, *, weights: tuple[Any, Any], **settings: Any) -> "Setup":
        if settings["classes"] is None and getattr(getattr(y, "dtype", None), "ordered", False):
            settings["classes"] = y.dtype.categories  # an ordered pandas Categorical states the order
        classes, labels = encode_labels(y, settings["classes"])
        name = settings["surrogate"]
        surrogate = get_surrogate(("binary" if len(classes) == 2 else "one_vs_rest") if name is None else name)
        if surrogate.is_ordinal and settings["classes"] is None and any(isinstance(k, str) for k in classes.tolist()):
            raise InputError(
                f"Levels that are words need a stated order. List {classes.tolist()} from low to high in classes=[...]."
            )
        loss, penalty = surrogate.loss(settings["loss"]), settings["penalty"]
        if not isinstance(penalty := Penalty() if penalty is None else penalty, Penalty):
            raise InputError(f"penalty must be L1(a), L2(a), their sum or None, not {penalty!r}.")
        if not isinstance(settings["fit_intercept"], bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False, not {settings['fit_intercept']!r}.")
        rows, n_labeled = X if isinstance(X, Stacked) else _stacked(X, X_unlabeled)
        if n_labeled != len(labels):
            raise InputError(f"X has {n_labeled} rows, but y has {len(labels)} labels.")
        n_unlabeled = rows.shape[0] - n_labeled
        weight = np.append(
            as_weights(weights[0], n_labeled, "sample_weight"), as_weights(weights[1], n_unlabeled, "unlabeled_weight")
        )
        if not weight[:n_labeled].any():
            raise InputError(
                "Every labeled row has the weight zero. The supervised fit needs at least one that counts."
            )
        for k, label in enumerate(classes.tolist() if surrogate.needs_every_level else ()):
            if not weight[:n_labeled][labels == k].any():
                raise InputError(
                    f"{surrogate.name} needs a labeled row at every level, and the level {label!r} has none."
                )
        template = surrogate.template(loss, len(classes))
        layout = Layout(template, rows.shape[1], bool(settings["fit_intercept"]) and not template.n_thresholds)
        classes.flags.writeable = False
        game = LinearGame(layout, rows, np.append(labels, np.full(n_unlabeled, UNLABELED)), weight, penalty)
        if max(weight.max(), penalty.l1, penalty.l2, game.largest_feature) > _LARGEST:
            raise InputError(f"Features, weights and penalties must be at most {_LARGEST:g} in size. Rescale them.")
        return cls(game, classes, loss, surrogate, Columns(column_names(X)))

    def setting(self) -> str:
        """The first line of a report."""
        game, columns = self.game, self.columns
        loss = f"{self.loss.name} loss" if self.loss else None
        scaling = "as given" if columns.scale is None else "scaled" if columns.center is None else "standardised"
        parts = [
            loss,
            None if self.surrogate.name == "binary" else f"{self.surrogate.name} surrogate",
            f"penalty {game.penalty}" if game.penalty else "no penalty",
            f"features {scaling}",
        ]
        return f"{', '.join(filter(None, parts))}; {game.n_labeled:,} labeled and {game.n_unlabeled:,} unlabeled rows"

    def labels(self) -> str:
        """The second line of a report."""
        column = self.columns.source.get("label")
        separator = " < " if self.surrogate.is_ordinal else ", "
        where = "" if column is None else f" in the column {column!r}"
        guess = "" if self.guessed_marker is None else f"; {self.guessed_marker!r} was taken to mean no label"
        return f"Classes{where}: {separator.join(map(repr, self.classes.tolist()))}{guess}"

    def settings(self, facts: list[Fact]) -> dict[str, Any]:
        """The keys of a certificate's problem, but for the data and the baseline."""
        game = self.game
        return {
            "n_features": game.layout.n_features,
            "classes": [str(label) for label in self.classes.tolist()],
            "loss": self.loss and self.loss._record(),
            "surrogate": self.surrogate.record(),
            "l1": game.penalty.l1,
            "l2": game.penalty.l2,
            "fit_intercept": game.layout.fit_intercept,
            "knowledge": [fact.record for fact in facts],
        }

    def shaped(self, w: np.ndarray) -> tuple[Any, Any, Any]:
        """coef, intercept and thresholds, in the shapes of a model's."""
        coef, intercept, thresholds = self.game.layout.split(w)
        if len(coef) == 1:
            coef, intercept = coef[0], intercept[0]
        return coef, intercept, thresholds if len(thresholds) else None

    def model(self, w: np.ndarray) -> LinearModel:
        coef, intercept, thresholds = self.shaped(w)
        rule = model_surrogate(self.surrogate)
        return LinearModel(
            coef, intercept, thresholds=thresholds, classes=self.classes, surrogate=rule, _columns=self.columns
        )

    def require_admissible(self, w: np.ndarray, name: str) -> None:
        """Weights that claims are made about must meet the surrogate's constraints exactly."""
        if not self.game.layout.admits(w):
            rule = "scores that sum to exactly zero" if self.game.template.sum_to_zero else "thresholds that never fall"
            raise InputError(f"{name} must have {rule} under the {self.surrogate.name} surrogate.")
        if self.surrogate.needs_every_level and not np.diff(self.game.layout.split(w)[2]).all():
            raise InputError(f"{name} has equal thresholds, so its {self.surrogate.name} loss is infinite.")

    def responsibilities(self, q: Any, tolerance: float = 1e-6) -> np.ndarray:
        """q as a (U, K) array."""
        shape, q = (self.game.n_unlabeled, len(self.classes)), as_floats(q, "q")
        if q.shape == shape[:1] and shape[1] == 2:
            q = np.column_stack([1 - q, q])
        if q.shape != shape:
            raise InputError(f"q must have the shape {shape}{f' or {shape[:1]}' * (shape[1] == 2)}, not {q.shape}.")
        for row in np.flatnonzero((q < -tolerance).any(1) | (np.abs(q.sum(1) - 1) > tolerance))[:1]:
            raise InputError(f"Each row of q must lie in [0, 1] and sum to 1, but row {row} is {q[row]}.")
        return q.clip(0, 1)


def _stacked(X: Any, X_unlabeled: Any) -> Stacked:
    """A checked copy of all rows."""
    labeled = as_matrix(X, "X", copy=False)
    if not labeled.shape[1]:
        raise InputError("X has no feature.")
    names, others = column_names(X), column_names(X_unlabeled)
    if names and others and names != others:
        if sorted(names) != sorted(others):
            raise InputError(f"X and X_unlabeled differ in the columns {sorted(set(names) ^ set(others))}.")
        X_unlabeled = X_unlabeled[list(names)]
    is_absent = X_unlabeled is None or (isinstance(X_unlabeled, list | tuple) and not X_unlabeled)
    unlabeled = labeled[:0] if is_absent else as_matrix(X_unlabeled, "X_unlabeled", copy=False)
    if unlabeled.shape[1] != labeled.shape[1]:
        raise InputError(f"X has {labeled.shape[1]} features, but X_unlabeled has {unlabeled.shape[1]}.")
    if is_sparse(labeled) or is_sparse(unlabeled):
        rows = scipy.sparse.vstack([scipy.sparse.csr_array(labeled), scipy.sparse.csr_array(unlabeled)], format="csr")
        return Stacked(rows, labeled.shape[0])
    return Stacked(np.vstack([labeled, unlabeled]), len(labeled))


def with_knowledge(game: LinearGame, facts: list[Fact]) -> tuple[LinearGame, Shares | None]:
    """The game under these facts, and shares that meet them exactly; or an error that names those in conflict."""
    n_classes = game.template.n_classes
    game = replace(game, knowledge=polytope_of(facts, game.n_unlabeled * n_classes))
    if not len(game.knowledge):
        return game, None
    conflict = contradicting_pairs(facts, game.n_unlabeled, n_classes)
    if not conflict:
        q, multipliers = some_labeling(game.knowledge, n_classes)
        blamed = np.flatnonzero(multipliers)
        if not len(blamed) or not is_empty(game, multipliers):
            with Clock(interruptible=False) as clock:
                shares, outcome = within_knowledge(game, Shares.of_labels(game, q), clock)
            if shares is not None:
                return game, shares
            if outcome.farkas is None:
                raise SolverError(
                    "Neither a labeling that meets the knowledge nor a conflict was found. Loosen or rescale it."
                )
            blamed = np.array([name for name in outcome.farkas if isinstance(name, int)])
        ends = list(accumulate(len(fact.inequalities) for fact in facts))
        conflict = np.unique(np.searchsorted(ends, blamed, side="right")).tolist()
    named = "; ".join(f"knowledge[{j}]: {facts[j].words}" for j in conflict[:12])
    more = f"; and {len(conflict) - 12} more" * (len(conflict) > 12)
    raise InputError(f"No labeling meets the knowledge. These statements are in conflict: {named}{more}.")
