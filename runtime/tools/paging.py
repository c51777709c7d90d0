"""Replies that stay small enough for a model's context, whatever the graph."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import Field
from pydantic_core import to_json

from graph_kernels.tables import Order, Table
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import MAX_PAGE_ROWS, Limit

Item = TypeVar("Item")
Row = dict[str, Any]

_DEFAULT_PAGE_BYTES = 4500
_LONGEST_VALUE_SHOWN = 300
# Making a row costs about as much as scanning this many edges.
_COST_OF_A_ROW = 200


class Paged(Arguments):
    limit: Limit = 20

    @property
    def page_size(self) -> int:
        return min(self.limit, MAX_PAGE_ROWS)

    @property
    def is_default_page(self) -> bool:
        """A caller who gives `limit` gets all that they ask for; others get a page of bounded bytes."""
        return "limit" not in self.model_fields_set


class Page(Evidenced):
    rows: list[Row]
    total: int
    truncated: bool = Field(description="Whether rows follow those shown.")


def fitting(items: Sequence[Item], max_bytes: int) -> list[Item]:
    """The longest start of `items` whose JSON fits."""
    for count, item in enumerate(items):
        max_bytes -= len(to_json(item)) + 1
        if max_bytes < 0:
            return list(items[:count])
    return list(items)


def abridged(value: Any) -> Any:
    encoded = to_json(value)
    if len(encoded) <= _LONGEST_VALUE_SHOWN:
        return value
    text = value.encode() if isinstance(value, str) else encoded
    return text[:_LONGEST_VALUE_SHOWN].decode(errors="ignore") + "…"


def _cut_short(row: Row, max_bytes: int) -> Row:
    return dict(fitting([(name, abridged(value)) for name, value in row.items()], max_bytes))


def page_of(
    rows: list[Row], total: int, offset: int, arguments: Paged, max_bytes: int = _DEFAULT_PAGE_BYTES
) -> Row:
    if arguments.is_default_page:
        # Even a row that is too long by itself is shown, cut, or paging would never get past it.
        rows = fitting(rows, max_bytes) or [_cut_short(row, max_bytes) for row in rows[:1]]
    return {"rows": rows, "total": total, "truncated": offset + len(rows) < total}


def spend_on_rows(context: Context, arguments: Paged, available: int) -> None:
    context.spend(min(arguments.page_size, available) * _COST_OF_A_ROW)


def table_page(
    context: Context,
    table: Table,
    arguments: Paged,
    *,
    offset: int = 0,
    order: Order | None = None,
    nodes: Sequence[str] | None = None,
    max_bytes: int = _DEFAULT_PAGE_BYTES,
) -> Row:
    among = None if nodes is None else table.rows_of(nodes, context.budget)
    total = len(table if among is None else among)
    if among is not None and arguments.is_default_page:
        # Whoever names nodes wants them all.
        arguments = Paged(limit=total)
    spend_on_rows(context, arguments, total)
    shown = table.first_rows(offset + arguments.page_size, order, among)[offset:]
    return page_of(table.take(shown).to_pylist(), total, offset, arguments, max_bytes)
