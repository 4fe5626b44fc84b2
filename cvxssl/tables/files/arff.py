"""Weka's ARFF, and KEEL's dialect of it, as CSV text with each row under the number of its line.

liac-arff reads the rows. It knows neither dates nor KEEL's additions, so it gets a header without them.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import arff

from cvxssl.errors import InputError, warn
from cvxssl.tables.files.packing import check_cells
from cvxssl.tables.files.source import Source
from cvxssl.tables.terms import listed, shown

KEEL_MARKER = "unlabeled"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]"""
_VALUE = rf"""\s*+(?:{_QUOTED}|[^\s,'"{{}}]++)\s*+"""
_ATTRIBUTE = re.compile(
    rf"""(?P<name>{_QUOTED}|[^\s{{]++) \s*+
    (?: \{{ (?P<values>{_VALUE}(?:,{_VALUE})*+) \}}
      | (?P<number>numeric|real|integer) \s* (?P<range>[\[(].*[\])])?
      | string | date\b.*
    ) \s* (?:%.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_CAUSES = {
    arff.BadDataFormat: "does not have one value for each @attribute. Write ? for a missing one",
    arff.BadNominalValue: "has a value that its @attribute does not list",
    arff.BadNumericalValue: "has text where its @attribute declares a number",
}


@dataclass
class _Header:
    names: list[str] = field(default_factory=list)
    #: As liac-arff takes them.
    types: list[str] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    is_keel: bool = False
    n_lines: int = 0


def from_arff(file: Source) -> Source:
    lines = [line.strip() for line in file.lines()]
    header = _header(file, lines)
    body = {n: line for n, line in enumerate(lines[header.n_lines :], header.n_lines + 1) if line and line[0] != "%"}
    if not body:
        raise file.error("there is no row below @data.")
    if any(line[0] == "{" for line in body.values()):
        check_cells(file.name, len(body) * len(header.names), "Save it in the svmlight format, which stays sparse.")
    columns, label = _columns(file, header)
    if label is not None and header.types[label].startswith("{"):  # KEEL's files do not all list the marker.
        header.types[label] = f"{header.types[label][:-1]},{KEEL_MARKER}}}"

    text, marker, previous = io.StringIO(), None, header.n_lines
    writer = csv.writer(text)
    writer.writerow(header.names[k] for k in columns)
    for number, row in _rows(file, header, body):
        text.write("\r\n" * (number - previous - 1))
        writer.writerow(["?" if row[k] is None else row[k] for k in columns])
        previous = number
        if label is not None and row[label] == KEEL_MARKER:
            marker = KEEL_MARKER
    return Source(
        file.name,
        text.getvalue().encode(),
        label=header.names[label] if label is not None and (header.inputs or header.outputs) else None,
        marker=marker,
        categorical=frozenset(position for position, k in enumerate(columns) if header.types[k].startswith("{")),
        separator=",",
        first_row=header.n_lines + 1,
    )


def _header(file: Source, lines: list[str]) -> _Header:
    header = _Header(is_keel=bool(re.search(r"\.dat(\.\w+)?$", file.name, re.IGNORECASE)))
    for number, line in enumerate(lines, 1):
        keyword, rest = [*line.split(None, 1), "", ""][:2]
        keyword = keyword.lower()
        if keyword == "@data" and header.names and rest[:1] in ("", "%"):
            header.n_lines = number
            return header
        if keyword == "@attribute":
            if not (match := _ATTRIBUTE.fullmatch(rest)):
                raise file.error(
                    f"{shown(rest)} is not a name and a type. The types that are read are numeric, real, integer, "
                    "string, date and {a,b,...}; put a name or a value with spaces in quotation marks.",
                    f"line {number}",
                )
            header.names.append(_unquoted(match["name"]))
            plain = "real" if match["number"] else "string"  # liac-arff would cut the decimals off an "integer".
            header.types.append(f"{{{match['values']}}}" if match["values"] else plain)
            header.is_keel |= (match["range"] or "").startswith("[")
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            names = [_unquoted(name) for name in re.findall(rf"{_QUOTED}|[^\s,]+", rest)]
            if unknown := [name for name in names if name not in header.names]:
                raise file.error(f"no @attribute is named {listed(unknown)}.", f"line {number}")
            (header.inputs if keyword.startswith("@in") else header.outputs).extend(map(header.names.index, names))
            header.is_keel = True
        elif line and keyword != "@relation" and line[0] != "%":
            raise file.error(f"{shown(line)} is neither an @attribute nor the @data below them.", f"line {number}")
    raise file.error("there is no @data line. Is the file cut off?")


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if re.fullmatch(_QUOTED, name) else name


def _columns(file: Source, header: _Header) -> tuple[list[int], int | None]:
    """The attributes that are in use and, for KEEL, the label among them."""
    columns = list(range(len(header.names)))
    if not header.is_keel:
        return columns, None
    outputs = header.outputs or [k for k in columns if k not in header.inputs][-1:] or columns[-1:]
    if len(outputs) > 1:
        raise file.error(f"@outputs names {listed([header.names[k] for k in outputs])}. Keep one, as the label.")
    used = {*(header.inputs or columns), *outputs}
    if unused := [header.names[k] for k in columns if k not in used]:
        warn(f"{file.name}: neither @inputs nor @outputs names {listed(unused)}, so these are left out.")
    return sorted(used), outputs[0]


def _rows(file: Source, header: _Header, body: dict[int, str]) -> Iterator[tuple[int, list[Any]]]:
    """Each row with the number of its line. None is a missing value."""
    declarations = [f"@attribute a{k} {kind}" for k, kind in enumerate(header.types)]
    lines = [line.replace("<null>", "?") for line in body.values()] if header.is_keel else body.values()
    rows = arff.load(["@relation data", *declarations, "@data", *lines], return_type=arff.DENSE_GEN)["data"]
    for number, line in body.items():
        try:
            yield number, next(rows)
        except (arff.ArffException, ValueError, csv.Error) as error:
            raise _bad_row(file, number, line, error) from None


def _bad_row(file: Source, number: int, line: str, error: Exception) -> InputError:
    cause = _CAUSES.get(type(error), "is not a row of values between commas. Put one with spaces in quotation marks")
    if re.search(r",\s*\{[\d.\s]+\}$", line):
        cause = "ends in a weight, and rows cannot be weighted here. Remove the weights"
    return file.error(f"{shown(line)} {cause}.", f"line {number}")
