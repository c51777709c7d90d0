"""Statements of the form source, relation, target as the parts of a directed graph."""

from collections.abc import Sequence

import pyarrow as pa

from graph_kernels.graph.assembly import Parts


def parts_of_triples(triples: Sequence[tuple[str, str, str]], properties: dict[str, pa.Array]) -> Parts:
    """A property that no triple has is left out."""
    text = pa.large_string()
    nodes = pa.array([name for triple in triples for name in triple[::2]], text).dictionary_encode()
    sources, targets = nodes.indices.to_numpy().reshape(-1, 2).T
    return Parts(
        nodes.dictionary,
        sources,
        targets,
        declared_directed=True,
        edge_data={"type": pa.array([triple[1] for triple in triples], text).dictionary_encode()},
        edge_properties={name: each for name, each in properties.items() if each.null_count < len(each)},
    )
