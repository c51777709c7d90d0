"""GEXF 1.1 to 1.3, as Gephi and NetworkX write it. Colours, sizes and positions are left out."""

import csv
import json
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow.compute as pc

from graph_kernels.formats.directions import TWO_WAY
from graph_kernels.formats.listing import parts_of
from graph_kernels.formats.source import Source
from graph_kernels.formats.xml_scan import OWN_TYPE, Declared, Elements, Tag, XmlGraph, scan
from graph_kernels.graph.assembly import Parts

# What an element may say in its own tag, by the key under which that is kept. No attribute's id has a NUL.
_IN_TAG = {name: f"\0{name}" for name in ("label", "weight", "kind", "type", "start", "end", "pid")}


class _Gexf(XmlGraph):
    def __init__(self) -> None:
        super().__init__()
        self.declaring: Elements | None = None
        self.last_attribute = Declared("")
        self.is_two_way = True
        self.own_directions: dict[int, bool] = {}
        self.changes_over_time = False

    def open_graph(self, tag: Tag) -> None:
        self.count_graph()
        self.is_two_way = TWO_WAY.get(tag.get("defaultedgetype", "").lower(), True)

    def open_attributes(self, tag: Tag) -> None:
        self.declaring = {"node": self.nodes, "edge": self.edges}.get(tag.get("class", "node"))

    def open_attribute(self, tag: Tag) -> None:
        key, kind = tag.get("id", ""), tag.get("type", "string")
        own_type = {"bigdecimal": "decimal", "date": "date"}.get(kind.lower())
        self.last_attribute = Declared(tag.get("title", key), kind, tag.get(OWN_TYPE, own_type))
        if self.declaring:
            self.declaring.declared[key] = self.last_attribute

    def open_default(self, tag: Tag) -> Callable[[str], None]:
        return partial(setattr, self.last_attribute, "default")

    def open_node(self, tag: Tag) -> None:
        super().open_node(tag)
        self._keep_tag(tag)

    def open_edge(self, tag: Tag) -> None:
        if tag.get("type", "").lower() in TWO_WAY:
            self.own_directions[self.edges.count] = TWO_WAY[tag.pop("type").lower()]
        super().open_edge(tag)
        self._keep_tag(tag)

    def open_attvalue(self, tag: Tag) -> None:
        if self.open:
            elements, number = self.open[-1]
            cells = elements.cells[tag.get("for") or tag.get("id", "")]
            self.changes_over_time |= number in cells
            cells[number] = tag.get("value", "")

    def _keep_tag(self, tag: Tag) -> None:
        elements, number = self.open[-1]
        for name in tag.keys() & _IN_TAG.keys():
            elements.cells[_IN_TAG[name]][number] = tag[name]


def read_gexf(source: Source) -> Parts:
    graph = _Gexf()
    names = ("graph", "attributes", "attribute", "default", "node", "edge", "attvalue")
    opens = {name: getattr(graph, f"open_{name}") for name in names}
    scan(source, opens, dict.fromkeys(("node", "edge"), graph.open.pop))
    labels = graph.nodes.cells[_IN_TAG["label"]]
    if all(label == graph.ids[number] for number, label in labels.items()):
        del graph.nodes.cells[_IN_TAG["label"]]
    for elements in (graph.nodes, graph.edges):
        _declare_the_rest(elements)
    listing = graph.listing(source.options, not graph.is_two_way)
    listing.edges.pop("networkx_key", None)
    if graph.own_directions:
        listing.two_way = np.full(graph.edges.count, graph.is_two_way)
        listing.two_way[[*graph.own_directions]] = [*graph.own_directions.values()]
    are_numbered = not pc.match_substring_regex(listing.ids, r"^n?\d+(\.0)?$").false_count
    if are_numbered and _IN_TAG["label"] in graph.nodes.cells:
        listing.labels = ("label",)
    if graph.changes_over_time:
        source.reading.note(
            "Some attributes change over time. Each has the last value that is listed for it."
        )
    return parts_of(listing, source.options, source.reading)


def _declare_the_rest(elements: Elements) -> None:
    for key, declared in elements.declared.items():
        if declared.type.lower().startswith("list") and not declared.own_type:
            declared.own_type = "list"
            declared.default = declared.default and _as_json(declared.default, declared.type)
            elements.cells[key] = {
                at: _as_json(text, declared.type) for at, text in elements.cells[key].items()
            }
        if declared.name == "label" and _IN_TAG["label"] in elements.cells:
            declared.name = "label_attribute"
    for name, key in _IN_TAG.items():
        if key in elements.cells:
            elements.declared[key] = Declared(
                "type" if name == "kind" else name, "double" if name == "weight" else ""
            )


def _as_json(text: str, kind: str) -> str:
    """GEXF 1.3 writes `[a, b]`, and earlier versions `a|b`."""
    text = text.strip()
    if text.startswith("["):
        items = next(
            csv.reader([text[1:-1].replace("\n", " ").replace("\r", " ")], skipinitialspace=True), []
        )
        items = [item[1:-1] if item[:1] == item[-1:] == "'" else item for item in items]
    else:
        items = text.split("|") if text else []
    return json.dumps(items) if kind.lower() in ("liststring", "listchar") else f"[{','.join(items)}]"
