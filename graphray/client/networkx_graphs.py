"""NetworkX graphs to and from `graph_data.v1`, which keeps isolated nodes, direction and typed properties."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import networkx as nx
import orjson

from graph_kernels.errors import quoted
from graphray.client.errors import GraphrayError
from graphray.client.wire import Fields, to_json

Columns = dict[str, list[Any]]

# JSON has no type for these, and the server would take text that looks like a date for one.
_STATED_TYPES = {"timestamp": datetime, "date": date, "decimal": Decimal, "text": str}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "timestamp": datetime.fromisoformat,
    "date": date.fromisoformat,
    "decimal": Decimal,
}
_ATTRIBUTES = {"node_feat": "features", "edge_feat": "features"}


def write(graph: nx.Graph, weight: str | None, edge_type: str | None) -> bytes:
    """The attributes `weight` and `type` keep their meaning, unless others are named."""
    positions = {node: position for position, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    columns = {
        "node": _columns([attributes for _, attributes in graph.nodes(data=True)]),
        "edge": _columns([attributes for _, _, attributes in edges]),
    }
    if graph.is_multigraph() and any(type(key) is not int for _, _, key in graph.edges):
        columns["edge"].setdefault("key", [key for _, _, key in graph.edges])
    for name in (weight, edge_type):
        if name is not None and name not in columns["edge"]:
            raise GraphrayError("INVALID_ARGUMENT", f"No edge has the attribute {quoted(str(name))}.")
    document: Fields = {
        "format": "graph_data.v1",
        "directed": graph.is_directed(),
        "node_names": [str(node) for node in graph],
        "edge_index": [[positions[edge[end]] for edge in edges] for end in (0, 1)],
    }
    if weights := columns["edge"].pop(weight or "weight", None):
        # NetworkX counts a missing weight as 1.
        document["edge_weight"] = [1 if value is None else _number(value) for value in weights]
    for kind, name in (("node", "type"), ("edge", edge_type or "type")):
        if _stated_type(columns[kind].get(name, ())) == "text" or (kind == "edge" and edge_type):
            document[f"{kind}_type"] = columns[kind].pop(name)
    document["property_types"] = {
        kind: {name: stated for name, values in group.items() if (stated := _stated_type(values))}
        for kind, group in columns.items()
    }
    return to_json(document | {f"{kind}_properties": group for kind, group in columns.items()})


def _number(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def _columns(attributes: list[Mapping[Any, Any]]) -> Columns:
    names = dict.fromkeys(name for held in attributes for name in held)
    return {str(name): [held.get(name) for held in attributes] for name in names}


def _stated_type(values: Iterable[Any]) -> str | None:
    kinds = set(map(type, values)) - {type(None)}
    fitting = (name for name, base in _STATED_TYPES.items() if all(issubclass(kind, base) for kind in kinds))
    return next(fitting, None) if kinds else None


def read(content: bytes, nodetype: Callable[[str], Any]) -> nx.Graph:
    document = orjson.loads(content)
    names = list(map(nodetype, document["node_names"]))
    if len(set(names)) < len(names):
        raise GraphrayError(
            "INVALID_ARGUMENT", "`nodetype` makes several names the same, as int does 7 and 007."
        )
    sources, targets = ([names[index] for index in end] for end in document["edge_index"])
    is_directed = document.get("directed", True)
    pairs = zip(*document["edge_index"], strict=True)
    is_simple = len(set(pairs if is_directed else map(frozenset, pairs))) == len(sources)
    graph = [[nx.MultiGraph, nx.MultiDiGraph], [nx.Graph, nx.DiGraph]][is_simple][is_directed]()
    graph.add_nodes_from(zip(names, _attributes(document, "node", len(names)), strict=True))
    graph.add_edges_from(zip(sources, targets, _attributes(document, "edge", len(sources)), strict=True))
    graph.graph |= {key: value for key, value in document.items() if key.startswith("split_")}
    return graph


def _attributes(document: Fields, kind: str, count: int) -> list[Fields]:
    columns: Columns = {}
    for name, values in document[f"{kind}_properties"].items():
        parse = _PARSERS.get(document["property_types"][kind][name])
        columns[name] = [value and parse(value) for value in values] if parse else values
    masks = ["train_mask", "val_mask", "test_mask"] if kind == "node" else []
    for key in [*(f"{kind}_{field}" for field in ("weight", "type", "label", "text", "feat")), *masks]:
        if key in document:
            name = _ATTRIBUTES.get(key, key.removeprefix(f"{kind}_"))
            gaps = document.get(f"missing.{key}", [False] * count)
            values = [None if is_gap else value for value, is_gap in zip(document[key], gaps, strict=True)]
            if name in columns:
                columns[f"{name}_property"] = columns[name]
            columns[name] = values
    attributes: list[Fields] = [{} for _ in range(count)]
    for name, values in columns.items():
        for held, value in zip(attributes, values, strict=True):
            if value is not None:
                held[name] = value
    return attributes
