"""From what a user passes to the game: checked data and settings, and back from weights to models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import scipy

from cvxssl.api.linear_model import LinearModel, predicted_positions, with_details
from cvxssl.api.model_file import ModelDetails
from cvxssl.errors import InputError
from cvxssl.expressions.loss import loss_for
from cvxssl.model.game import UNLABELED, LinearGame, WeightLayout
from cvxssl.model.losses import LOSSES, Loss
from cvxssl.model.objective import Objective
from cvxssl.model.penalties import Penalty
from cvxssl.model.responses import log_odds_of
from cvxssl.model.surrogates import SURROGATES, Surrogate, get_surrogate, model_surrogate
from cvxssl.solving.findings import ExactOptimum
from cvxssl.solving.reports import Reporter
from cvxssl.solving.results import ExactModel, ExactSolution
from cvxssl.tables.codes import as_pandas, stated_levels
from cvxssl.tables.columns import Columns
from cvxssl.tables.inputs import TableLike, as_matrix, column_names, encode_labels
from cvxssl.tables.messages import listed
from cvxssl.utils.arguments import as_flag, as_weights
from cvxssl.utils.matrices import Matrix, is_sparse

#: Past this size the squares of features, weights or penalties could overflow.
_LARGEST = 1e100
#: Steps between levels such as 0.1, 0.2 and 0.3 agree to this part, in single precision too.
_SAME_STEP = 1e-5

#: coef, intercept and thresholds, of floats or of Fractions. The intercept of one score is a number.
ShapedWeights = tuple[np.ndarray, Any, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class ProblemData:
    """A game with the names that the user knows its parts by.

    Attributes
    ----------
    guessed_marker : the label that was taken to mean no label, though the user did not say so
    row_numbers : what knowledge calls the unlabeled rows, if not 0, 1, 2, ...
    """

    game: LinearGame
    classes: np.ndarray
    loss: Loss | None
    surrogate: Surrogate
    columns: Columns
    constraints: Callable[..., Any] | None = None
    guessed_marker: object = None
    row_numbers: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        X: TableLike,
        X_unlabeled: TableLike,
        *,
        y: object,
        classes: Iterable[object] | None,
        loss: str | Loss | Callable[..., Any] | None,
        surrogate: object,
        penalty: Penalty,
        constraints: Callable[..., Any] | None,
        fit_intercept: bool,
        sample_weight: object,
        unlabeled_weight: object,
    ) -> "ProblemData":
        """From the arguments of ``Problem``."""
        X = as_pandas(X)
        rows, n_labeled = _stacked(X, as_pandas(X_unlabeled))
        n_unlabeled = rows.shape[0] - n_labeled

        ordered_classes, labels, rule = _classes_and_surrogate(y, classes, surrogate, n_unlabeled > 0)
        margin_loss = loss_for(rule, loss)
        fit_intercept = as_flag(fit_intercept, "fit_intercept")
        if not (constraints is None or callable(constraints)):
            raise InputError(
                "constraints must be a function that gives them, such as lambda coef, intercept: [coef >= 0], "
                f"not {type(constraints).__name__}."
            )
        if n_labeled != len(labels):
            raise InputError(f"X has {n_labeled} rows, but y has {len(labels)} labels.")

        labeled_weight = as_weights(sample_weight, n_labeled, "sample_weight")
        weight = np.append(labeled_weight, as_weights(unlabeled_weight, n_unlabeled, "unlabeled_weight"))
        _require_enough_labels(labels[labeled_weight > 0], ordered_classes, rule)

        row_costs = rule.row_costs(margin_loss, len(ordered_classes))
        layout = WeightLayout(row_costs, rows.shape[1], fit_intercept and not row_costs.n_thresholds)
        game = LinearGame(layout, rows, np.append(labels, np.full(n_unlabeled, UNLABELED)), weight, penalty)
        if max(weight.max(), penalty.l1, penalty.l2, game.largest_feature) > _LARGEST:
            raise InputError(f"Features, weights and penalties must be at most {_LARGEST:g} in size. Rescale them.")
        return cls(game, ordered_classes, margin_loss, rule, Columns(column_names(X)), constraints)

    @property
    def is_built_in(self) -> bool:
        """Whether ``game`` is the whole model. If not, the user's expressions add to it."""
        has_built_in_loss = all(atom.is_built_in for atom in self.game.row_costs.atoms)
        return has_built_in_loss and not self.game.penalty.functions and self.constraints is None

    def tables(self) -> dict[str, TableLike]:
        """The arguments X and X_unlabeled that give these rows, with their columns' names."""
        tables = {"X": self.game.supervised.X, "X_unlabeled": self.game.unlabeled.X}
        if self.columns.names and not is_sparse(self.game.X):
            import pandas as pd

            return {name: pd.DataFrame(X, columns=self.columns.names) for name, X in tables.items()}
        return tables

    def setting(self) -> str:
        """The first line of a report."""
        game = self.game
        parts = []
        if self.loss:
            parts.append(f"{self.loss.name} loss")
        if self.surrogate.name != "binary":
            parts.append(f"{self.surrogate.name} surrogate")
        parts.append(f"penalty {game.penalty}" if game.penalty else "no penalty")
        if self.constraints:
            parts.append("with constraints")
        parts.append(f"features {_scaling_in_words(self.columns)}")
        return f"{', '.join(parts)}; {game.n_labeled:,} labeled and {game.n_unlabeled:,} unlabeled rows"

    def heading(self) -> str:
        """The opening of a report: the setting, the classes, and what was done to the columns."""
        labels = self.game.supervised.labels
        classes = classes_line(self.classes, labels, self.guessed_marker, self.columns, self.surrogate.is_ordinal)
        return "\n".join([self.setting(), classes, *self.columns.notes])

    def reporter(self) -> Reporter:
        game = self.game
        return Reporter(
            self.heading(),
            game.n_rows,
            game.n_unlabeled,
            has_penalty=bool(game.penalty),
            needs_knowledge=game.row_costs.is_balanced,
            is_command=bool(self.columns.source),
        )

    def predictions(self, w: np.ndarray) -> np.ndarray:
        return predicted_positions(self.model(w), self.game.unlabeled.X)

    def exact_solution(self, optimum: ExactOptimum) -> ExactSolution:
        baseline = ExactModel(*self._in_fractions(optimum.baseline))
        return ExactSolution(*self._in_fractions(optimum.model), optimum.value, baseline, optimum.responsibilities)

    def _in_fractions(self, w: np.ndarray) -> ShapedWeights:
        coef, intercept, thresholds = self.shaped(w)
        return coef, intercept + Fraction(0), thresholds  # An intercept that is not fitted is a plain 0.

    def shaped(self, w: np.ndarray) -> ShapedWeights:
        """The parts of a vector, in the shapes of a model's."""
        coef, intercept, thresholds = self.game.layout.split(w)
        if len(thresholds):
            return coef[0], intercept[0], thresholds
        if len(coef) == 1:
            return coef[0], intercept[0], None
        return coef, intercept, None

    def model(self, w: np.ndarray) -> LinearModel:
        coef, intercept, thresholds = self.shaped(w)
        rule = model_surrogate(self.surrogate)
        model = LinearModel(coef, intercept, thresholds=thresholds, classes=self.classes, surrogate=rule)
        details = ModelDetails(self.columns, log_odds_of(self.surrogate, self.loss), self.objective())
        return with_details(model, details)

    def objective(self) -> Objective:
        game = self.game
        loss_name = None
        if self.loss is not None and self.loss.name in LOSSES:
            loss_name = self.loss.name
        has_part = {
            "loss": self.loss is not None and loss_name is None,
            "penalty function": bool(game.penalty.functions),
            "cost matrix": self.surrogate.name not in SURROGATES,
            "constraints": self.constraints is not None,
            "fit_intercept=False": not game.layout.fit_intercept and not game.row_costs.n_thresholds,
            "row weights": bool((game.weight != 1).any()),
        }
        unstated = tuple(part for part in has_part if has_part[part])
        return Objective(loss_name, Penalty(game.penalty.l1, game.penalty.l2), unstated)


