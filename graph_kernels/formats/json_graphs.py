"""Graphs in JSON: node-link (NetworkX, D3, Cytoscape, graphology), `graph_data.v1`, or a list of edges."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, listed
from graph_kernels.formats.columns import as_text
from graph_kernels.formats.edge_table import edges_of
from graph_kernels.formats.graph_data import read_graph_data
from graph_kernels.formats.json_values import columns_of, json_table, parse_json, rows_in
from graph_kernels.formats.listing import Attributes, Listing, parts_of
from graph_kernels.formats.source import Source
from graph_kernels.formats.vocabulary import endpoint_pairs
from graph_kernels.graph.assembly import Parts

_EDGE_LISTS = ("links", "edges", "relationships")


def read_json(source: Source) -> Parts:
    document = parse_json(source)
    if isinstance(document, dict):
        if "edge_index" in document:
            source.reading.format = "graph_data.v1"
            return read_graph_data(document, source)
        if (graph := _find_graph(document)) is not None:
            source.reading.format = "node-link"
            return parts_of(_listing(graph, source), source.options, source.reading)
        if "nodes" in document or not _holds_edges(document):
            message = (
                "A JSON graph has `edge_index`, or a list called `links` or `edges`, or is a list of edges. "
                f"This one has the keys {listed(document, 10)}."
            )
            raise CodedError("INVALID_FILE", message)
    return edges_of(json_table(document, source), source.options, source.reading)


def _holds_edges(document: dict[str, Any]) -> bool:
    """A table must name its ends, since a dictionary of neighbours looks just like a table by columns."""
    if rows := rows_in(document):
        return bool(endpoint_pairs([*rows[0]], couples=False))
    return not all(isinstance(value, dict | list) for value in document.values())


def _find_graph(document: dict[str, Any]) -> dict[str, Any] | None:
    for inner in (document, document.get("elements"), document.get("graph")):
        if isinstance(inner, dict) and any(isinstance(inner.get(key), list) for key in _EDGE_LISTS):
            return document | inner
    return None


def _listing(graph: dict[str, Any], source: Source) -> Listing:
    lists = [graph[key] for key in _EDGE_LISTS if isinstance(graph.get(key), list) and graph[key]]
    if len(lists) > 1:
        raise CodedError("INVALID_FILE", "The file has more than one list of edges. Keep one.")
    edges = _edge_columns(lists[0] if lists else [], source)
    sources, targets = (edges.pop(end) for end in _ends(edges, source))
    if graph.get("multigraph") is True:
        edges.pop("key", None)

    records = graph.get("nodes", graph.get("vertices")) or []
    if isinstance(records, dict):
        records = [{**(node if isinstance(node, dict) else {}), "id": key} for key, node in records.items()]
    if not isinstance(records, list):
        raise CodedError("INVALID_FILE", "`nodes` must be a list.")
    nodes = columns_of([node if type(node) is dict else {"id": node} for node in records], "node")
    key = next((key for key in ("id", "key", "name", "label") if key in nodes), None)
    listing = Listing(pa.array(np.arange(len(records))), nodes, sources, targets, edges, _direction(graph))
    if key and not _refers_by_position(sources, targets, nodes[key], key):
        listing.ids = nodes.pop(key)
    elif key:
        listing.labels = (key,)
    if "undirected" in edges and edges["undirected"].type == pa.bool_():
        listing.two_way = np.asarray(edges.pop("undirected").fill_null(listing.directed is False))
    return listing


def _edge_columns(records: list[Any], source: Source) -> Attributes:
    if not records:
        return dict.fromkeys(("source", "target"), pa.nulls(0))
    if all(type(record) is list and 2 <= len(record) <= 3 for record in records):
        records = [
            {"source": start, "target": end, **(rest[0] if type(rest[0]) is dict else {"weight": rest[0]})}
            for start, end, *rest in (record + [None] for record in records)  # noqa: RUF005
        ]
    return columns_of(records, "edge")


def _ends(edges: Attributes, source: Source) -> list[str]:
    given, names = [source.options.source_column, source.options.target_column], [*edges]
    for ends in (given, ["source", "target"]):
        if {*ends} <= {*names} and ends[0] != ends[1]:
            return [*map(str, ends)]
    if len(pairs := endpoint_pairs(names)) == 1 and given == [None, None]:
        return [names[end] for end in pairs[0]]
    message = f"Pass `source_column` and `target_column` by name. The edges have the keys {listed(names)}."
    raise CodedError("AMBIGUOUS_FILE", message)


def _refers_by_position(sources: pa.Array, targets: pa.Array, ids: pa.Array, key: str) -> bool:
    """As D3's links do, where nodes have no numeric id."""
    if not (pa.types.is_integer(sources.type) and pa.types.is_integer(targets.type)):
        return False
    ends = pa.concat_arrays([sources, targets]).unique()
    in_range = pc.min(ends).as_py() >= 0 and pc.max(ends).as_py() < len(ids)
    return bool(
        in_range and (key in ("name", "label") or not pc.is_in(as_text(ends), as_text(ids)).true_count)
    )


def _direction(graph: dict[str, Any]) -> bool | None:
    options = graph.get("options")
    if isinstance(options, dict) and options.get("type") in ("directed", "undirected", "mixed"):
        return bool(options["type"] != "undirected")
    directed = graph.get("directed")
    if directed not in (None, True, False):
        raise CodedError("INVALID_FILE", "`directed` must be true or false.")
    return None if directed is None else bool(directed)
