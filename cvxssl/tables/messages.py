"""Wording that the messages about tables and labels share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cvxssl.errors import InputError


def _sentence_error(message: str, label: object) -> InputError:
    return InputError(message[0].upper() + message[1:])


@dataclass(frozen=True)
class MessageStyle:
    """How errors about labels address the caller: by keywords in Python, and by flags for a file.

    ``mark`` says how to make the label ``{}`` mean no label, and ``keep`` how to confirm that it is a class.
    ``error`` makes the error from its message and the label that it is about, or None.
    """

    mark: str = "pass unlabeled={}"
    keep: str = "list all classes in classes="
    classes: str = "classes="
    error: Callable[[str, object], InputError] = _sentence_error


#: For a function that takes ``unlabeled=``, but not ``classes=``.
MARKER_ONLY = MessageStyle(keep="pass unlabeled=None", classes="the estimator's classes=")


def shown(value: object) -> str:
    """A cell or a label, short enough for a one-line message."""
    if isinstance(value, str) and len(value) > 40:
        return f"{value[:40]!r}..."
    return repr(value)


def listed(values: Sequence[object], most: int = 12) -> str:
    text = ", ".join(map(shown, values[:most]))
    if len(values) > most:
        text += f" and {len(values) - most} more"
    return text
