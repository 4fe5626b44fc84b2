"""``cvxssl bench --export``: each problem's files, bounds and certificate."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from cvxssl.errors import InputError
from cvxssl.referee.bench.cases import BenchCase
from cvxssl.referee.bench.folders import write_files
from cvxssl.referee.bench.reference import Reference
from cvxssl.solving.certificate import finite

#: What cannot stand in the name of a folder on some system, or would lead out of it; and the mark that escapes it.
_NOT_IN_PATHS = re.compile(r'^\.|[. ]$|[\\/:*?"<>|%]')


def export(cases: Sequence[BenchCase], name: str) -> None:
    """Write a folder for each problem, below a new or empty one of this name."""
    root = Path(name)
    if not name or not _is_new_or_empty(root):
        raise InputError(f"--export needs a new or empty folder, and {name!r} is neither.")
    for case in tqdm(cases, leave=False, disable=None):
        reference = Reference(case)
        facts = reference.facts()
        facts["lower"] = finite(reference.solution.lower)
        folder = root / _NOT_IN_PATHS.sub(_percent_encoded, case.name)
        folder.mkdir(parents=True)
        reference.verify(folder)
        write_files(reference.instance, folder)
        (folder / "bounds.json").write_text(json.dumps(facts, allow_nan=False) + "\n", encoding="ascii")


def _is_new_or_empty(folder: Path) -> bool:
    if not folder.exists():
        return True
    return folder.is_dir() and not any(folder.iterdir())


def _percent_encoded(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"
