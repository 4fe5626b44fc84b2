"""The memory that a solve needs. A problem that would not fit is refused at the start."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from cvxssl.errors import InputError
from cvxssl.linear.routes import size_of
from cvxssl.model.game import LinearGame

#: The bytes that a solve takes for an entry of the data, for a term or an option of a row, for a weight, and for an
#: entry of a solver's matrix. Each is at the low end of what was measured, so that nothing is refused that would fit.
_DATA_BYTES = 16
_ROW_BYTES = 32
_WEIGHT_BYTES = 160
_PROGRAM_BYTES = 60
#: Where a container states how much memory it may use.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_memory() -> float:
    """In bytes, with the swap space; in a container, at most its limit."""
    most = math.inf
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # There is no such file, or it says "max".
            most = int(Path(path).read_text())
    return float(min(psutil.virtual_memory().total, most) + _swap_space())


def _swap_space() -> int:
    try:
        return psutil.swap_memory().total
    except Exception:  # On Windows, psutil fails in several ways where the performance counters are turned off.
        return 0


def memory_needed(game: LinearGame, method: str) -> int:
    """A low estimate, in bytes."""
    row_costs = game.row_costs
    needed = _DATA_BYTES * (game.X.size + game.knowledge.G.nnz)
    needed += _ROW_BYTES * game.n_rows * (row_costs.n_terms + row_costs.n_options)
    needed += _WEIGHT_BYTES * game.layout.size
    if method == "direct":
        needed += _PROGRAM_BYTES * size_of(game)
    return needed


def require_memory(game: LinearGame, method: str = "newton") -> None:
    needed = memory_needed(game, method)
    available = machine_memory()
    if needed <= available:
        return
    remedy = "Use fewer rows, features or classes."
    if memory_needed(game, "newton") <= available:
        remedy = "The method 'newton' needs far less."
    raise InputError(
        f"{game.n_rows:,} rows and {game.layout.size:,} weights need at least about {needed / 1e9:,.1f} GB of "
        f"memory, and this machine has {available / 1e9:,.1f} GB. {remedy}"
    )
