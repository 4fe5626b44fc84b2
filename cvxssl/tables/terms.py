"""The words in which the reader of labels addresses its caller: keywords in Python, flags for a file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxssl.errors import InputError, warn


@dataclass(frozen=True)
class Terms:
    """The defaults are an estimator's.

    ``mark`` says how to make the label ``{}`` mean no label, and ``keep`` how to confirm that it is a class.
    ``classes`` names the argument that states the classes, if there is one. ``place`` finds a label in a file or,
    given None, the column.
    """

    mark: str = "pass unlabeled={}"
    keep: str = "list it in classes="
    classes: str | None = "classes="
    place: Callable[[Any], str] | None = None

    @property
    def is_file(self) -> bool:
        return self.place is not None

    def marking(self, label: Any) -> str:
        return self.mark.format(repr(label))

    def error(self, message: str, label: Any = None) -> InputError:
        return InputError(self._placed(message, label))

    def warn(self, message: str, label: Any = None) -> None:
        warn(self._placed(message, label))

    def _placed(self, message: str, label: Any) -> str:
        return f"{self.place(label)}: {message}" if self.place else message[0].upper() + message[1:]


#: For a function that takes ``unlabeled=``, but not ``classes=``.
MARKER_ONLY = Terms(keep="pass unlabeled=None", classes=None)


def shown(text: str) -> str:
    """A piece of a file, quoted and short enough for a one-line message."""
    return repr(text) if len(text) <= 40 else f"{text[:40]!r}..."


def listed(values: list, most: int = 12) -> str:
    words = [shown(value) if isinstance(value, str) else str(value) for value in values[:most]]
    return ", ".join(words) + (f" and {len(values) - most} more" if len(values) > most else "")
