"""Which problems a run has: shipped ones by their patterns, and a user's from Python or from folders."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from cvxssl.errors import InputError
from cvxssl.referee.bench.cases import BenchCase, naming
from cvxssl.referee.bench.folders import problem_folders, read_instance
from cvxssl.referee.bench.own import OwnProblem
from cvxssl.referee.bench.suite import RECIPES


def matches(pattern: str) -> set[str]:
    """The shipped problems whose name, loss, kind or trait matches this shell-style pattern."""
    found = set()
    for name, recipe in RECIPES.items():
        words = (name, recipe.loss, recipe.kind, recipe.family.trait)
        if any(fnmatchcase(word, pattern) for word in words):
            found.add(name)
    return found


def ambiguous(text: str) -> InputError:
    return InputError(
        f"{text!r} names both shipped problems and a folder of problems. For the folder, write ./{text}; for the "
        "shipped ones, run from another folder."
    )


def select(problems: object) -> list[BenchCase]:
    """The shipped problems in the suite's order, then the user's in theirs."""
    if problems is None:
        return list(RECIPES.values())
    shipped: set[str] = set()
    own: list[OwnProblem] = []
    for entry in _entries(problems):
        if isinstance(entry, str) and matches(entry):
            if os.path.isdir(entry) and problem_folders(Path(entry)):
                raise ambiguous(entry)
            shipped |= matches(entry)
        else:
            own += _own_problems(entry)
    chosen: list[BenchCase] = [recipe for name, recipe in RECIPES.items() if name in shipped]
    chosen += own
    if not chosen:
        raise InputError("The list of problems is empty. Leave it out to run all.")
    name, times = Counter(case.name for case in chosen).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} problems have the name {name!r}. Give each its own; a folder's is in problem.json.")
    return chosen


def _entries(problems: object) -> Iterable[object]:
    if isinstance(problems, Iterable) and not isinstance(problems, str | Mapping):
        return problems
    return [problems]


def _own_problems(entry: object) -> list[OwnProblem]:
    if isinstance(entry, Mapping):
        return [OwnProblem(name, problem) for name, problem in entry.items()]
    if not isinstance(entry, str | os.PathLike):
        raise InputError(f"No problem matches {entry!r}. Give a Problem a name: problems={{'mine': problem}}.")
    if isinstance(entry, str) and not os.path.exists(entry):
        raise InputError(
            f"No problem matches {entry!r}, and there is no such folder. "
            "'cvxssl bench --list' shows the problems; 'wdbc-*' is a pattern."
        )
    return _from_folder(Path(entry))


def _from_folder(root: Path) -> list[OwnProblem]:
    folders = problem_folders(root)
    if not folders:
        raise InputError(f"There is no problem.json in {root}, nor in a folder directly in it.")
    problems = []
    for folder in folders:
        instance = read_instance(folder)
        with naming(instance.name):
            problem = instance.problem()
        problems.append(OwnProblem(instance.name, problem))
    return problems
