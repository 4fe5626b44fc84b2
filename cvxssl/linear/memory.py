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
_DATA_BYTES, _ROW_BYTES, _WEIGHT_BYTES, _PROGRAM_BYTES = 16, 32, 160, 60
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
    return (
        _DATA_BYTES * (game.X.size + game.knowledge.G.nnz)
        + _ROW_BYTES * game.n_rows * (len(row_costs.atoms) + row_costs.n_options)
        + _WEIGHT_BYTES * game.layout.size
        + (_PROGRAM_BYTES * size_of(game) if method == "direct" else 0)
    )


def require_memory(game: LinearGame, method: str = "newton") -> None:
    needed, most = memory_needed(game, method), machine_memory()
    if needed > most:
        fits_otherwise = memory_needed(game, "newton") <= most
        raise InputError(
            f"{game.n_rows:,} rows and {game.layout.size:,} weights need at least about {needed / 1e9:,.1f} GB of "
            f"memory, and this machine has {most / 1e9:,.1f} GB. "
            + ("The method 'newton' needs far less." if fits_otherwise else "Use fewer rows, features or classes.")
        )
