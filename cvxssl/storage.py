"""Writing a file so that a failure leaves what was there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from cvxssl.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_text(path: PathLike) -> Iterator[TextIO]:
    """Open a UTF-8 file that replaces ``path`` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(16).hex()}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            with open(path, "w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        with open(draft, "x", encoding="utf-8", newline="") as stream:
            yield stream
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
