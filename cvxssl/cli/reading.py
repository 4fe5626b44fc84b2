"""From the problem options to a task. The solver loads while other threads parse the data file."""

import gc
from argparse import Namespace
from collections.abc import Collection
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from cvxssl.cli.files.dataset import read_dataset
from cvxssl.cli.files.labels import LabelRule
from cvxssl.errors import InputError
from cvxssl.model.losses import LOSSES
from cvxssl.model.surrogates import SURROGATES

if TYPE_CHECKING:
    from cvxssl.cli.task import Task


def read_task(options: Namespace) -> "Task":
    """Read the data that :func:`cvxssl.cli.options.add_problem_options` names, and state the problem."""
    _check_name(options.loss, LOSSES, "loss")
    _check_name(options.surrogate, SURROGATES, "surrogate")
    surrogate = SURROGATES[options.surrogate or "binary"]
    surrogate.loss(options.loss)
    data = read_dataset(
        options.data,
        LabelRule(options.unlabeled, options.classes, surrogate.is_ordinal),
        label=options.label,
        ignore=options.ignore,
        unlabeled_path=options.unlabeled_file,
        meanwhile=_load_solver,
    )
    return _load_solver().build_task(data, options)


@cache
def _load_solver() -> ModuleType:
    """Modules live as long as the process, so the garbage collector need not search them, now or at exit."""
    gc.disable()
    try:
        return import_module("cvxssl.cli.task")
    finally:
        gc.freeze()
        gc.enable()


def _check_name(name: str | None, names: Collection[str], kind: str) -> None:
    if name is not None and name not in names:
        raise InputError(f"Unknown {kind} {name!r}. Choose from {', '.join(names)}.")
