"""The way out: a graph becomes one file or two, which load as the same graph."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.formats import xml_writers
from graph_kernels.formats.array_writers import write_graph_data, write_npz
from graph_kernels.formats.flat_tables import batches, flat_tables
from graph_kernels.formats.options import ExportFormat
from graph_kernels.formats.table_writers import WRITERS, formulas_in
from graph_kernels.graph.container import Graph
from graph_kernels.graph.symmetry import is_symmetric


class OutFile(NamedTuple):
    # What follows the stem in its name.
    ending: str
    media_type: str
    write: Callable[[Path], None]


def export(graph: Graph, name: ExportFormat) -> tuple[list[OutFile], list[str]]:
    """The files, of which a second is the table of nodes, and what their reader should know."""
    graph = _without_seeming_mirrors(graph)
    if name == "npz":
        return [OutFile(".npz", "application/octet-stream", partial(write_npz, graph))], []
    if name == "json":
        return [OutFile(".json", "application/json", partial(write_graph_data, graph))], []
    tables = flat_tables(graph, with_direction=name in WRITERS)
    if name == "graphml" or name == "gexf":
        pieces = getattr(xml_writers, name)(tables, "directed" if graph.is_directed else "undirected")
        return [OutFile(f".{name}", f"application/{name}+xml", partial(_write, pieces))], tables.notes
    if name == "csv" and any(map(_has_formulas, (tables.nodes, tables.edges))):
        tables.notes.append("Text that a spreadsheet would run as a formula has gained a leading apostrophe.")
    writer = WRITERS[name]
    files = [
        OutFile(f"-{part}.{name}", writer.media_type, partial(_write, writer.write(batches(table))))
        for part, table in (("edges", tables.edges), ("nodes", tables.nodes))
    ]
    return files, tables.notes


def _without_seeming_mirrors(graph: Graph) -> Graph:
    """A reader would merge undirected parallel edges that happen to be stored as mirror pairs."""
    if graph.is_directed or not is_symmetric(graph):
        return graph
    ends = (graph.sources, graph.targets)
    return replace(graph, sources=np.minimum(*ends), targets=np.maximum(*ends))


def _has_formulas(table: pa.Table) -> bool:
    texts = [column for column in table.columns if column.type == pa.large_string()]
    return any(formulas_in(column).true_count for column in (*texts, pa.array(table.column_names)))


def _write(pieces: Iterable[Any], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
