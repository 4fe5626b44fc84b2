"""Cross-validating the pessimistic and the supervised fit on the labeled rows, and choosing the penalty by it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxssl.api.problem import annotate, data_of
from cvxssl.errors import CvxsslError, InputError, collected_warnings, warn
from cvxssl.learn.checks import elastic_net
from cvxssl.learn.held_out import HeldOut, Measured, measures_of
from cvxssl.learn.preparation import Features
from cvxssl.learn.splitting import LabeledKFold
from cvxssl.learn.task import Task
from cvxssl.solving.results import Solution
from cvxssl.utils.clock import Clock, OutOfTime

ALPHAS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
_DEFAULT_FOLDS = 5


def validated_fit(
    task: Task, n_folds: int | None, choose_alpha: bool, time_limit: float | None = None, **route: Any
) -> tuple[Task, Solution, HeldOut]:
    """The task with the penalty that was taken, its solution, and the cross-validation.

    ``route`` holds the other arguments of ``Problem.solve``. The time limit is for all fits together. The fit on all
    rows comes first or, where it must wait for the penalty, keeps half of the time.
    """
    folds, whole = labeled_folds(task, n_folds), Clock(time_limit)
    if not choose_alpha:
        solution = task.problem.solve(time_limit=time_limit, **route)
        return task, solution, cross_validate(task, folds, [task.objective["alpha"]], whole, route)
    held_out = cross_validate(task, folds, ALPHAS, Clock(time_limit and time_limit / 2), route)
    task = _with_alpha(task, held_out.alpha)
    return task, task.problem.solve(time_limit=_time_left(whole), **route), held_out


def labeled_folds(task: Task, n_folds: int | None) -> list[np.ndarray]:
    """The rows that each fold holds out, counted within the labeled ones.

    The only labeled row of a class is in none, since a fit without it could not learn that class or would not exist.
    """
    labels = task.data.labels
    codes = labels.codes[~labels.unlabeled]
    tested = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if len(set(codes[tested])) < 2:
        raise InputError(
            "The labels are too few to cross-validate: that takes two classes with two labeled rows each. "
            "Label more rows, or leave out --cv and --alpha auto."
        )
    if n_folds is not None and n_folds > len(codes):
        raise InputError(f"--cv {n_folds} asks for more folds than the {len(codes):,} labeled rows.")
    splitter = LabeledKFold(min(n_folds or _DEFAULT_FOLDS, len(tested)), shuffle=True, random_state=0)
    with collected_warnings():  # The labels have been read, with their warnings.
        return [tested[test] for _, test in splitter.split(tested, codes[tested])]


def cross_validate(
    task: Task, folds: Sequence[np.ndarray], alphas: Sequence[float], clock: Clock, route: dict[str, Any]
) -> HeldOut:
    """Fit without each fold in turn, at each penalty, and measure both fits on it.

    A held-out row does not join the unlabeled ones, so the knowledge stays true of them. Only whole folds count.
    """
    labels = task.data.labels
    labeled = np.flatnonzero(~labels.unlabeled)
    unlabeled = np.flatnonzero(labels.unlabeled)
    features = Features.of(task.data.X, task.data.columns)
    scales = task.data.columns.scale is not None
    route = route | {"exact": False, "verbose": False}
    if route.get("method", "auto") == "auto" and route.get("solver") is None and route.get("refine", True):
        route["method"] = "newton"  # the same fit, sooner

    def measured(fold: np.ndarray, alpha: float) -> Measured:
        clock.tick("Cross-validation")
        train = np.delete(labeled, fold)
        test = labeled[fold]
        X, X_test = features.split(np.append(train, unlabeled), test, scales)
        rows = {"X": X[: len(train)], "y": labels.classes[labels.codes[train]], "X_unlabeled": X[len(train) :]}
        problem = task.problem.replace(**rows, penalty=elastic_net(alpha, task.objective["l1_ratio"]))
        solution = problem.solve(time_limit=_time_left(clock), **route)
        clock.check("Cross-validation")  # A fit that was cut short is not the one to be judged.
        models = solution.model, solution.baseline
        return [measures_of(model, problem, X_test, labels.codes[test]) for model in models], solution.improved

    finished, stopped = [], None
    try:
        # The problem on all rows gives the warnings. A fold would repeat them, with counts that the user does not know.
        with clock, collected_warnings():
            for fold in folds:
                finished.append([measured(fold, alpha) for alpha in alphas])
    except OutOfTime:
        stopped = "the time ran out"
    except CvxsslError as error:  # This must not cost the fit on all rows.
        finished, stopped = [], f"the fit without fold {len(finished) + 1} failed: {str(error).rstrip('.')}"
    if stopped:
        warn(f"Cross-validation is incomplete: {stopped}.")
    n_alone = len(labeled) - sum(map(len, folds))
    return HeldOut.of(finished, tuple(alphas), task.objective["alpha"], len(folds), n_alone, stopped)


def _with_alpha(task: Task, alpha: float) -> Task:
    setup = data_of(task.problem)
    with collected_warnings():  # It gave them with the first penalty.
        problem = task.problem.replace(penalty=elastic_net(alpha, task.objective["l1_ratio"]))
    annotate(problem, setup.columns, setup.guessed_marker)
    return replace(task, problem=problem, objective=task.objective | {"alpha": alpha})


def _time_left(clock: Clock) -> float | None:
    return None if clock.remaining == math.inf else max(clock.remaining, 0.0)
