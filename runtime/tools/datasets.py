"""Data sets: graphs that a user keeps across sessions, and the built-in ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from graph_kernels.errors import CodedError, listed, quoted
from graph_kernels.graph.container import Graph
from runtime.assets import datasets
from runtime.assets.citations import CITATIONS, fetched
from runtime.assets.records import Asset, Visibility
from runtime.replies import not_found
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, Result, tool
from runtime.tools.fields import Title, Whole
from runtime.tools.loading import Appendable, base_graph
from runtime.tools.paging import Paged, Row, page_of
from runtime.tools.versions import ActiveGraph, active_graph

DATASETS = "datasets"
THE_DATASET = "construction:{dataset_id}"

_BUILT_IN = {
    "karate": (34, 78),
    "les_miserables": (77, 254),
    **{name: (known.num_nodes, known.num_edges) for name, known in CITATIONS.items()},
}


class DatasetArguments(Arguments):
    dataset_id: str


class Dataset(Result):
    dataset_id: str
    name: str
    revision: int
    visibility: Visibility
    owner: str
    num_nodes: int
    num_edges: int
    constructed: bool = Field(description="Whether it was made from tables.")


def described(dataset: Asset) -> Row:
    return {
        "dataset_id": dataset.id,
        "name": dataset.name,
        "revision": dataset.revision,
        "visibility": dataset.visibility,
        "owner": dataset.owner.user,
        **{fact: dataset.facts[fact] for fact in ("num_nodes", "num_edges", "constructed")},
    }


class ListingArguments(Paged):
    offset: Whole = 0


class Datasets(Result):
    rows: list[Row]
    total: int
    truncated: bool


@tool(Cost.TASK, reads=(DATASETS,), starts_session=True)
def list_datasets(context: Context, arguments: ListingArguments) -> Datasets:
    """The built-in data sets, then the user's own and those shared in the tenant, newest first."""
    built_in = [
        {"dataset_id": name, "name": name, "built_in": True, "num_nodes": nodes, "num_edges": edges}
        for name, (nodes, edges) in _BUILT_IN.items()
    ]
    saved, total = context.assets.page(
        "dataset", max(0, arguments.offset - len(built_in)), arguments.page_size
    )
    rows = [*built_in[arguments.offset :], *map(described, saved)][: arguments.page_size]
    return Datasets(**page_of(rows, len(built_in) + total, arguments.offset, arguments))


class LoadArguments(Appendable):
    dataset_id: Title | None = None
    name: Title | None = None
    revision: Whole | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.dataset_id is None) == (self.name is None):
            raise ValueError("give either dataset_id or name")
        return self


class LoadedDataset(ActiveGraph):
    dataset_id: str
    revision: int


def _load_estimate(arguments: LoadArguments, manifest: Manifest) -> Estimate:
    if (arguments.dataset_id or arguments.name or "").lower() in CITATIONS:
        # A download must not hold a worker of the small lane.
        return Estimate(work=math.inf)
    return graph_estimate(arguments, manifest) if arguments.append and manifest.active else Estimate()


@tool(Cost.TASK, reads=(DATASETS, THE_DATASET), writes=(GRAPH,), estimate=_load_estimate, starts_session=True)
def load_dataset(context: Context, arguments: LoadArguments) -> LoadedDataset:
    """Makes a data set the active graph, by id or name. Built in: karate, les_miserables and, with features,
    labels and splits, cora, citeseer and pubmed."""
    dataset_id = arguments.dataset_id or _id_of(context, arguments.name or "")
    if dataset_id.lower() not in _BUILT_IN:
        return load_revision(context, dataset_id, arguments.revision, arguments, "load_dataset")
    if arguments.revision not in (None, 1):
        raise not_found("revision", str(arguments.revision), "A built-in data set has only revision 1.")
    active = _activate(context, _built_in(context, dataset_id.lower()), arguments, "load_dataset")
    return LoadedDataset(**active, dataset_id=dataset_id.lower(), revision=1)


