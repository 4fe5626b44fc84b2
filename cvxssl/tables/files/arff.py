"""Weka's ARFF, and KEEL's dialect of it. As in Weka, commas and white space alike separate values."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cvxssl.tables.files.table import Field, Origin, Table
from cvxssl.tables.messages import shown

START = rb"(?i)(?:\s++|%[^\r\n]*+)*+@(?:relation|attribute)\s"
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}]|[^\s,{}%]+""")
_KEEL = rb"(?im)^\s*@(in|out)put|^\s*@attribute.*\b(real|integer)\s*\["
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class _Attribute:
    """``kind`` is "number", "string", "date" or "{", which is nominal and has ``values``."""

    name: str
    kind: str
    values: dict[str, None]
    missing: tuple[str, ...] = ("?",)

    @classmethod
    def of(cls, tokens: list[str]) -> "_Attribute":
        kind = re.match(r"(?i)(numeric|real|integer)\b|string$|date$|\{$", "".join(tokens[1:2]))
        if kind is None or (kind[0] == "{" and tokens[-1] != "}"):
            raise ValueError("it needs a name, quoted if it has spaces, and numeric, string, date or {a,b}")
        values = dict.fromkeys(map(_unquoted, tokens[2:-1])) if kind[0] == "{" else {}
        return cls(_unquoted(tokens[0]), "number" if kind[1] else kind[0].lower(), values)

    def cell(self, token: str | None) -> str | float | None:
        """None is a token that a sparse row omits."""
        if token in self.missing:
            return None
        text = next(iter(self.values), "0") if token is None else _unquoted(token)
        if self.kind == "{" and text not in self.values:
            raise ValueError(f"@attribute {self.name} does not list {shown(text)}")
        return float(text) if self.kind == "number" else text

    def as_field(self, cells: tuple[object, ...]) -> Field:
        column = pa.chunked_array([cells], pa.float64() if self.kind == "number" else pa.string())
        return Field(self.name.strip(), column, self.kind == "{", self.kind == "date", list(self.values))


def read_arff(origin: Origin, data: bytes) -> Table:
    is_keel = re.search(_KEEL, data) or re.search(r"(?i)\.dat\b", origin.name)
    lines = (data.replace(b"<null>", b"?") if is_keel else data).splitlines()
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {"@input": [], "@output": []}
    label = None
    rows = {}
    for number, line in enumerate(map(bytes.decode, lines), 1):
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if not tokens:
            continue
        keyword = tokens[0].lower().removesuffix("s")
        if tokens[0] == "{":
            origin.check_size(n_cells=(len(lines) - number + 1) * len(attributes))
        try:
            if label is not None:
                rows[number] = _row(attributes, tokens)
            elif keyword == "@attribute":
                attributes.append(_Attribute.of(tokens[1:]))
            elif keyword in roles:
                roles[keyword] += map(_unquoted, tokens[1:])
                if not set(roles[keyword]) <= {each.name for each in attributes} or len(roles["@output"]) > 1:
                    raise ValueError("it names what is no @attribute, or more than one output")
            elif keyword == "@data" and attributes and len(tokens) == 1:
                outputs = [each for each in attributes if each.name in roles["@output"]]
                others = [each for each in attributes if each.name not in roles["@input"]]
                label = (outputs or others or attributes)[-1]
                if is_keel:
                    label.missing += ("unlabeled",)
            elif keyword != "@relation":
                raise ValueError("it is neither an @attribute nor the @data below them")
        except ValueError as error:
            raise origin.error(f"{shown(line)} cannot be read: {error}.", f"line {number}") from None
    if label is None or not rows:
        raise origin.error("there is no row below @data. Is the file cut off?")
    fields = map(_Attribute.as_field, attributes, zip(*rows.values(), strict=True))
    used = [field for field in fields if not roles["@input"] or field.name in (*roles["@input"], label.name)]
    return Table(origin, used, np.array(list(rows)), label=label.name if any(roles.values()) else None)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if len(token) < 2 or token[-1] != token[0]:
        raise ValueError("a quotation mark is never closed")
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _row(attributes: list[_Attribute], tokens: list[str]) -> list[object]:
    values: list[str | None] = list(tokens)
    if tokens[0] == "{":
        given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=False))
        values = [given.get(str(k)) for k in range(len(attributes))]
        if tokens[-1] != "}" or 2 * (len(values) - values.count(None)) + 2 != len(tokens):
            raise ValueError("a sparse row has pairs of an attribute's number and its value, and no weight")
    if len(values) != len(attributes) or "{" in values:
        raise ValueError("it needs one value for each @attribute, ? for none, quotes around spaces, and no weight")
    return list(map(_Attribute.cell, attributes, values))
