"""Streams an XML file past a reader, and gathers the typed attributes that GraphML and GEXF declare."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_NESTING, check_limit, check_table_size
from graph_kernels.formats.listing import Listing
from graph_kernels.formats.options import ColumnType, ReadOptions
from graph_kernels.formats.source import Source

Tag = dict[str, str]

# On the declaration of an attribute whose type the format has no word for.
OWN_TYPE = "graphray:type"

_ARROW_TYPES = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte"), (pa.int64(), pa.float64())),
    **dict.fromkeys(("float", "double"), (pa.float64(),)),
    **dict.fromkeys(("boolean", "bool"), (pa.bool_(),)),
}
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']((?!utf)[\w-]+)""", re.IGNORECASE)


def scan(
    source: Source, opens: Mapping[str, Callable[[Tag], Any]], closes: Mapping[str, Callable[[], Any]]
) -> None:
    """Calls the handler for each element's name, without its prefix.

    One that opens may return a function, which is given the element's text when it closes.
    """
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    takers: list[Any] = []
    pieces: list[str] = []

    def start(name: str, tag: Tag) -> None:
        handler = opens.get(name) or opens.get(name.rpartition(":")[2])
        takers.append(handler and handler(tag))
        pieces.clear()
        if len(takers) > MAX_NESTING:
            check_limit(len(takers), MAX_NESTING, "levels of nesting")

    def end(name: str) -> None:
        if taker := takers.pop():
            taker("".join(pieces))
        elif handler := closes.get(name.rpartition(":")[2]):
            handler()
        pieces.clear()

    def check_doctype(name: str, system_id: str | None, public_id: str | None, has_subset: bool) -> None:
        if has_subset or re.search(rb"&(?!(lt|gt|amp|quot|apos|#\w+);)", text):
            raise CodedError(
                "INVALID_FILE", "XML entities are never expanded. Save the file without a DOCTYPE."
            )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = pieces.append
    parser.StartDoctypeDeclHandler = check_doctype
    if not source.options.encoding and (declared := _DECLARED_ENCODING.match(source.content[:200].tobytes())):
        source = Source(source.content, ReadOptions(encoding=declared[1].decode()), source.reading)
    text = source.utf8().lstrip()
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise CodedError(
            "INVALID_FILE", f"This is not well-formed XML, or it is cut short: {error}."
        ) from None


@dataclass
class Declared:
    name: str
    type: str = "string"
    own_type: str | None = None
    default: str | None = None


@dataclass
class Elements:
    """The nodes or the edges of a file."""

    unit: str
    count: int = 0
    declared: dict[str, Declared] = field(default_factory=dict)
    # By an attribute's key: the text that each element has for it, if it has any.
    cells: defaultdict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))

    def columns(self, options: ReadOptions) -> tuple[dict[str, pa.Array], dict[str, ColumnType]]:
        """The attributes by name, and the types of those that are still text."""
        keys = {**self.declared, **{key: Declared(key) for key in self.cells if key not in self.declared}}
        check_table_size(self.count, len(keys))
        # NetworkX declares an attribute once for each type that its values have.
        by_name = defaultdict(list)
        for key, declared in keys.items():
            by_name[declared.name].append(key)
        columns, types = {}, {}
        for name, own in by_name.items():
            texts = pc.coalesce(*map(self.texts, own))
            default = next((keys[key].default for key in own if keys[key].default is not None), None)
            columns[name] = texts = texts if default is None else texts.fill_null(default)
            kinds = [_ARROW_TYPES.get(keys[key].type.lower(), ()) for key in own]
            if all(kinds) and name not in (options.column_types or {}):
                columns[name] = self._cast(name, texts, min(kinds, key=len))
            if (own_type := keys[own[0]].own_type) in get_args(ColumnType):
                types[name] = own_type
        return columns, types  # type: ignore[return-value]

    def texts(self, key: str) -> pa.Array:
        given = self.cells.get(key, {})
        places = np.full(self.count, -1)
        places[np.fromiter(given, np.int64, len(given))] = np.arange(len(given))
        return pa.array([*given.values()], pa.large_string()).take(pa.array(places, mask=places < 0))

    def _cast(self, name: str, texts: pa.Array, kinds: tuple[pa.DataType, ...]) -> pa.Array:
        trimmed = pc.utf8_trim_whitespace(texts)
        trimmed = pc.if_else(pc.equal(trimmed, ""), None, trimmed)
        problem = ""
        for kind in kinds:
            try:
                return trimmed.cast(kind)
            except pa.ArrowInvalid as error:
                problem = quoted(str(error), 120)
        message = (
            f"The {self.unit} attribute {quoted(name)} does not fit its declared type: {problem}. "
            "Correct it, or make it text in `column_types`."
        )
        raise CodedError("INVALID_FILE", message)


@dataclass
class XmlGraph:
    """What GraphML and GEXF share."""

    nodes: Elements = field(default_factory=lambda: Elements("node"))
    edges: Elements = field(default_factory=lambda: Elements("edge"))
    ids: list[str | None] = field(default_factory=list)
    sources: list[str | None] = field(default_factory=list)
    targets: list[str | None] = field(default_factory=list)
    # The elements that are open, each with its number. A node may hold a graph.
    open: list[tuple[Elements, int]] = field(default_factory=list)
    graphs: int = 0

    def open_node(self, tag: Tag) -> None:
        self.ids.append(tag.get("id"))
        self.open.append((self.nodes, self.nodes.count))
        self.nodes.count += 1

    def open_edge(self, tag: Tag) -> None:
        self.sources.append(tag.get("source"))
        self.targets.append(tag.get("target"))
        self.open.append((self.edges, self.edges.count))
        self.edges.count += 1

    def count_graph(self) -> None:
        self.graphs += not self.open
        if self.graphs > 1:
            raise CodedError("INVALID_FILE", "The file holds several graphs. Save each in a file of its own.")

    def listing(self, options: ReadOptions, directed: bool | None) -> Listing:
        if not self.graphs:
            raise CodedError("INVALID_FILE", "The file has no <graph> element.")
        ids, sources, targets = (
            pa.array(own, pa.large_string()) for own in (self.ids, self.sources, self.targets)
        )
        (nodes, node_types), (edges, edge_types) = self.nodes.columns(options), self.edges.columns(options)
        return Listing(ids, nodes, sources, targets, edges, directed, None, (), node_types, edge_types)
