"""Weka's ARFF, and KEEL's dialect of it. As in Weka, commas and white space alike separate values."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cvxssl.errors import warn
from cvxssl.tables.files.table import Field, Origin, Table
from cvxssl.tables.messages import listed, shown

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]+""")
_TYPE = re.compile(r"(numeric|real|integer)\b|string$|date$|\{$", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class _Attribute:
    """``kind`` is "number", "string", "date" or "{", which is nominal and has ``values``."""

    name: str
    kind: str
    values: dict[str, None]
    is_keel_label: bool = False
    cells: list[str | float | None] = field(default_factory=list)

    def append(self, token: str | None) -> None:
        """None is a value that a sparse row omits."""
        if token == "?" or (token == "unlabeled" and self.is_keel_label):
            self.cells.append(None)
            return
        text = next(iter(self.values), "0") if token is None else _unquoted(token)
        if self.kind == "{" and text not in self.values:
            raise ValueError(f"@attribute {self.name} does not list {shown(text)}")
        self.cells.append(float(text) if self.kind == "number" else text)

    def as_field(self) -> Field:
        cells = pa.chunked_array([self.cells], pa.float64() if self.kind == "number" else pa.string())
        return Field(self.name.strip(), cells, self.kind == "{", self.kind == "date", list(self.values))


def is_arff(data: bytes) -> bool:
    return re.match(rb"(?i)(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\s", data) is not None


def read_arff(origin: Origin, data: bytes) -> Table:
    lines = {number: line.decode() for number, line in enumerate(data.splitlines(), 1)}
    lines = {number: line for number, line in lines.items() if line.strip()[:1] not in ("", "%")}
    attributes, inputs, outputs, start = _header(origin, lines)
    body = {number: line for number, line in lines.items() if number > start}
    if not body:
        raise origin.error("there is no row below @data.")
    if any(line.lstrip().startswith("{") for line in body.values()):
        origin.check_size(n_cells=len(body) * len(attributes))
    names = [attribute.name for attribute in attributes]
    outputs = outputs or [name for name in names if name not in inputs][-1:] or names[-1:]
    if len(outputs) > 1:
        raise origin.error(f"@outputs names {listed(outputs)}. Keep one, as the label.")
    header = "\n".join(line for number, line in lines.items() if number < start)
    has_roles = re.search(r"(?im)^\s*@(in|out)put", header)
    is_keel = has_roles or re.search(r"(?i)\b(real|integer)\s*\[", header) or re.search(r"(?i)\.dat\b", origin.name)
    attributes[names.index(outputs[0])].is_keel_label = bool(is_keel)
    for number, line in body.items():
        try:
            _append_row(attributes, _tokens(line.replace("<null>", "?") if is_keel else line))
        except ValueError as error:
            raise origin.error(f"{shown(line)} is not a valid row: {error}.", f"line {number}") from None
    unused = [name for name in names if inputs and name not in inputs + outputs]
    if unused:
        warn(f"{origin.name}: neither @inputs nor @outputs names {listed(unused)}, so these are left out.")
    fields = [attribute.as_field() for attribute in attributes if attribute.name not in unused]
    return Table(origin, fields, np.array(list(body)), label=outputs[0] if has_roles else None)


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if len(token) < 2 or token[-1] != token[0]:
        raise ValueError("a quotation mark is never closed")
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _header(origin: Origin, lines: dict[int, str]) -> tuple[list[_Attribute], list[str], list[str], int]:
    """The attributes, the names of KEEL's inputs and outputs, and the number of the line with @data."""
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {"@input": [], "@output": []}
    for number, line in lines.items():
        keyword, *tokens = _tokens(line) or [""]
        keyword = keyword.lower().removesuffix("s")
        try:
            if keyword == "@data" and attributes and not tokens:
                return attributes, roles["@input"], roles["@output"], number
            if keyword == "@attribute":
                attributes.append(_attribute(tokens))
            elif keyword in roles:
                roles[keyword] += map(_unquoted, tokens)
                if not set(roles[keyword]) <= {attribute.name for attribute in attributes}:
                    raise ValueError("it names what is no @attribute")
            elif keyword != "@relation":
                raise ValueError("it is neither an @attribute nor the @data below them")
        except ValueError as error:
            raise origin.error(f"{shown(line)} cannot be read: {error}.", f"line {number}") from None
    raise origin.error("there is no @data line. Is the file cut off?")


def _attribute(tokens: list[str]) -> _Attribute:
    kind = _TYPE.match("".join(tokens[1:2]))
    if kind is None or (kind[0] == "{" and tokens[-1] != "}"):
        raise ValueError("it needs a name, quoted if it has spaces, and numeric, real, integer, string, date or {a,b}")
    values = dict.fromkeys(map(_unquoted, tokens[2:-1])) if kind[0] == "{" else {}
    return _Attribute(_unquoted(tokens[0]), "number" if kind[1] else kind[0].lower(), values)


def _append_row(attributes: list[_Attribute], tokens: list[str]) -> None:
    values: list[str | None] = list(tokens)
    if "{" in tokens[1:]:
        raise ValueError("rows cannot have a weight here")
    if tokens[:1] == ["{"]:
        given = dict(zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=False))
        if tokens[-1] != "}" or 2 * len(given) + 2 != len(tokens) or not all(0 <= k < len(attributes) for k in given):
            raise ValueError("a sparse row has pairs of an attribute's number and its value, between braces")
        values = [given.get(k) for k in range(len(attributes))]
    if len(values) != len(attributes):
        raise ValueError("it needs one value for each @attribute, with ? for a missing one and quotes around spaces")
    for attribute, token in zip(attributes, values, strict=True):
        attribute.append(token)