def load_revision(
    context: Context, dataset_id: str, revision: int | None, arguments: Appendable, operation: str
) -> LoadedDataset:
    shelf = context.assets
    dataset = shelf.open("dataset", dataset_id, revision)
    graph, stored = datasets.open_graph(shelf, dataset), datasets.snapshot_paths(shelf, dataset)
    active = _activate(context, graph, arguments, operation, stored)
    return LoadedDataset(**active, dataset_id=dataset.id, revision=dataset.revision)


def _activate(
    context: Context, graph: Graph, arguments: Appendable, operation: str, stored: Sequence[Path] = ()
) -> Row:
    from graph_kernels.graph.assembly import appended

    if onto := base_graph(context, arguments):
        graph, stored = appended(onto, graph), ()
    return active_graph(context, graph, context.stage_version(graph, operation, stored))


def _id_of(context: Context, name: str) -> str:
    """The user's own goes before a built-in one, and that before what another user has shared."""
    found = context.assets.named("dataset", name)
    own = [dataset for dataset in found if dataset.owner == context.assets.session.scope]
    if not own and name.lower() in _BUILT_IN:
        return name
    ids = [dataset.id for dataset in own or found]
    if len(ids) > 1:
        message = f"Several data sets are named {quoted(name)}. Pass `dataset_id` as one of {listed(ids)}."
        raise CodedError("INVALID_ARGUMENT", message)
    if not ids:
        raise not_found("dataset", name, "See list_datasets.")
    return ids[0]


def _built_in(context: Context, name: str) -> Graph:
    from graph_kernels.formats import built_in
    from graph_kernels.graph.assembly import assemble

    if known := CITATIONS.get(name):
        context.report(0.1, "Fetching the data set")
        parts = built_in.citations(fetched(name, context.settings), known.num_nodes, known.num_features)
    else:
        parts = built_in.karate() if name == "karate" else built_in.les_miserables()
    return assemble(parts)[0]


class LabelArguments(Arguments):
    name: Title | None = None
    visibility: Visibility | None = None


class SaveArguments(LabelArguments):
    dataset_id: str | None = Field(None, description="Save as this one's next revision.")


@tool(Cost.TASK, reads=(GRAPH,), writes=(DATASETS, THE_DATASET), estimate=graph_estimate, needs_approval=True)
def save_as_dataset(context: Context, arguments: SaveArguments) -> Dataset:
    """Keeps the active graph for the user's other sessions. `tenant` lets colleagues read it."""
    shelf = context.assets
    base = None if arguments.dataset_id is None else shelf.open_to_change("dataset", arguments.dataset_id)
    facts = datasets.stage_graph(shelf, context.graph(), "save_as_dataset")
    if base is None:
        saved = shelf.stage("dataset", arguments.name or "graph", facts, arguments.visibility or "private")
    else:
        label = replace(base, **arguments.model_dump(include={"name", "visibility"}, exclude_none=True))
        saved = shelf.stage_revision(label, facts)
    return Dataset(**described(saved))


class UpdateArguments(LabelArguments, DatasetArguments):
    pass


@tool(Cost.TASK, writes=(DATASETS, THE_DATASET), needs_approval=True)
def update_dataset(context: Context, arguments: UpdateArguments) -> Dataset:
    """Renames a data set, shares it with the tenant, or makes it private."""
    dataset = context.assets.relabel("dataset", arguments.dataset_id, arguments.name, arguments.visibility)
    return Dataset(**described(dataset))


@tool(Cost.TASK, writes=(DATASETS, THE_DATASET), needs_approval=True)
def delete_dataset(context: Context, arguments: DatasetArguments) -> Dataset:
    """Deletes a data set with all its revisions, for good. Graphs loaded from it are kept."""
    return Dataset(**described(context.assets.delete("dataset", arguments.dataset_id)))
