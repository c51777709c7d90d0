"""A data set's revision as files: a graph's snapshot and, if it was made from tables, the report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from graph_kernels.construction.options import Report
from graph_kernels.graph.container import Graph
from graph_kernels.graph.snapshot import open_snapshot, write_snapshot
from runtime.assets.records import Asset
from runtime.assets.shelf import Shelf
from runtime.replies import not_found

REPORT = "report.json"
_SNAPSHOT = ("graph", "names")


def stage_graph(shelf: Shelf, graph: Graph, operation: str) -> dict[str, Any]:
    """Returns the revision's facts."""
    path, names_path = map(shelf.path_to_stage, _SNAPSHOT)
    write_snapshot(path, names_path, replace(graph, lineage=graph.lineage or shelf.token))
    return {
        "operation": operation,
        "num_nodes": graph.num_nodes,
        "num_edges": graph.num_edges,
        "constructed": graph.is_constructed,
    }


def snapshot_paths(shelf: Shelf, dataset: Asset) -> list[Path]:
    return [shelf.path(dataset, name) for name in _SNAPSHOT]


def open_graph(shelf: Shelf, dataset: Asset) -> Graph:
    try:
        path, names_path = snapshot_paths(shelf, dataset)
        return open_snapshot(path, names_path)
    except FileNotFoundError:
        # Leases order only one user's calls, so the owner of a shared one may just have deleted it.
        raise not_found("dataset", dataset.id, "See list_datasets.") from None


def open_report(shelf: Shelf, first_revision: Asset) -> Report | None:
    path = shelf.path(first_revision, REPORT)
    return Report.model_validate_json(path.read_bytes()) if path.exists() else None
