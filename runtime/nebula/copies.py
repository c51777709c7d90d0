"""One version's copy, in the space that the connection has entered.

Node i is the vertex `snapshot:i`, and an edge's rank is its id. A version never changes, so writing is safe
to repeat. The vertex `copies` has an edge to a vertex for each copy, which says whether all of it is there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from graph_kernels.graph.container import Columns, Graph
from graph_kernels.graph.projection import Direction
from runtime.nebula.spaces import TRIES
from runtime.nebula.statements import in_batches, literal, values

if TYPE_CHECKING:
    from runtime.nebula.connection import Nebula

_INDEX = '"copies"'
_OVER: dict[Direction, str] = {"out": "OVER link", "in": "OVER link REVERSELY", "both": "OVER link BIDIRECT"}
_ROWS_AT_ONCE = 10_000


class Link(NamedTuple):
    edge_id: int
    source: int
    target: int
    weight: float | None


class StoredNode(NamedTuple):
    type: str | None
    # JSON, as `properties` is.
    label: str | None
    text: str | None
    properties: str


def snapshots_copied(nebula: "Nebula") -> list[str]:
    """Whole or not."""
    return [snapshot for (snapshot,) in nebula.run(f"GO FROM {_INDEX} OVER holds YIELD dst(edge) AS id")]


class Copy:
    def __init__(self, nebula: "Nebula", snapshot_id: str) -> None:
        self._nebula = nebula
        self._snapshot_id = snapshot_id
        self._marker = literal(snapshot_id)

    def is_whole(self, tries: int = 1) -> bool:
        return self._state(tries)[1]

    def write(self, graph: Graph, report: Callable[[float], None]) -> None:
        # First, so that the sweep finds whatever an interrupted sync leaves.
        self._mark(graph.num_nodes, is_whole=False)
        self._insert("EDGE holds()", [f"{_INDEX} -> {self._marker}:()"])
        total = graph.num_nodes + graph.num_edges
        for part in _slices(graph.num_nodes):
            report(part.start / total)
            self._insert("VERTEX node(name, type, label, text, properties)", self._vertices(graph, part))
        for part in _slices(graph.num_edges):
            report((graph.num_nodes + part.start) / total)
            self._insert("EDGE link(weight, type, properties)", self._edges(graph, part))
        self._mark(graph.num_nodes, is_whole=True)

    def remove(self) -> None:
        """The marker goes last, so that an interrupted removal is taken up again."""
        num_nodes, _ = self._state()
        for ids in (*in_batches(map(self._id, range(num_nodes))), self._marker):
            self._nebula.run(f"DELETE VERTEX {ids} WITH EDGE")

    def node(self, node: int) -> StoredNode | None:
        columns = ", ".join(f"node.{name}" for name in StoredNode._fields)
        rows = self._nebula.run(f"FETCH PROP ON node {self._id(node)} YIELD {columns}")
        return StoredNode(*rows[0]) if rows else None

    def degree(self, node: int, direction: Direction) -> int:
        return self._count(f"GO FROM {self._id(node)} {_OVER[direction]} YIELD rank(edge) AS id")

    def num_neighbors(self, node: int) -> int:
        return self._count(f"GO FROM {self._id(node)} {_OVER['both']} YIELD DISTINCT id($$) AS id")

    def links(self, nodes: Sequence[int], direction: Direction, limit: int) -> list[Link]:
        """Those with the lowest ids, so that a bounded answer is the same each time."""
        rows = self._nebula.run(
            f"GO FROM {', '.join(map(self._id, nodes))} {_OVER[direction]} "
            "YIELD rank(edge) AS id, src(edge) AS source, dst(edge) AS target, link.weight AS weight "
            f"| ORDER BY $-.id | LIMIT {limit}"
        )
        return [Link(id_, _node(source), _node(target), weight) for id_, source, target, weight in rows]

    def fewest_hops(self, source: int, target: int, direction: Direction, max_hops: int) -> list[int]:
        """A path's nodes, or none."""
        if source == target:
            return [source]
        rows = self._nebula.run(
            f"FIND SINGLE SHORTEST PATH FROM {self._id(source)} TO {self._id(target)} {_OVER[direction]} "
            f"UPTO {max_hops} STEPS YIELD path AS p"
        )
        return list(map(_node, rows[0][0])) if rows else []

    def _id(self, node: int) -> str:
        return literal(f"{self._snapshot_id}:{node}")

    def _count(self, query: str) -> int:
        rows = self._nebula.run(f"{query} | YIELD count(*) AS n")
        return int(rows[0][0]) if rows else 0

    def _state(self, tries: int = 1) -> tuple[int, bool]:
        statement = f"FETCH PROP ON copy {self._marker} YIELD copy.num_nodes, copy.is_whole"
        [[num_nodes, is_whole]] = self._nebula.run(statement, tries) or [[0, False]]
        return num_nodes, is_whole

    def _mark(self, num_nodes: int, *, is_whole: bool) -> None:
        marks = [f"{_INDEX}:{values(0, False)}", f"{self._marker}:{values(num_nodes, is_whole)}"]
        self._insert("VERTEX copy(num_nodes, is_whole)", marks)

    def _insert(self, what: str, items: Iterable[str]) -> None:
        for batch in in_batches(items):
            self._nebula.run(f"INSERT {what} VALUES {batch}", TRIES)

    def _vertices(self, graph: Graph, part: slice) -> Iterator[str]:
        types, labels, texts = (_column(graph.node_data, name, part) for name in ("type", "label", "text"))
        labels = [None if label is None else _json(label) for label in labels]
        properties = _properties(graph, graph.node_properties, part)
        rows = zip(graph.names[part].to_pylist(), types, labels, texts, properties, strict=True)
        return (f"{self._id(node)}:{values(*row)}" for node, row in enumerate(rows, part.start))

    def _edges(self, graph: Graph, part: slice) -> Iterator[str]:
        ids = graph.ids_of_edges(np.arange(part.start, part.stop)).tolist()
        weights = [None] * len(ids) if graph.weights is None else graph.weights[part].tolist()
        rows = zip(
            graph.sources[part].tolist(),
            graph.targets[part].tolist(),
            ids,
            weights,
            _column(graph.edge_data, "type", part),
            _properties(graph, graph.edge_properties, part),
            strict=True,
        )
        for source, target, edge_id, *row in rows:
            yield f"{self._id(source)} -> {self._id(target)}@{edge_id}:{values(*row)}"


def _node(vertex_id: str) -> int:
    return int(vertex_id.partition(":")[2])


def _slices(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _ROWS_AT_ONCE, count)) for start in range(0, count, _ROWS_AT_ONCE))


def _column(columns: Columns, name: str, part: slice) -> list[Any]:
    return list(columns[name][part].to_pylist()) if name in columns else [None] * (part.stop - part.start)


def _properties(graph: Graph, columns: Columns, part: slice) -> list[str]:
    rows: list[dict[str, Any]] = [{} for _ in range(part.start, part.stop)]
    for name in columns:
        for row, value in zip(rows, _column(columns, name, part), strict=True):
            # A constructed graph's node has only its own table's columns.
            if value is not None or not graph.is_constructed:
                row[name] = value
    return list(map(_json, rows))


def _json(value: Any) -> str:
    return to_json(value, inf_nan_mode="null").decode()
