"""Arguments that mean the same in every tool."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from runtime.tools.guide import SHARED_ARGUMENTS

MAX_PAGE_ROWS = 100_000


def _number_as_name(value: object) -> object:
    """Models and shells send the node "30" as 30, and some protocols as 30.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value) if type(value) is int else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _printable(name: str) -> str:
    if any(character < " " for character in name):
        raise ValueError("a name holds no control characters")
    return name


def _plain_filename(name: str) -> str:
    if name in (".", "..") or any(character in "/\\\x7f" or character < " " for character in name):
        raise ValueError("a filename holds no slashes or control characters, and is not '.' or '..'")
    return name


Node = Annotated[str, BeforeValidator(_number_as_name)]
Nodes = Annotated[list[Node] | None, Field(max_length=MAX_PAGE_ROWS, description=SHARED_ARGUMENTS["nodes"])]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0, le=2**53), BeforeValidator(_not_boolean)]
Limit = Annotated[Whole, Field(description=SHARED_ARGUMENTS["limit"])]
GraphVersion = Annotated[Whole | None, Field(description=SHARED_ARGUMENTS["graph_version"])]
Title = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
Filename = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_plain_filename)]
