"""Failures that a caller can act on."""

from collections.abc import Iterable
from itertools import islice


class CodedError(Exception):
    """A stable code for programs, and a message that names the cause and the way out."""

    def __init__(self, code: str, message: str) -> None:
        # Both go to Exception so that the error survives pickling.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def within(self, what: str, name: str) -> "CodedError":
        """The same failure, saying in which of several inputs it lies."""
        return CodedError(self.code, f"In {what} {quoted(name)}: {self.message}")


class NeedsWorker(Exception):
    """A look-up would take unbounded time, so it must run where it can be stopped."""


def quoted(text: str, limit: int = 80) -> str:
    """Users' text as it appears in a message: quoted, escaped and short."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(texts: Iterable[str], limit: int = 20) -> str:
    """The first few of some names, for a message."""
    shown = [quoted(text, 40) for text in islice(texts, limit + 1)]
    return ", ".join(shown[:limit] + ["…"] * (len(shown) > limit)) or "none"
