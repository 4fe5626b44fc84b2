"""Which problems a run has: shipped ones by their patterns, and a user's from Python or from folders."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cvxssl.errors import InputError
from cvxssl.referee.bench.folders import problem_folders, read_instance
from cvxssl.referee.bench.own import Own, naming
from cvxssl.referee.bench.suite import RECIPES, Recipe


def matches(pattern: str) -> set[str]:
    """The shipped problems whose name, loss, kind or trait matches this shell-style pattern."""
    return {
        name
        for name, recipe in RECIPES.items()
        if any(fnmatchcase(word, pattern) for word in (name, recipe.loss, recipe.kind, recipe.family.trait))
    }


def ambiguous(text: str) -> InputError:
    return InputError(
        f"{text!r} names both shipped problems and a folder of problems. For the folder, write ./{text}; for the "
        "shipped ones, run from another folder."
    )


def select(problems: Any) -> list[Recipe | Own]:
    """The shipped problems in the suite's order, then the user's in theirs."""
    if problems is None:
        return list(RECIPES.values())
    shipped, own = set(), list[Own]()
    for entry in problems if isinstance(problems, Iterable) and not isinstance(problems, str | Mapping) else [problems]:
        if isinstance(entry, Mapping):
            own += [Own(name, problem) for name, problem in entry.items()]
        elif isinstance(entry, str) and (names := matches(entry)):
            shipped |= names
            if os.path.isdir(entry) and problem_folders(Path(entry)):
                raise ambiguous(entry)
        elif isinstance(entry, os.PathLike) or (isinstance(entry, str) and os.path.exists(entry)):
            own += _from_folder(Path(entry))
        elif isinstance(entry, str):
            raise InputError(
                f"No problem matches {entry!r}, and there is no such folder. "
                "'cvxssl bench --list' shows the problems; 'wdbc-*' is a pattern."
            )
        else:
            raise InputError(f"No problem matches {entry!r}. Give a Problem a name: problems={{'mine': problem}}.")
    chosen: list[Recipe | Own] = [*(recipe for name, recipe in RECIPES.items() if name in shipped), *own]
    if not chosen:
        raise InputError("The list of problems is empty. Leave it out to run all.")
    name, times = Counter(case.name for case in chosen).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} problems have the name {name!r}. Give each its own; a folder's is in problem.json.")
    return chosen


def _from_folder(root: Path) -> list[Own]:
    if not (folders := problem_folders(root)):
        raise InputError(f"There is no problem.json in {root}, nor in a folder directly in it.")
    problems = []
    for instance in map(read_instance, folders):
        with naming(instance.name):
            problem = instance.problem()
        problems.append(Own(instance.name, problem))
    return problems
