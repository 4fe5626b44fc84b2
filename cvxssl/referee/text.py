"""Names and tables as text."""

from collections.abc import Container, Sequence


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = (), gap: str = "  ") -> list[str]:
    """Lines of text whose columns line up, on the right for those numbered in ``right``."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [str.rjust if k in right else str.ljust for k in range(len(widths))]
    return [gap.join(pad(cell, n) for cell, n, pad in zip(row, widths, sides, strict=True)).rstrip() for row in rows]


def is_name(name: object) -> bool:
    """Whether it is one line of printable text."""
    return isinstance(name, str) and bool(name.strip()) and name.isprintable()
