"""Cross-validating the pessimistic and the supervised fit on the labeled rows, and choosing the penalty by it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxssl.api.problem import annotate, data_of
from cvxssl.errors import CvxsslError, InputError, collected_warnings, warn
from cvxssl.learn.checks import elastic_net
from cvxssl.learn.held_out import FoldResult, HeldOut, joined_measures, measures_of
from cvxssl.learn.preparation import Features
from cvxssl.learn.splitting import LabeledKFold
from cvxssl.learn.task import Task
from cvxssl.solving.results import Solution
from cvxssl.utils.clock import Clock, OutOfTime

ALPHAS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
_DEFAULT_FOLDS = 5

#: Keyword arguments of ``Problem.solve``, other than the time limit.
SolveOptions = dict[str, Any]


def validated_fit(
    task: Task, n_folds: int | None, choose_alpha: bool, time_limit: float | None = None, **options: Any
) -> tuple[Task, Solution, HeldOut]:
    """The task with the penalty that was taken, its solution, and the cross-validation.

    ``options`` go to ``Problem.solve``. The time limit is for all fits together. The fit on all rows comes first or,
    where it must wait for the penalty, keeps half of the time.
    """
    folds = labeled_folds(task, n_folds)
    clock = Clock(time_limit)
    if not choose_alpha:
        solution = task.problem.solve(time_limit=time_limit, **options)
        held_out = cross_validate(task, folds, [task.objective["alpha"]], clock, options)
        return task, solution, held_out
    half_of_the_time = None if time_limit is None else time_limit / 2
    held_out = cross_validate(task, folds, ALPHAS, Clock(half_of_the_time), options)
    task = _with_alpha(task, held_out.alpha)
    solution = task.problem.solve(time_limit=_time_left(clock), **options)
    return task, solution, held_out


def labeled_folds(task: Task, n_folds: int | None) -> list[np.ndarray]:
    """The rows that each fold holds out, counted within the labeled ones.

    The only labeled row of a class is in none, since a fit without it could not learn that class or would not exist.
    """
    labels = task.data.labels
    codes = labels.codes[~labels.unlabeled]
    class_sizes = np.bincount(codes)
    if np.count_nonzero(class_sizes > 1) < 2:
        raise InputError(
            "The labels are too few to cross-validate: that takes two classes with two labeled rows each. "
            "Label more rows, or leave out --cv and --alpha auto."
        )
    if n_folds is not None and n_folds > len(codes):
        raise InputError(f"--cv {n_folds} asks for more folds than the {len(codes):,} labeled rows.")
    tested = np.flatnonzero(class_sizes[codes] > 1)
    splitter = LabeledKFold(min(n_folds or _DEFAULT_FOLDS, len(tested)), shuffle=True, random_state=0)
    with collected_warnings():  # The labels have been read, with their warnings.
        return [tested[test] for _, test in splitter.split(tested, codes[tested])]


def cross_validate(
    task: Task, folds: Sequence[np.ndarray], alphas: Sequence[float], clock: Clock, options: SolveOptions
) -> HeldOut:
    """Fit without each fold in turn, at each penalty, and measure both fits on it. Only whole folds count."""
    features = Features.of(task.data.X, task.data.columns)
    options = _for_folds(options)
    finished = []
    stopped = None
    try:
        # The problem on all rows gives the warnings. A fold would repeat them, with counts that the user does not know.
        with clock, collected_warnings():
            for fold in folds:
                finished.append([_fit_without(fold, task, features, alpha, clock, options) for alpha in alphas])
    except OutOfTime:
        stopped = "the time ran out"
    except CvxsslError as error:  # This must not cost the fit on all rows.
        stopped = f"the fit without fold {len(finished) + 1} failed: {str(error).rstrip('.')}"
        finished = []
    if stopped:
        warn(f"Cross-validation is incomplete: {stopped}.")

    improved = []
    for results in finished:
        improved.append([result.improved for result in results])
    n_labeled = int(np.count_nonzero(~task.data.labels.unlabeled))
    return HeldOut(
        measures=joined_measures(finished),
        improved=np.array(improved),
        alphas=tuple(alphas),
        default_alpha=task.objective["alpha"],
        n_folds=len(folds),
        n_alone=n_labeled - sum(map(len, folds)),
        stopped=stopped,
    )


def _for_folds(options: SolveOptions) -> SolveOptions:
    options = options | {"exact": False, "verbose": False}
    is_default_route = options.get("method", "auto") == "auto" and options.get("solver") is None
    if is_default_route and options.get("refine", True):
        options["method"] = "newton"  # the same fit, sooner
    return options


def _fit_without(
    fold: np.ndarray, task: Task, features: Features, alpha: float, clock: Clock, options: SolveOptions
) -> FoldResult:
    """A held-out row does not join the unlabeled ones, so the knowledge stays true of them."""
    clock.tick("Cross-validation")
    labels = task.data.labels
    labeled = np.flatnonzero(~labels.unlabeled)
    unlabeled = np.flatnonzero(labels.unlabeled)
    train = np.delete(labeled, fold)
    test = labeled[fold]
    is_scaled = task.data.columns.scale is not None
    X, X_test = features.split(np.append(train, unlabeled), test, is_scaled)
    problem = task.problem.replace(
        X=X[: len(train)],
        y=labels.classes[labels.codes[train]],
        X_unlabeled=X[len(train) :],
        penalty=elastic_net(alpha, task.objective["l1_ratio"]),
    )
    solution = problem.solve(time_limit=_time_left(clock), **options)
    clock.check("Cross-validation")  # A fit that was cut short is not the one to be judged.
    truth = labels.codes[test]
    measures = [measures_of(model, problem, X_test, truth) for model in (solution.model, solution.baseline)]
    return FoldResult(measures, solution.improved)


def _with_alpha(task: Task, alpha: float) -> Task:
    data = data_of(task.problem)
    with collected_warnings():  # It gave them with the first penalty.
        problem = task.problem.replace(penalty=elastic_net(alpha, task.objective["l1_ratio"]))
    annotate(problem, data.columns, data.guessed_marker)
    return replace(task, problem=problem, objective=task.objective | {"alpha": alpha})


def _time_left(clock: Clock) -> float | None:
    if clock.remaining == math.inf:
        return None
    return max(clock.remaining, 0.0)
