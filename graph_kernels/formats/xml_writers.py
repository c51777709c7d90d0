"""Writes GraphML and GEXF, a column of a batch at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.formats.columns import refuse_characters, spelled_out
from graph_kernels.formats.flat_tables import FlatTables, batches
from graph_kernels.formats.xml_scan import OWN_TYPE
from graph_kernels.graph.properties import property_type

_TEXT = pa.large_string()
_XML_TYPES = {"integer": "long", "real": "double", "boolean": "boolean"}
# A parser would turn tabs and line ends in a value into spaces.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_PROLOGUE = '<?xml version="1.0" encoding="UTF-8"?>\n'
_OWN_NAMESPACE = 'xmlns:graphray="urn:graphray"'


def graphml(tables: FlatTables, direction: str) -> Iterator[Any]:
    nodes, edges = tables.nodes, tables.edges
    yield f'{_PROLOGUE}<graphml xmlns="http://graphml.graphdrawing.org/xmlns" {_OWN_NAMESPACE}>\n'.encode()
    for unit, table in (("node", nodes.select(range(1, nodes.num_columns))), ("edge", _attributes(edges))):
        yield _declarations(table, f'<key id="{unit[0]}{{}}" for="{unit}" attr.name="{{}}" attr.type="{{}}"')
    yield f'<graph edgedefault="{direction}" parse.nodeids="free">\n'.encode()
    for batch in batches(nodes):
        values = _values(batch.columns[1:], '<data key="n{}">', "</data>")
        yield _joined('<node id="', _escaped(batch["id"]), '">', *values, "</node>\n")
    for batch in batches(edges):
        values = _values(batch.columns[2:], '<data key="e{}">', "</data>")
        yield _joined("<edge", *_ends(batch), ">", *values, "</edge>\n")
    yield b"</graph>\n</graphml>\n"


def gexf(tables: FlatTables, direction: str) -> Iterator[Any]:
    nodes, edges = tables.nodes, tables.edges
    in_tag = ["weight"] if "weight" in edges.column_names and not edges["weight"].null_count else []
    yield f'{_PROLOGUE}<gexf xmlns="http://www.gexf.net/1.2draft" {_OWN_NAMESPACE} version="1.2">\n'.encode()
    yield f'<graph defaultedgetype="{direction}" mode="static">\n'.encode()
    for unit, table in (
        ("node", nodes.select(range(1, nodes.num_columns))),
        ("edge", _attributes(edges, *in_tag)),
    ):
        declared = _declarations(table, '<attribute id="{}" title="{}" type="{}"')
        yield (
            b'<attributes class="%b" mode="static">\n%b</attributes>\n' % (unit.encode(), declared)
            if declared
            else b""
        )
    yield b"<nodes>\n"
    for batch in batches(nodes):
        name = _escaped(batch["id"])
        yield _joined(
            '<node id="', name, '" label="', name, '">', *_attvalues(batch.columns[1:]), "</node>\n"
        )
    yield b"</nodes>\n<edges>\n"
    numbered = edges.add_column(0, "", pa.array(np.arange(len(edges))))
    for batch in batches(numbered):
        weight = _values(batch.select(in_tag).columns, ' weight="', '"')
        values = _attvalues(batch.columns[3 + len(in_tag) :])
        yield _joined(
            '<edge id="', _escaped(batch[0]), '"', *_ends(batch), *weight, ">", *values, "</edge>\n"
        )
    yield b"</edges>\n</graph>\n</gexf>\n"


def _attributes(edges: pa.Table, *others: str) -> pa.Table:
    return edges.drop_columns(["source", "target", *others])


def _declarations(table: pa.Table, opening: str) -> bytes:
    names = _escaped(pa.chunked_array([table.column_names], _TEXT)).to_pylist()
    kinds = map(property_type, table.schema.types)
    return "".join(
        f'{opening.format(number, name, _XML_TYPES.get(kind, "string"))} {OWN_TYPE}="{kind}"/>\n'
        for number, (name, kind) in enumerate(zip(names, kinds, strict=True))
    ).encode()


def _ends(batch: pa.Table) -> list[Any]:
    return [' source="', _escaped(batch["source"]), '" target="', _escaped(batch["target"]), '"']


def _attvalues(columns: list[pa.ChunkedArray]) -> list[Any]:
    values = _values(columns, '<attvalue for="{}" value="', '"/>')
    return ["<attvalues>", *values, "</attvalues>"] if values else []


def _values(columns: list[pa.ChunkedArray], before: str, after: str) -> list[pa.Array]:
    """A null is left out, tags and all."""
    return [
        _concatenated(before.format(number), _escaped(column), after).fill_null("")
        for number, column in enumerate(columns)
    ]


def _escaped(column: pa.ChunkedArray) -> pa.Array:
    texts = spelled_out(column.combine_chunks())
    if (
        not pa.types.is_primitive(column.type)
        and pc.match_substring_regex(texts, "[^ !#-%'-;=?-~]").true_count
    ):
        refuse_characters(texts, _FORBIDDEN, "XML")
        for character, escape in _ESCAPES.items():
            texts = pc.replace_substring(texts, character, escape)
    return texts


def _concatenated(*pieces: Any) -> pa.Array:
    return pc.binary_join_element_wise(*(pa.scalar(p, _TEXT) if type(p) is str else p for p in (*pieces, "")))


def _joined(*pieces: Any) -> Any:
    lines = _concatenated(*pieces)
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, pa.scalar("", _TEXT))[0].as_buffer()
