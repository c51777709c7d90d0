"""Stored results."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from graph_kernels.tables import Order
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import Analysed
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Estimate, tool
from runtime.tools.fields import Nodes, Whole
from runtime.tools.paging import Paged, table_page
from runtime.tools.stored import open_result

# Sorting a row costs about as much as scanning this many edges.
_COST_OF_SORTING = 20


class Sort(Arguments):
    field: str
    order: Literal["asc", "desc"] = "asc"


def _sort_from_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value in ("asc", "desc"):
        return {"field": "value", "order": value}
    field, _, order = value.strip().partition(" ")
    return {
        "field": field.removeprefix("-"),
        "order": order.lower() or ("desc" if field[:1] == "-" else "asc"),
    }


class ResultArguments(Paged):
    result_id: str
    offset: Whole = 0
    sort: Annotated[
        Sort | None, BeforeValidator(_sort_from_text, json_schema_input_type=Sort | str | None)
    ] = Field(None, description="Such as 'value desc'. Left out: the order of the original reply.")
    nodes: Nodes = None


def _estimate(arguments: ResultArguments, manifest: Manifest) -> Estimate:
    """The table is not at hand here, so one that must be sorted anew is taken to have a row for each node."""
    sizes = [version.num_nodes for version in manifest.versions.values()] if arguments.sort else []
    return Estimate(work=max([arguments.offset + arguments.page_size, *sizes]) * 2)


@tool(Cost.LOOKUP, estimate=_estimate)
def get_result(context: Context, arguments: ResultArguments) -> Analysed:
    """Reads more rows of an earlier analysis without computing it again, with that analysis's evidence."""
    table, evidence = open_result(context.blobs, context.session_id, arguments.result_id)
    order = Order(arguments.sort.field, arguments.sort.order == "desc") if arguments.sort else None
    sorted_by = order or table.order
    sorts_all = sorted_by and not table.is_quick_to_sort(sorted_by.column)
    rows_sorted = len(table) if sorts_all else arguments.offset + arguments.page_size
    rows_scanned = len(table) if arguments.nodes is None else len(table) + len(table.names)
    context.spend(max(rows_scanned / 2, min(rows_sorted, len(table)) * _COST_OF_SORTING))
    page = table_page(context, table, arguments, offset=arguments.offset, order=order, nodes=arguments.nodes)
    return Analysed(result_id=arguments.result_id, evidence=evidence, **page)