def surrogate_for(name: object, n_classes: int) -> Surrogate:
    """The one that is named, or else the default for so many unordered classes."""
    if name is not None:
        return get_surrogate(name)
    if n_classes == 2:
        return SURROGATES["binary"]
    return SURROGATES["one_vs_rest"]


def require_even_levels(surrogate: Surrogate, classes: np.ndarray, argument: str = "classes=") -> None:
    """For classes that the user did not list. Without thresholds, a surrogate puts the levels at 1, 2, ..., K."""
    levels = classes.tolist()
    if not surrogate.is_ordinal or not all(isinstance(level, Real) for level in levels):
        return
    _, n_thresholds = surrogate.shape(len(levels))
    steps = np.array([float(high - low) for low, high in pairwise(levels)])
    if n_thresholds or np.allclose(steps, steps[0], rtol=_SAME_STEP, atol=0):
        return
    raise InputError(
        f"{surrogate.name} takes neighbouring levels to be equally far apart, but the labels are {listed(levels)}. "
        f"List every level in {argument}, also those that no row has. To count each step as 1, list just these."
    )


def classes_line(
    classes: np.ndarray, labels: np.ndarray, guessed_marker: object, columns: Columns, are_ordered: bool = False
) -> str:
    """The second line of a report. ``labels`` has each labeled row's place among the classes."""
    line = "Classes"
    column = columns.source.get("label")
    if column is not None:
        line += f" in the column {column!r}"
    counts = np.bincount(labels, minlength=len(classes))
    parts = [f"{label!r} ({count:,} labeled)" for label, count in zip(classes.tolist(), counts, strict=True)]
    separator = " < " if are_ordered else ", "
    line += f": {separator.join(parts)}"
    if guessed_marker is not None:
        line += f"; {guessed_marker!r} was taken to mean no label"
    return line


