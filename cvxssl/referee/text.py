"""Names, tables and progress as text."""

from collections.abc import Container, Sequence
from typing import TypeGuard

from tqdm import tqdm


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = (), gap: str = "  ") -> list[str]:
    """Lines of text whose columns line up, on the right for those numbered in ``right``."""
    columns = []
    for k, column in enumerate(zip(*rows, strict=True)):
        width = max(map(len, column))
        pad = str.rjust if k in right else str.ljust
        columns.append([pad(cell, width) for cell in column])
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


def is_name(name: object) -> TypeGuard[str]:
    """Whether it is one line of printable text."""
    return isinstance(name, str) and bool(name.strip()) and name.isprintable()


def prefixed(name: str, text: str) -> str:
    """The text about a data set, after its name if it has one."""
    if name:
        return f"{name}: {text}"
    return text


def progress_bar(total: int, is_shown: bool | None, *, description: str | None = None, unit: str = "it") -> tqdm:
    """On standard error. With None, it shows only where that is a terminal."""
    is_hidden = None if is_shown is None else not is_shown
    return tqdm(total=total, desc=description, unit=unit, leave=False, disable=is_hidden)
