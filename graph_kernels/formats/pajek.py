"""Pajek's networks: numbered vertices, then arcs and edges as pairs, lists or a matrix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.json_values import columns_of
from graph_kernels.formats.limits import MAX_UNNAMED_NODES, check_limit
from graph_kernels.formats.listing import Listing, parts_of
from graph_kernels.formats.source import Source
from graph_kernels.graph.assembly import Parts

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:nan|inf)")
_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")


@dataclass
class _Network:
    count: int = 0
    # How many vertices the first mode of a two-mode network has.
    first_mode: int = 0
    vertices: dict[int, dict[str, Any]] = field(default_factory=dict)
    edges: list[dict[str, Any]] = field(default_factory=list)
    two_way: list[bool] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    relation: str | None = None
    matrix_cells: int = 0

    def open_section(self, name: str, words: list[str]) -> None:
        if name == "vertices":
            self.count, self.first_mode = int(words[0]), int(words[1]) if words[1:] else 0
            check_limit(self.count, MAX_UNNAMED_NODES, "nodes")
            if name in self.sections or not 0 <= self.first_mode <= self.count:
                raise ValueError
        self.sections.append(name)
        self.relation = words[-1].lstrip(":") if words and words[0].startswith(":") else None
        self.matrix_cells = 0

    def add_line(self, words: list[str]) -> None:
        section = self.sections[-1]
        if section == "vertices":
            self._add_vertex(self._vertex(words[0]), words[1:])
        elif section == "matrix":
            self._add_cells(words)
        elif section.endswith("list"):
            for target in words[1:]:
                self._add_edge(words[0], target, {})
        else:
            # A comma can only be a decimal mark here.
            has_weight = words[2:] and _NUMBER.fullmatch(weight := words[2].replace(",", "."))
            rest = _pairs(words[2 + bool(has_weight) :])
            self._add_edge(words[0], words[1], {"weight": float(weight), **rest} if has_weight else rest)

    def _add_vertex(self, number: int, words: list[str]) -> None:
        if number in self.vertices:
            raise ValueError
        vertex: dict[str, Any] = {"label": words.pop(0)} if words else {}
        for axis in "xyz":
            if words and _NUMBER.fullmatch(words[0]):
                vertex[axis] = float(words.pop(0))
        if words and (words[0].lower() in _SHAPES or (len(words) % 2 and "x" in vertex)):
            vertex["shape"] = words.pop(0)
        self.vertices[number] = _pairs(words) | vertex

    def _add_cells(self, words: list[str]) -> None:
        for value in map(float, words):
            row, column = divmod(self.matrix_cells, self.count - self.first_mode)
            self.matrix_cells += 1
            if value:
                self._add_edge(row + 1, self.first_mode + column + 1, {"weight": value})

    def _add_edge(self, source: str | int, target: str | int, edge: dict[str, Any]) -> None:
        edge["source"], edge["target"] = self._vertex(source), self._vertex(target)
        if self.relation:
            edge["type"] = self.relation
        self.edges.append(edge)
        section = self.sections[-1]
        self.two_way.append(section.startswith("edges") or (section == "matrix" and self.first_mode > 0))

    def _vertex(self, word: str | int) -> int:
        if not 1 <= (number := int(word)) <= self.count:
            raise ValueError
        return number


def _pairs(words: list[str]) -> dict[str, Any]:
    """Drawing options and other attributes. A time span such as `[1-5]` may close the line."""
    if not words:
        return {}
    pairs: dict[str, Any] = {"times": words.pop()} if words[-1].startswith("[") and len(words) % 2 else {}
    for key, value in zip(words[::2], words[1::2], strict=True):
        pairs[key] = float(value) if _NUMBER.fullmatch(value) else value
    return pairs


def _lines(source: Source) -> Iterator[tuple[int, bytes, list[str]]]:
    for number, line in enumerate(source.utf8().splitlines(), 1):
        text = line.decode()
        words = [inner or bare for inner, bare in _WORD.findall(text)] if '"' in text else text.split()
        if words and not words[0].startswith(("%", "#")):
            yield number, line, words


def read_pajek(source: Source) -> Parts:
    network = _Network()
    for number, line, words in _lines(source):
        try:
            if not words[0].startswith("*"):
                network.add_line(words)
            elif (name := words[0][1:].lower()) in ("vertices", *_EDGE_SECTIONS):
                network.open_section(name, words[1:])
            elif name in ("partition", "vector", "permutation", "cluster") and network.sections:
                source.reading.note(f"The network ends at line {number}. What follows it was not read.")
                break
            elif name != "network" or network.sections:
                raise ValueError
        except (ValueError, IndexError, ZeroDivisionError):
            message = (
                f"Line {number}, {quoted(line.decode())}, does not fit a Pajek file of one network with "
                f"{network.count:,} vertices, numbered from 1. Put quotes around a label that has spaces."
            )
            raise CodedError("INVALID_FILE", message) from None
    if "vertices" not in network.sections:
        raise CodedError("INVALID_FILE", "A Pajek file needs a line such as `*Vertices 10`.")
    places = np.full(network.count, -1)
    places[np.fromiter(network.vertices, np.int64) - 1] = np.arange(len(network.vertices))
    described = columns_of([*network.vertices.values()], "node")
    nodes = {name: column.take(pa.array(places, mask=places < 0)) for name, column in described.items()}
    edges = columns_of(network.edges, "edge")
    sources, targets = (edges.pop(end, pa.nulls(0)) for end in ("source", "target"))
    ids, directed = pa.array(np.arange(1, network.count + 1)), not network.sections[-1].startswith("edges")
    listing = Listing(ids, nodes, sources, targets, edges, directed, np.array(network.two_way), ("label",))
    return parts_of(listing, source.options, source.reading)
