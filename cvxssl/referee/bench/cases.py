"""What a run needs of a problem, whether it is shipped or a user's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypedDict

from cvxssl.errors import InputError, SolverError
from cvxssl.referee.bench.instance import Instance


class ProblemListing(TypedDict):
    """A row of ``cvxssl bench --list``. ``kind`` is None until a run has proved it."""

    problem: str
    loss: str
    kind: str | None
    trait: str
    l1: float
    l2: float
    n_labeled: int
    n_unlabeled: int


class BenchCase(Protocol):
    @property
    def name(self) -> str: ...

    def describe(self) -> ProblemListing:
        """What is known without any fit."""

    def instance(self) -> Instance:
        """With the baseline, which may take a supervised fit."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """An error says which problem it is about."""
    try:
        yield
    except (InputError, SolverError) as error:
        raise type(error)(f"The problem {name!r} cannot be used: {error}") from error
