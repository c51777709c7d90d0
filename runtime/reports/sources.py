"""A stored result, with the call that made it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from graph_kernels.drawing.styles import is_number
from graph_kernels.errors import CodedError
from graph_kernels.tables import Table
from runtime.store.blobs import Blobs
from runtime.tools.stored import open_result_with_origin

# Their numbers name groups, and measure nothing.
GROUP_COLUMNS = ("community", "component", "color", "side", "prediction", "label", "cluster", "group")
_SPELLINGS = {"pagerank": "PageRank", "hits": "HITS", "voterank": "VoteRank", "query_graph": "Query"}


@dataclass(frozen=True)
class Source:
    result_id: str
    table: Table
    evidence: dict[str, Any]
    tool: str
    arguments: dict[str, Any]
    # The single values of its reply, such as `modularity`.
    figures: dict[str, Any]

    @property
    def method(self) -> str:
        return str(self.arguments.get("method") or "")

    @property
    def title(self) -> str:
        return f"{heading(self.tool)} ({heading(self.method)})" if self.method else heading(self.tool)

    @cached_property
    def column(self) -> str:
        return main_column(self.table) or ""

    @cached_property
    def kind(self) -> Literal["groups", "scores", "path", "value", "rows"]:
        table = self.table
        if table.column_names == ["value"] and len(table) == 1:
            return "value"
        if not (len(table) and self.column and table.node_columns == ("node",)):
            return "rows"
        if self.tool == "shortest_path" and self.arguments.get("target") is not None:
            return "rows" if "path" in table.columns else "path"
        if "node" in table.columns and np.bincount(table.columns["node"]).max() > 1:
            return "rows"
        if self.column in GROUP_COLUMNS:
            return "groups"
        # Rows that a query chose or ordered for a reason of its own are not ranked anew.
        is_ranked = table.order is not None and table.order.column == self.column
        return "scores" if is_ranked and is_number(self.values.type) else "rows"

    @cached_property
    def values(self) -> pa.Array:
        values = pa.array(self.table.columns[self.column])
        return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def open_source(blobs: Blobs, session_id: str, result_id: str) -> Source:
    table, about = open_result_with_origin(blobs, session_id, result_id)
    return Source(result_id, table, **about)


def describe_kept(blobs: Blobs, session_id: str, result_ids: list[str]) -> list[dict[str, Any]]:
    """Leaves out those that have expired."""
    described = []
    for result_id in result_ids:
        with suppress(CodedError):
            source = open_source(blobs, session_id, result_id)
            own = {
                name: getattr(source, name) for name in ("result_id", "title", "tool", "arguments", "kind")
            }
            shape = {"columns": source.table.column_names, "total": len(source.table)}
            described.append({**own, **shape, "graph_version": source.evidence.get("graph_version")})
    return described


def main_column(table: Table) -> str | None:
    others = [name for name in table.column_names if name != "node"]
    usual = (name for name in (*GROUP_COLUMNS[:5], "value") if name in others)
    return others[0] if len(others) == 1 else next(usual, None)


def heading(name: str) -> str:
    words = name.replace("num_", "").replace("_", " ")
    return _SPELLINGS.get(name, words[:1].upper() + words[1:])
