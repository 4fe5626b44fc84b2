"""From what a user passes to the game: checked data and settings, and back from weights to models."""

from collections.abc import Callable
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
from cvxssl.tables.inputs import as_matrix, column_names, encode_labels
from cvxssl.tables.messages import listed
from cvxssl.utils.arguments import as_flag, as_weights
from cvxssl.utils.matrices import Matrix, is_sparse

#: Past this size the squares of features, weights or penalties could overflow.
_LARGEST = 1e100
#: Steps between levels such as 0.1, 0.2 and 0.3 agree to this part, in single precision too.
_SAME_STEP = 1e-5


@dataclass(frozen=True, eq=False)
class ProblemData:
    """A game with the names that the user knows its parts by."""

    game: LinearGame
    classes: np.ndarray
    loss: Loss | None
    surrogate: Surrogate
    columns: Columns
    constraints: Callable[..., Any] | None = None
    guessed_marker: Any = None

    @classmethod
    def of(cls, X: Any, X_unlabeled: Any, y: Any, **settings: Any) -> "ProblemData":
        """From the arguments of ``Problem``."""
        has_stated_classes = settings["classes"] is not None
        X = as_pandas(X)
        X_unlabeled = as_pandas(X_unlabeled)
        rows, n_labeled = _stacked(X, X_unlabeled)
        if not has_stated_classes:
            settings["classes"] = stated_levels(y) or None
        classes, labels = encode_labels(y, settings["classes"], rows.shape[0] > n_labeled)
        name = settings["surrogate"]
        surrogate = get_surrogate(("binary" if len(classes) == 2 else "one_vs_rest") if name is None else name)
        if surrogate.is_ordinal and settings["classes"] is None and any(isinstance(k, str) for k in classes.tolist()):
            raise InputError(
                f"Levels that are words need a stated order. List {classes.tolist()} from low to high in classes=[...]."
            )
        if not has_stated_classes:
            require_even_levels(surrogate, classes)
        loss, penalty = loss_for(surrogate, settings["loss"]), Penalty.of(settings["penalty"])
        fit_intercept, constraints = as_flag(settings["fit_intercept"], "fit_intercept"), settings["constraints"]
        if not (constraints is None or callable(constraints)):
            raise InputError(
                "constraints must be a function that gives them, such as lambda coef, intercept: [coef >= 0], "
                f"not {type(constraints).__name__}."
            )
        if n_labeled != len(labels):
            raise InputError(f"X has {n_labeled} rows, but y has {len(labels)} labels.")
        n_unlabeled = rows.shape[0] - n_labeled
        weight = np.append(
            as_weights(settings["sample_weight"], n_labeled, "sample_weight"),
            as_weights(settings["unlabeled_weight"], n_unlabeled, "unlabeled_weight"),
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
        row_costs = surrogate.row_costs(loss, len(classes))
        layout = WeightLayout(row_costs, rows.shape[1], fit_intercept and not row_costs.n_thresholds)
        classes.flags.writeable = False
        game = LinearGame(layout, rows, np.append(labels, np.full(n_unlabeled, UNLABELED)), weight, penalty)
        if max(weight.max(), penalty.l1, penalty.l2, game.largest_feature) > _LARGEST:
            raise InputError(f"Features, weights and penalties must be at most {_LARGEST:g} in size. Rescale them.")
        return cls(game, classes, loss, surrogate, Columns(column_names(X)), constraints)

    @property
    def is_built_in(self) -> bool:
        """Whether ``game`` is the whole model. If not, the user's expressions add to it."""
        losses = all(atom.is_built_in for atom in self.game.row_costs.atoms)
        return losses and not self.game.penalty.functions and self.constraints is None

    def tables(self) -> dict[str, Any]:
        """The arguments X and X_unlabeled that give these rows, with their columns' names."""
        tables = {"X": self.game.supervised.X, "X_unlabeled": self.game.unlabeled.X}
        if self.columns.names and not is_sparse(self.game.X):
            import pandas as pd

            return {name: pd.DataFrame(X, columns=self.columns.names) for name, X in tables.items()}
        return tables

    def setting(self) -> str:
        """The first line of a report."""
        game, columns = self.game, self.columns
        loss = f"{self.loss.name} loss" if self.loss else None
        scaling = "as given" if columns.scale is None else "scaled" if columns.center is None else "standardised"
        parts = [
            loss,
            None if self.surrogate.name == "binary" else f"{self.surrogate.name} surrogate",
            f"penalty {game.penalty}" if game.penalty else "no penalty",
            "with constraints" if self.constraints else None,
            f"features {scaling}",
        ]
        return f"{', '.join(filter(None, parts))}; {game.n_labeled:,} labeled and {game.n_unlabeled:,} unlabeled rows"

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
        model = self.model(w)
        return predicted_positions(model, self.game.unlabeled.X)

    def exact_solution(self, optimum: ExactOptimum) -> ExactSolution:
        def parts(w: np.ndarray) -> tuple[Any, Any, Any]:
            coef, intercept, thresholds = self.shaped(w)
            return coef, intercept + Fraction(0), thresholds

        baseline = ExactModel(*parts(optimum.baseline))
        return ExactSolution(*parts(optimum.model), optimum.value, baseline, optimum.responsibilities)

    def shaped(self, w: np.ndarray) -> tuple[Any, Any, Any]:
        """coef, intercept and thresholds, in the shapes of a model's."""
        coef, intercept, thresholds = self.game.layout.split(w)
        if len(coef) == 1:
            coef, intercept = coef[0], intercept[0]
        return coef, intercept, thresholds if len(thresholds) else None

    def model(self, w: np.ndarray) -> LinearModel:
        coef, intercept, thresholds = self.shaped(w)
        rule = model_surrogate(self.surrogate)
        model = LinearModel(coef, intercept, thresholds=thresholds, classes=self.classes, surrogate=rule)
        details = ModelDetails(self.columns, log_odds_of(self.surrogate, self.loss), self.objective())
        return with_details(model, details)

    def objective(self) -> Objective:
        game = self.game
        is_named = self.loss is not None and self.loss.name in LOSSES
        has_part = {
            "loss": self.loss is not None and not is_named,
            "penalty function": bool(game.penalty.functions),
            "cost matrix": self.surrogate.name not in SURROGATES,
            "constraints": self.constraints is not None,
            "fit_intercept=False": not game.layout.fit_intercept and not game.row_costs.n_thresholds,
            "row weights": bool((game.weight != 1).any()),
        }
        return Objective(
            self.loss.name if self.loss and is_named else None,
            Penalty(game.penalty.l1, game.penalty.l2),
            tuple(part for part in has_part if has_part[part]),
        )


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
    column = columns.source.get("label")
    where = "" if column is None else f" in the column {column!r}"
    guess = "" if guessed_marker is None else f"; {guessed_marker!r} was taken to mean no label"
    counts = np.bincount(labels, minlength=len(classes))
    parts = [f"{label!r} ({count:,} labeled)" for label, count in zip(classes.tolist(), counts, strict=True)]
    separator = " < " if are_ordered else ", "
    return f"Classes{where}: {separator.join(parts)}{guess}"


def _stacked(X: Any, X_unlabeled: Any) -> tuple[Matrix, int]:
    """A checked copy of all rows, and the number of labeled ones, which come first."""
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
        return rows, labeled.shape[0]
    return np.vstack([labeled, unlabeled]), len(labeled)
