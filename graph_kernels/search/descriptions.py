"""What is searched of a node or an edge: as indexes of its words, and as one text for a model."""

from collections.abc import Iterator
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Integers
from graph_kernels.graph.container import Graph
from graph_kernels.graph.properties import property_type
from graph_kernels.search.word_index import WordIndex, index_words

Kind = Literal["node", "edge"]

# More than any model's tokens cover.
_LONGEST_DESCRIPTION = 4000
_TEXT = pa.large_string()


def count_of(graph: Graph, kind: Kind) -> int:
    return graph.num_nodes if kind == "node" else graph.num_edges


def name_words(graph: Graph) -> WordIndex:
    return graph.derived.get("name-words", WordIndex, lambda: index_words([graph.names], graph.num_nodes))


def detail_words(graph: Graph, kind: Kind) -> WordIndex:
    def build() -> WordIndex:
        columns = (column for _, column in _details(graph, kind, "integer", "date"))
        return index_words(columns, count_of(graph, kind))

    return graph.derived.get(f"{kind}-words", WordIndex, build)


def descriptions(graph: Graph, kind: Kind, items: Integers) -> pa.LargeStringArray:
    """Such as `Ada Lovelace, Person, born: London`, or `Ada Lovelace worked with Charles Babbage`."""
    details = [(name, _as_text(column.take(items))) for name, column in _details(graph, kind)]
    if kind == "node":
        subject = graph.names.take(items)
    else:
        source, target = (graph.names.take(ends[items]) for ends in (graph.sources, graph.targets))
        relation = [details.pop(0)[1]] if "type" in graph.edge_data else []
        subject = _joined(" ", source, *relation, target)
    # A model reads `worksAt` and `works_at` better as two words.
    spaced = pc.replace_substring_regex(pc.replace_substring(subject, "_", " "), "([a-z])([A-Z])", r"\1 \2")
    labelled = (pc.binary_replace_slice(text, 0, 0, name and f"{name}: ") for name, text in details)
    return pc.utf8_slice_codeunits(_joined(", ", spaced, *labelled), 0, _LONGEST_DESCRIPTION)


def _details(graph: Graph, kind: Kind, *other_types: str) -> Iterator[tuple[str, pa.Array]]:
    """The columns of text, of lists of text, and of these types. Only a property has a name."""
    data, properties = getattr(graph, f"{kind}_data"), getattr(graph, f"{kind}_properties")
    own = [("", data[name]) for name in ("type", "label", "text") if name in data]
    for name, column in (*own, *properties.items()):
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            if _is_text(column.type.value_type):
                yield name, column
        elif _is_text(column.type) or property_type(column.type) in other_types:
            yield name, column


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), _TEXT) or (pa.types.is_dictionary(kind) and _is_text(kind.value_type))


def _as_text(column: pa.Array) -> pa.LargeStringArray:
    if pa.types.is_nested(column.type):
        return pc.binary_join(column.cast(pa.large_list(_TEXT)), pa.scalar(", ", _TEXT))
    return column.cast(_TEXT)


def _joined(separator: str, *parts: pa.Array) -> pa.LargeStringArray:
    return pc.binary_join_element_wise(*parts, pa.scalar(separator, _TEXT), null_handling="skip")
