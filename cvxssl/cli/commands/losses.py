"""``cvxssl losses``."""

from argparse import ArgumentParser, Namespace

SUMMARY = "list the losses and the surrogates"
EXAMPLES = """\
example:
  cvxssl losses"""


def add_arguments(parser: ArgumentParser) -> None:
    """There are none."""


def run(options: Namespace) -> int:
    from cvxssl.model.losses import LOSSES
    from cvxssl.model.surrogates import SURROGATES

    _print_row("--loss", "safe gain", "cost of the margin a = label * score")
    for loss in LOSSES.values():
        gain = "needs knowledge" if loss.is_decreasing else "possible"
        _print_row(loss.name, gain, loss.formula)
    print("\nWith two classes, a loss that never rises allows no safe gain without --share or --prevalence.\n")
    _print_row("--surrogate", "labels", "loss")
    for surrogate in SURROGATES.values():
        labels = "ordered levels" if surrogate.is_ordinal else "classes"
        source = "--loss" if surrogate.takes_loss else "its own"
        _print_row(surrogate.name, labels, source)
    return 0


def _print_row(name: str, second: str, third: str) -> None:
    print(f"{name:22}{second:20}{third}")
