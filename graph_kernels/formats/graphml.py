"""GraphML, as NetworkX, igraph, Gephi, yEd and Neo4j write it. Nested graphs are flattened."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow.compute as pc

from graph_kernels.errors import CodedError
from graph_kernels.formats.listing import parts_of
from graph_kernels.formats.source import Source
from graph_kernels.formats.xml_scan import OWN_TYPE, Declared, Tag, XmlGraph, scan
from graph_kernels.graph.assembly import Parts


class _GraphML(XmlGraph):
    def __init__(self) -> None:
        super().__init__()
        self.last_key = Declared("")
        # Keys that hold yEd's drawings.
        self.drawings: set[str] = set()
        self.directed: bool | None = None
        self.has_free_ids = False
        self.own_directions: dict[int, bool] = {}

    def open_key(self, tag: Tag) -> None:
        key, owner = tag.get("id", ""), tag.get("for", "all")
        self.last_key = Declared(tag.get("attr.name", key), tag.get("attr.type", "string"), tag.get(OWN_TYPE))
        if "yfiles.type" in tag:
            self.drawings.add(key)
            return
        for elements in (self.nodes, self.edges):
            if owner in (elements.unit, "all"):
                elements.declared[key] = self.last_key

    def open_default(self, tag: Tag) -> Callable[[str], None]:
        return partial(setattr, self.last_key, "default")

    def open_graph(self, tag: Tag) -> None:
        self.count_graph()
        if not self.open:
            self.directed = {"directed": True, "undirected": False}.get(tag.get("edgedefault", "").lower())
            self.has_free_ids = tag.get("parse.nodeids") == "free"

    def open_edge(self, tag: Tag) -> None:
        if "directed" in tag:
            self.own_directions[self.edges.count] = tag["directed"].lower() in ("true", "1")
        super().open_edge(tag)

    def open_data(self, tag: Tag) -> Callable[[str], None] | None:
        key = tag.get("key", "")
        if not self.open or key in self.drawings:
            return None
        elements, number = self.open[-1]
        return partial(elements.cells[key].__setitem__, number)


def _refuse_hyperedge(tag: Tag) -> None:
    raise CodedError(
        "UNSUPPORTED_FORMAT", "The file has hyperedges. Write each as a node joined to its members."
    )


def read_graphml(source: Source) -> Parts:
    graph = _GraphML()
    opens = {
        "key": graph.open_key,
        "default": graph.open_default,
        "graph": graph.open_graph,
        "node": graph.open_node,
        "edge": graph.open_edge,
        "data": graph.open_data,
        "hyperedge": _refuse_hyperedge,
        **dict.fromkeys(("NodeLabel", "EdgeLabel"), lambda tag: graph.open_data({"key": "label"})),
    }
    scan(source, opens, dict.fromkeys(("node", "edge"), graph.open.pop))
    listing = graph.listing(source.options, graph.directed)
    if graph.own_directions:
        listing.two_way = np.full(graph.edges.count, graph.directed is False)
        listing.two_way[[*graph.own_directions]] = ~np.array([*graph.own_directions.values()])
    # igraph, yEd and Neo4j number their nodes n0, n1 and so on.
    if not graph.has_free_ids and not pc.match_substring_regex(listing.ids, r"^n\d+(::n\d+)*$").false_count:
        listing.labels = ("name", "label")
    return parts_of(listing, source.options, source.reading)
