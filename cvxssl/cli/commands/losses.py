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

    print(f"{'--loss':22}{'safe gain':20}cost of the margin a = label * score")
    for loss in LOSSES.values():
        print(f"{loss.name:22}{'needs knowledge' if loss.is_decreasing else 'possible':20}{loss.formula}")
    print("\nWith two classes, a loss that never rises allows no safe gain without --share or --prevalence.\n")
    print(f"{'--surrogate':22}{'labels':20}loss")
    for surrogate in SURROGATES.values():
        labels = "ordered levels" if surrogate.is_ordinal else "classes"
        print(f"{surrogate.name:22}{labels:20}{'--loss' if surrogate.takes_loss else 'its own'}")
    return 0
