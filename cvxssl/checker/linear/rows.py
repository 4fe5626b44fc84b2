"""The data of a linear model: its rows, their labels and weights, and their bytes for the fingerprint."""

import struct
from itertools import chain
from typing import NamedTuple

from ..arithmetic import Vector
from ..reading import Document, double, indices, items, nonnegative, vector


class Rows(NamedTuple):
    """The labeled rows come first."""

    x: list[list[int]]  # the features and a last column of ones, times ``scale``
    scale: int  # the power of two that makes them all integers
    labels: list[int]
    omega: Vector  # the weight of each row
    packed: bytes


def read_rows(problem: Document, n_features: int, n_classes: int) -> Rows:
    rows = []
    weights = []
    packed = b""
    for key in ("labeled", "unlabeled"):
        part = []
        for row in problem[key]:
            part.append([double(x, key) for x in items(row, n_features, f"a row of {key}")])
        rows += part
        packed += pack_sparse(part)
        weight_key = f"{key}_weight"
        weights += [double(x, weight_key) for x in items(problem[weight_key], len(part), weight_key)]
    labels = indices(problem["labels"], len(problem["labeled"]), n_classes, "labels")
    packed += struct.pack(f"<{len(labels)}q{len(weights)}d", *labels, *weights)
    omega = nonnegative(vector(weights, None, "a row's weight"), "a row's weight")

    scale = max((x.as_integer_ratio()[1] for x in chain.from_iterable(rows)), default=1)
    scaled = []
    for row in rows:
        ratios = map(float.as_integer_ratio, [*row, 1.0])
        scaled.append([n * (scale // d) for n, d in ratios])
    return Rows(scaled, scale, labels, omega, packed)


def pack_sparse(rows: list[list[float]]) -> bytes:
    """The number of rows, the number of entries that are not 0, their places, and their values."""
    entries = {place: x for place, x in enumerate(chain.from_iterable(rows)) if x}
    count = len(entries)
    return struct.pack(f"<{2 + count}q{count}d", len(rows), count, *entries, *entries.values())
