"""What a comparison is told about the hidden labels, and whether that is true on a split."""

from dataclasses import dataclass, replace

import numpy as np

from cvxssl.errors import InputError
from cvxssl.model.facts import Context, Fact, polytope_of
from cvxssl.model.knowledge import ClassCount, ClassShare, Knowledge, facts_of, names_rows
from cvxssl.model.labelings import Labelings
from cvxssl.solving.knowledge import with_knowledge


@dataclass(frozen=True)
class SplitKnowledge:
    """Statements about each split's unlabeled rows, in the user's labels."""

    statements: tuple[Knowledge, ...]
    classes: list[object]

    def require_usable(self, sizes: tuple[int, ...]) -> None:
        """Refuse now what no labeling of so many rows can meet."""
        if not self.statements:
            return
        for place, statement in enumerate(self.statements):
            if names_rows(statement):
                raise InputError(
                    f"knowledge[{place}] ({type(statement).__name__}) names rows, but each split hides other rows. "
                    "Use ClassShare, ClassCount or MaxErrors, about all unlabeled rows."
                )
        for size in sizes:
            # Which labels the baseline predicts is not known yet, so each statement about them is left to the splits.
            facts = self._facts(np.zeros(size, dtype=int))
            counts = [fact for fact in facts if isinstance(fact.statement, ClassCount | ClassShare)]
            with_knowledge(Labelings.free(size, len(self.classes)), counts)

    @property
    def coded(self) -> tuple[Knowledge, ...]:
        """The statements for the labels 0, 1, ..., which the methods get."""
        return tuple(map(self._with_position, self.statements))

    def _with_position(self, statement: Knowledge) -> Knowledge:
        if isinstance(statement, ClassCount | ClassShare):
            return replace(statement, label=self.classes.index(statement.label))
        return statement

    def words(self, size: int) -> str:
        return "; ".join(fact.words for fact in self._facts(np.zeros(size, dtype=int)))

    def holds(self, truth: np.ndarray, predicted: np.ndarray) -> bool:
        """For the unlabeled rows' true labels and the supervised fit's, as positions among the classes."""
        q = np.eye(len(self.classes))[truth].ravel()
        polytope = polytope_of(self._facts(predicted), len(q))
        return bool((polytope.G @ q <= polytope.h).all())

    def _facts(self, predicted: np.ndarray) -> list[Fact]:
        return facts_of(self.statements, Context(self.classes, len(predicted), lambda: predicted))
