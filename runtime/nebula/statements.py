"""Values as nGQL writes them. Users' text enters a statement only through `literal`."""

from collections.abc import Iterable, Iterator

import orjson

# A quarter of what a server takes by default.
MAX_STATEMENT_BYTES = 2**20
# The server sends a statement's rows to storage as one batch, under one timeout.
_MOST_ITEMS = 2000


def literal(value: str | int | float | bool | None) -> str:
    """nGQL reads JSON's scalars as JSON does, with every escape that JSON writes."""
    return orjson.dumps(value).decode()


def values(*row: str | int | float | bool | None) -> str:
    return f"({', '.join(map(literal, row))})"


def in_batches(items: Iterable[str]) -> Iterator[str]:
    """Each is a list that fits one statement."""
    batch: list[str] = []
    size = 0
    for item in items:
        length = len(item.encode())
        if batch and (size + length > MAX_STATEMENT_BYTES or len(batch) == _MOST_ITEMS):
            yield ", ".join(batch)
            batch, size = [], 0
        batch.append(item)
        size += length
    if batch:
        yield ", ".join(batch)
