"""A solver in any language, which reads the problem's files from its working folder and writes its answer there."""

import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from cvxssl.errors import InputError
from cvxssl.referee.bench.answers import from_numbers
from cvxssl.referee.bench.folders import ANSWER, FILES, require_files_suffice, write_files
from cvxssl.referee.bench.instance import Instance
from cvxssl.referee.bench.process import ProcessGroup
from cvxssl.referee.bench.replies import CRASHED, DECLINED, NO_ANSWER, WRONG_SHAPE, Reply

#: The exit status with which a command declines a problem; by an old convention, it means "skipped".
_DECLINING_STATUS = 77
#: An answer's file may have the larger of these sizes.
_MOST_ANSWER_BYTES = 1_000_000
_BYTES_PER_WEIGHT = 50


class CommandRunner:
    def __init__(self, name: str, arguments: Sequence[str | os.PathLike[str]]) -> None:
        if not arguments or not all(map(_is_word, arguments)):
            raise InputError(f"The command of {name!r} must be a list of words, such as ['Rscript', 'solver.R'].")
        words = [os.fspath(word) for word in arguments]
        program = shutil.which(words[0])
        if program is None:
            raise InputError(
                f"The command of {name!r} starts with {words[0]!r}, which is not a program that can be run."
            )
        self._arguments = [os.path.abspath(program), *map(_for_another_folder, words[1:])]
        self.description = f"command {shlex.join(words)}"

    def require_usable(self, instance: Instance) -> None:
        require_files_suffice(instance)

    def run(self, instance: Instance, limit: float) -> Reply:
        with tempfile.TemporaryDirectory(prefix="cvxssl-", ignore_cleanup_errors=True) as folder:
            write_files(instance, Path(folder))
            start = time.perf_counter()
            try:
                process = ProcessGroup(self._arguments, folder=folder)
            except OSError as error:
                return Reply(failure=CRASHED, message=f"it cannot be started: {error.strerror}")
            with closing(process):
                with process.deadline(limit):
                    status = process.popen.wait()
                    seconds = time.perf_counter() - start
                if status == _DECLINING_STATUS:
                    return Reply(failure=DECLINED)
                if status:
                    return process.failure(limit)
            return _reply_in(Path(folder, ANSWER), instance, seconds)

    def close(self) -> None:
        """Nothing outlives a run."""


def _is_word(word: object) -> bool:
    return isinstance(word, str | os.PathLike) and "\0" not in str(word)


def _for_another_folder(word: str) -> str:
    """In the scratch folder, the relative name of the command's own script would mean nothing."""
    if os.path.isfile(word) and word not in FILES:
        return os.path.abspath(word)
    return word


def _reply_in(path: Path, instance: Instance, seconds: float) -> Reply:
    most_bytes = max(_MOST_ANSWER_BYTES, _BYTES_PER_WEIGHT * len(instance.baseline))
    try:
        if not path.is_file():
            return Reply(failure=NO_ANSWER, message=f"the command wrote no {ANSWER}", seconds=seconds)
        if path.stat().st_size > most_bytes:
            raise ValueError(f"it is larger than {most_bytes / 1e6:g} MB")
        words = path.read_text(encoding="utf-8-sig").replace(",", " ").split()
        weights = from_numbers(np.array([_number(word) for word in words]), instance)
    except (ValueError, OSError) as error:
        return Reply(failure=WRONG_SHAPE, message=f"{ANSWER}: {error}", seconds=seconds)
    return Reply(weights.tolist(), seconds=seconds)


def _number(word: str) -> float:
    if word == "NA":  # R's missing value
        return np.nan
    return float(word)
