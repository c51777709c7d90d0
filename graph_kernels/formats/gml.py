"""The Graph Modelling Language: nested lists of keys and values."""

import html.entities
import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.columns import as_text
from graph_kernels.formats.json_values import columns_of
from graph_kernels.formats.limits import MAX_NESTING, check_limit
from graph_kernels.formats.listing import Listing, parts_of
from graph_kernels.formats.source import Source
from graph_kernels.graph.assembly import Parts

Record = dict[str, Any]

# A key with its value, or a closing bracket, or a comment, or else a word that is out of place.
_ITEM = re.compile(r'([^\W\d][\w.-]*+)\s*+("[^"]*+"|\[|[^\s\[\]"#]++)|(\])|#[^\r\n]*+|(\S+)')
_ENTITY = re.compile(r"&(?:\w+|#(\d{1,7})|#[xX]([\da-fA-F]{1,6}));")
_NAMING_KEYS = frozenset(("id", "source", "target", "label"))
# NetworkX puts this before a list's sole item.
_LIST_START = "_networkx_list_start"


def read_gml(source: Source) -> Parts:
    graphs = _all(_parse(source.utf8().decode()), "graph")
    if len(graphs) != 1 or not isinstance(graph := graphs[0], dict):
        raise CodedError("INVALID_FILE", "A GML file must hold exactly one `graph [ ... ]`.")
    nodes, edges = (columns_of(_all(graph, unit), unit) for unit in ("node", "edge"))
    if graph.get("multigraph") == 1:
        edges.pop("key", None)
    ids = as_text(nodes.pop("id", pa.nulls(len(_all(graph, "node")))))
    sources, targets = (edges.pop(end, pa.nulls(len(_all(graph, "edge")))) for end in ("source", "target"))
    # The format's default is undirected.
    listing = Listing(
        ids, nodes, sources, targets, edges, str(graph.get("directed")).lower() in ("1", "true")
    )
    if not pc.match_substring_regex(ids, r"^-?\d+$").false_count:
        listing.labels = ("label", "name")
    return parts_of(listing, source.options, source.reading)


def _all(record: Record, key: str) -> list[Any]:
    found = record.get(key, [])
    return found if isinstance(found, list) else [found]


def _parse(text: str) -> Record:
    """A key that is repeated holds a list."""
    record: Record = {}
    outer: list[Record] = []
    for item in _ITEM.finditer(text):
        key, written, closing, stray = item.groups()
        if key:
            if key[0].isupper() and len(outer) < 2:
                key = key.lower() if key.lower() in ("graph", "node", "edge", "directed") else key
            value = {} if written == "[" else _value(written, key)
            if key not in record:
                record[key] = [] if value == _LIST_START else value
            elif type(record[key]) is list:
                record[key].append(value)
            else:
                record[key] = [record[key], value]
            if written == "[":
                outer.append(record)
                record = value
                check_limit(len(outer), MAX_NESTING, "levels of nesting")
        elif closing and outer:
            record = outer.pop()
        elif closing or stray:
            line = len((text[: item.start()] + ".").splitlines())
            raise CodedError("INVALID_FILE", f"Line {line}: {quoted(item[0])} is no GML key with a value.")
    if outer:
        raise CodedError("INVALID_FILE", "A `[` is never closed, so the GML file may be cut short.")
    return record


def _value(written: str, key: str) -> Any:
    if written[0] == '"':
        return _ENTITY.sub(_character, written[1:-1]) if "&" in written else written[1:-1]
    if key in _NAMING_KEYS:
        return written
    try:
        return int(written) if written.lstrip("+-").isdecimal() else float(written)
    except ValueError:
        return written


def _character(entity: re.Match[str]) -> str:
    if not entity.lastindex:
        return html.entities.html5.get(entity[0][1:], entity[0])
    code = int(entity[1]) if entity[1] else int(entity[2], 16)
    return chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else entity[0]
