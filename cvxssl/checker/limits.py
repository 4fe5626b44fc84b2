"""How a check fails, and the limits on size and work. The limits are read from here at each use."""

import threading

MAX_BYTES = 256 * 2**20
MAX_ROWS = 100_000
MAX_CELLS = 2_000_000  # rows × features, rows × terms and rows × options
MAX_CLASSES = 256
MAX_KNOTS = 1_000
MAX_EXACT_WEIGHTS = 256
MAX_EXACT_ROWS = 20_000
MAX_BOX_WEIGHTS = 512
MAX_ENTRIES = 8_000_000  # of G; of the moves, as rows × terms; of the brackets in the file
MAX_BITS = 2**19  # of a numerator or denominator; results may be four times as long
MAX_SETTING_BITS = 4_096  # the same in a loss, a penalty or a cost matrix, whose numbers enter every row
MAX_TABLE_BITS = 2**33  # of a table of scores or other results
MAX_EXPONENT = 10_000
MAX_NODES = 10_000  # of the expressions; MAX_ENTRIES holds for all nodes and matrices together
MAX_DEPTH = 500
MAX_COSTS = 1_000
MAX_PLANES = 2_048  # in one set, about at most MAX_BOX_WEIGHTS scalars
MAX_POWER = 1_024
MAX_ELIMINATION = 64  # the width of a quad_form that has no factor
MAX_EXACT_NODE_BITS = 2**31  # of the exact values of all nodes at one point; further nodes are intervals

# Work on long numbers and matrices is counted in steps of a few nanoseconds. A longer file may take more of them.
BASE_STEPS = 2 * 10**9
STEPS_PER_BYTE = 4_000
MAX_STEPS = 10**11
DIGIT_BITS = 30  # in one digit of Python's integers


class Invalid(Exception):
    """The certificate does not prove its claim."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Invalid(reason)


def require_table(bits: int) -> None:
    require(bits <= MAX_TABLE_BITS, "a table is larger than the limit")


budget = threading.local()


def spend(steps: float) -> None:
    """Count work against the budget of the file that this thread is checking."""
    budget.steps = getattr(budget, "steps", MAX_STEPS) - steps
    require(budget.steps >= 0, "the proof takes more work than the limit for a file of this size")


def spend_on_products(count: int, bits: int, other_bits: int) -> None:
    """Karatsuba's method multiplies m digits by n ≤ m digits in about m·n^0.585 steps."""
    require(bits + other_bits <= 4 * MAX_BITS, "a result is longer than the limit")
    longer = max(bits, other_bits) / DIGIT_BITS + 6
    shorter = min(bits, other_bits) / DIGIT_BITS + 1
    spend(count * longer * shorter**0.585)
