"""From the problem options and a data set to a :class:`cvxssl.Problem`."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxssl.cli.files.dataset import Dataset
from cvxssl.cli.files.labels import Label, find_class
from cvxssl.cli.files.source import listed
from cvxssl.cli.scaling import labeled_first, standardize
from cvxssl.errors import InputError
from cvxssl.linear_model import LinearModel
from cvxssl.model.knowledge import ClassShare
from cvxssl.model.penalties import L1, L2
from cvxssl.model.surrogates import SURROGATES
from cvxssl.problem import Problem
from cvxssl.problem_setup import Stacked
from cvxssl.tables.columns import Columns
from cvxssl.tables.entries import label_array


@dataclass(frozen=True)
class Task:
    """A problem, and what its :class:`Dataset` said of the rows. ``columns`` holds the scaling."""

    problem: Problem
    positions: np.ndarray
    classes: list[Label]
    columns: Columns
    settings: dict[str, Any]

    def scores(self, model: LinearModel) -> np.ndarray:
        """The scores of all rows, in the files' order."""
        stacked = model._scores(self.problem._game.X)
        scores = np.empty_like(stacked)
        scores[np.argsort(self.positions < 0, kind="stable")] = stacked
        return scores

    def summary(self) -> dict[str, Any]:
        """The keys that every command's JSON object starts with."""
        columns, n_labeled = self.columns, int((self.positions >= 0).sum())
        return {
            "n_labeled": n_labeled,
            "n_unlabeled": len(self.positions) - n_labeled,
            "classes": self.classes,
            **self.settings,
            "label_column": columns.source.get("label"),
            "columns": columns.names,
            "center": columns.center,
            "scale": columns.scale,
        }


def build_task(data: Dataset, options: Namespace) -> Task:
    """The problem on these rows, which need not come from a file. It takes ``data.X`` over, and changes it."""
    surrogate = SURROGATES[options.surrogate or ("binary" if len(data.classes) == 2 else "one_vs_rest")]
    loss = surrogate.loss(options.loss)
    knowledge = [ClassShare(_class(label, data, "--share"), low, high) for label, low, high in options.share]
    knowledge += [ClassShare.from_prevalence(_class(label, data, "--prevalence"), p) for label, p in options.prevalence]
    X, columns = (data.X, data.columns) if options.no_standardize else standardize(data.X, data.columns)
    is_labeled = data.positions >= 0
    labels = label_array(data.classes)[data.positions[is_labeled]]
    problem = Problem(
        Stacked(labeled_first(X, is_labeled), len(labels)),
        labels,
        loss=options.loss,
        penalty=L1(options.alpha * options.l1_ratio) + L2(options.alpha * (1 - options.l1_ratio)),
        classes=data.classes,
        surrogate=surrogate.name,
        knowledge=knowledge,
    )
    problem._annotate(columns, guessed_marker=data.guessed_marker)
    if getattr(options, "certificate", None) is not None:
        problem._require_certifiable()
    settings = {
        "loss": loss and loss.name,
        "surrogate": surrogate.name,
        "alpha": options.alpha,
        "l1_ratio": options.l1_ratio,
    }
    return Task(problem, data.positions, data.classes, columns, settings)


def _class(text: str, data: Dataset, flag: str) -> Label:
    if (label := find_class(text, data.classes)) is None:
        raise InputError(f"{flag} names {text!r}, which is not among the classes {listed(data.classes)}.")
    return label
