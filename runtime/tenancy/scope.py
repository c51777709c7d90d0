"""Whose data a request may touch. A scope comes from the credential, never from arguments."""

from typing import Annotated, NamedTuple

from pydantic import StringConstraints

# Printable ASCII, so that a name reads the same in a header, a path and a log.
ScopeName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.@+:|=-]*$", max_length=128)]


class Scope(NamedTuple):
    tenant: str
    user: str


OPERATOR_SCOPE = Scope("default", "admin")


class SessionKey(NamedTuple):
    """A session as a caller names it. It matches a stored session only if the scope does too."""

    scope: Scope
    id: str
