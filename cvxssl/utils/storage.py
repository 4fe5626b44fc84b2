"""Writing files so that a failure leaves what was there, and nobody new can read them."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from cvxssl.errors import InputError

PathLike = str | os.PathLike[str]


class _Draft(NamedTuple):
    """A complete temporary file, the file that it will replace, and the user's name for that."""

    file: Path
    target: Path
    name: PathLike


_drafts: ContextVar[list[_Draft]] = ContextVar("drafts")


@contextmanager
def saved_together() -> Iterator[None]:
    """The files that :func:`atomic_text` writes within replace the old ones only once all of them are complete."""
    if _drafts.get(None) is not None:
        yield
        return
    drafts: list[_Draft] = []
    token = _drafts.set(drafts)
    try:
        yield
        for draft in drafts:
            with _naming(draft.name):
                os.replace(draft.file, draft.target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            draft.file.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: PathLike) -> Iterator[TextIO]:
    """Open a UTF-8 file that replaces ``path`` only once it is complete, and has its permissions."""
    with saved_together(), _naming(path):
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            with open(path, "w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        file = target.with_name(f".{os.urandom(16).hex()}.tmp")
        try:
            with open(file, "x", encoding="utf-8", newline="", opener=partial(_create_like, target)) as stream:
                yield stream
        except BaseException:
            with suppress(OSError):
                file.unlink()
            raise
        _drafts.get().append(_Draft(file, target, path))


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error


def _create_like(target: Path, path: str, flags: int) -> int:
    """A new file with the mode, group and owner of ``target``. At no time is it open to more users than that is."""
    try:
        old = target.stat()
    except FileNotFoundError:
        return os.open(path, flags, 0o666)
    mode = old.st_mode & 0o777
    descriptor = os.open(path, flags, mode & stat.S_IRWXU)
    if os.name == "posix":
        with suppress(OSError):  # Only a member may choose the group, and only root the owner.
            os.fchown(descriptor, -1, old.st_gid)
            os.fchown(descriptor, old.st_uid, -1)
        if os.fstat(descriptor).st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG
        with suppress(OSError):  # Some file systems have no modes.
            os.fchmod(descriptor, mode)
    return descriptor
