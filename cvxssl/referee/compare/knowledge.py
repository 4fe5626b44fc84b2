"""What a comparison is told about the hidden labels, and whether that is true on a split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.knowledge import Context, Fact, as_statements, facts_of, names_rows, polytope_of
from cvxssl.model.labelings import Labelings
from cvxssl.solving.knowledge import with_knowledge


@dataclass(frozen=True)
class Knowledge:
    """Statements about each split's unlabeled rows, in the user's labels."""

    statements: tuple[Any, ...]
    classes: list[Any]

    @classmethod
    def of(cls, knowledge: Any, classes: list[Any], sizes: tuple[int, ...]) -> "Knowledge":
        """Refuse now what no labeling of so many rows can meet."""
        stated = cls(as_statements(knowledge), classes)
        for place, statement in enumerate(stated.statements):
            if names_rows(statement):
                raise InputError(
                    f"knowledge[{place}] ({type(statement).__name__}) names rows, but each split hides other rows. "
                    "Use ClassShare, ClassCount or MaxErrors, about all unlabeled rows."
                )
        for size in sizes if stated.statements else ():
            rows = Labelings.free(size, len(classes))
            # Which labels the baseline predicts is not known yet, so each statement about them is left to the splits.
            facts = stated._facts(np.zeros(size, dtype=int))
            with_knowledge(rows, [fact for fact in facts if hasattr(fact.statement, "label")])
        return stated

    @property
    def coded(self) -> tuple[Any, ...]:
        """The statements for the labels 0, 1, ..., which the methods get."""
        return tuple(
            replace(each, label=self.classes.index(each.label)) if hasattr(each, "label") else each
            for each in self.statements
        )

    def words(self, size: int) -> str:
        return "; ".join(fact.words for fact in self._facts(np.zeros(size, dtype=int)))

    def holds(self, truth: np.ndarray, predicted: np.ndarray) -> bool:
        """For the unlabeled rows' true labels and the supervised fit's, as positions among the classes."""
        q = np.eye(len(self.classes))[truth].ravel()
        polytope = polytope_of(self._facts(predicted), len(q))
        return bool((polytope.G @ q <= polytope.h).all())

    def _facts(self, predicted: np.ndarray) -> list[Fact]:
        return facts_of(self.statements, Context(self.classes, len(predicted), lambda: predicted))