def _scaling_in_words(columns: Columns) -> str:
    if columns.scale is None:
        return "as given"
    if columns.center is None:
        return "scaled"
    return "standardised"


def _classes_and_surrogate(
    y: object, stated: Iterable[object] | None, surrogate_name: object, has_unlabeled_rows: bool
) -> tuple[np.ndarray, np.ndarray, Surrogate]:
    """The classes, each label's position among them, and the surrogate."""
    order = stated
    if order is None:
        order = stated_levels(y) or None
    classes, labels = encode_labels(y, order, has_unlabeled_rows)
    classes.flags.writeable = False
    surrogate = surrogate_for(surrogate_name, len(classes))
    has_words = any(isinstance(label, str) for label in classes.tolist())
    if surrogate.is_ordinal and order is None and has_words:
        raise InputError(
            f"Levels that are words need a stated order. List {classes.tolist()} from low to high in classes=[...]."
        )
    if stated is None:
        require_even_levels(surrogate, classes)
    return classes, labels, surrogate


def _require_enough_labels(labels: np.ndarray, classes: np.ndarray, surrogate: Surrogate) -> None:
    """``labels`` are those of the rows whose weight is not zero."""
    if not len(labels):
        raise InputError("Every labeled row has the weight zero. The supervised fit needs at least one that counts.")
    if not surrogate.needs_every_level:
        return
    for k, level in enumerate(classes.tolist()):
        if k not in labels:
            raise InputError(f"{surrogate.name} needs a labeled row at every level, and the level {level!r} has none.")


def _stacked(X: TableLike, X_unlabeled: TableLike) -> tuple[Matrix, int]:
    """A checked copy of all rows, and the number of labeled ones, which come first."""
    labeled = as_matrix(X, "X", copy=False)
    n_labeled, n_features = labeled.shape
    if not n_features:
        raise InputError("X has no feature.")
    is_absent = X_unlabeled is None or (isinstance(X_unlabeled, list | tuple) and not X_unlabeled)
    unlabeled = labeled[:0]
    if not is_absent:
        unlabeled = as_matrix(_in_order_of(X, X_unlabeled), "X_unlabeled", copy=False)
    if unlabeled.shape[1] != n_features:
        raise InputError(f"X has {n_features} features, but X_unlabeled has {unlabeled.shape[1]}.")
    if is_sparse(labeled) or is_sparse(unlabeled):
        parts = [scipy.sparse.csr_array(labeled), scipy.sparse.csr_array(unlabeled)]
        return scipy.sparse.vstack(parts, format="csr"), n_labeled
    return np.vstack([labeled, unlabeled]), n_labeled


def _in_order_of(X: TableLike, X_unlabeled: TableLike) -> TableLike:
    """Two frames are matched by their columns' names."""
    names = column_names(X)
    others = column_names(X_unlabeled)
    if not names or not others or names == others:
        return X_unlabeled
    if sorted(names) != sorted(others):
        raise InputError(f"X and X_unlabeled differ in the columns {sorted(set(names) ^ set(others))}.")
    return X_unlabeled[list(names)]
