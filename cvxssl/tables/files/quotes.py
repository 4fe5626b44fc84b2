"""Quotation marks that are never closed. Arrow closes one at the end of the file, or with the next cell's first."""

import re

from cvxssl.tables.files.layout import Layout
from cvxssl.tables.files.source import Source


def check_quotes(source: Source, layout: Layout) -> None:
    """Refuse a quoted cell below the header that never ends, or that ends within a cell of a later line."""
    if source.data.find(b'"', layout.offset) < 0:
        return
    edge = layout.separator.encode() + b"\r\n"
    quoted = rb'(?<![^%b])"(?:[^"]++|"")*+"' % edge
    on_one_line, inside_a_cell = rb'"(?:[^"\r\n]++|"")*+"', rb'(?<=[^%b])"' % edge
    sound = re.compile(rb'(?:[^"]++|%b|%b|%b *+(?![^%b]))*+' % (inside_a_cell, on_one_line, quoted, edge))
    if (end := sound.match(source.data, layout.offset).end()) < len(source.data):  # type: ignore[union-attr]
        rows = (re.sub(quoted, b"x", source.data[layout.offset : end]) + b'"').splitlines()
        raise source.error(
            "a quotation mark is never closed. Close it, or see whether the file is cut off.",
            f"row {layout.first_row + len(rows) - 1}",
            layout.column(rows[-1].count(edge[:1])),
        )
