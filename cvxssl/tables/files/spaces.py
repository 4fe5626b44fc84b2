"""Tables whose cells are separated by any number of spaces."""

import re
from collections import Counter

_QUOTED = rb'"(?:[^"]|"")*+"'
_CELL = re.compile(_QUOTED + rb"(?!\S)|\S+")
_NUMBER = re.compile(rb"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_SVMLIGHT = re.compile(rb"\s*\S+\s+(qid|\d+):")
_SAMPLE_LINES, _SAMPLE_BYTES = 20, 2**18


def is_spaced(data: bytes) -> bool:
    """Whether spaces separate the cells, and nothing else does. The last lines tell, since titles stand at the top."""
    lines = [line for line in data[-_SAMPLE_BYTES:].splitlines() if line.strip()][-_SAMPLE_LINES:]
    if not lines or _has_separator(lines[-1]) or re.match(rb"\s*[\[{]", data):  # JSON keeps its spaces
        return False
    if commas := lines[-1].count(b","):  # They pass for decimal commas, unless a header has as many.
        head = data[:_SAMPLE_BYTES].splitlines()[:-1][: 10 * _SAMPLE_LINES]
        if any(line.count(b",") == commas and _has_separator(line) for line in head):
            return False
    plain = [line for line in lines if not _has_separator(line) and not _SVMLIGHT.match(line)]
    widths = Counter(len(_CELL.findall(line)) for line in plain)
    return 2 * len(plain) > len(lines) and widths.most_common(1)[0][0] > 1


def _has_separator(line: bytes) -> bool:
    """Decimal commas do not count if a row has several, nor do tabs if it is spaces that separate the numbers."""
    line = re.sub(rb"(?<![^\s,;])%b" % _QUOTED, b"x", line)
    if b";" in line or b"|" in line:
        return True
    with_commas = [cell for cell in line.split() if b"," in cell]
    if len(with_commas) == 1 or not all(map(_NUMBER.fullmatch, with_commas)):
        return True
    parts = [[bool(_NUMBER.fullmatch(word)) for word in cell.split()] for cell in line.split(b"\t")]
    return len(parts) > 1 and ([True] in parts or not any(sum(part) > 2 for part in parts))


def single_spaced(data: bytes) -> bytes:
    """The same lines with one space between cells, and none around them."""
    lines = [b" ".join(_CELL.findall(line) if b'"' in line else line.split()) for line in data.splitlines()]
    if len(lines) > 1 and _lacks_row_name(lines[0], lines[1]):
        lines[0] = b'"" ' + lines[0]
    return b"\n".join(lines) + b"\n"


def _lacks_row_name(header: bytes, row: bytes) -> bool:
    """R's write.table quotes the names of rows and columns, and puts no cell above the former."""
    names, cells = _CELL.findall(header), _CELL.findall(row)
    return len(cells) == len(names) + 1 > 1 and all(cell.startswith(b'"') for cell in (*names, cells[0]))
