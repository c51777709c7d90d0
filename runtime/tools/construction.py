"""Tables turned into a property graph, which is kept as a data set."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from graph_kernels.construction import options
from graph_kernels.construction.options import Report, Wishes
from graph_kernels.formats.options import ColumnType, Delimiter, ReadOptions
from graph_kernels.graph.names import find_node
from runtime.assets import datasets
from runtime.assets.records import Asset
from runtime.sessions.manifest import Manifest
from runtime.tools.context import Context
from runtime.tools.datasets import (
    DATASETS,
    THE_DATASET,
    Dataset,
    DatasetArguments,
    LabelArguments,
    LoadedDataset,
    described,
    load_revision,
)
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, Result, tool
from runtime.tools.fields import Filename, Node, Whole
from runtime.tools.loading import Appendable, unpacked_size
from runtime.tools.lookups import GraphArguments, Shown, Summary, edge_row, summary
from runtime.tools.paging import Paged, Row, fitting, page_of

_MEMORY_PER_BYTE = 8
_GRAPHS_IN_A_TRIAL = 3
_REPORT_BYTES = {
    "notes": 1400,
    "edge_table_candidates": 300,
    "tables": 1500,
    "foreign_keys": 3000,
    "files": 900,
}
_AGENT_BYTES = {"questions": 1700, "proposals": 2000}
_SUMMARY_BYTES = 1400
_LAYOUT = ReadOptions.model_fields


class ConstructArguments(LabelArguments, Wishes):
    filenames: list[Filename] = Field(min_length=1, max_length=options.MAX_TABLES)
    mode: Literal["rules", "agent"] = "rules"
    questions: list[Annotated[str, Field(min_length=1, max_length=500)]] = Field(
        [], max_length=20, description="In agent mode, a model shapes the graph for these."
    )
    column_types: dict[str, ColumnType] | None = _LAYOUT["column_types"]  # type: ignore[assignment]
    day_first: bool | None = _LAYOUT["day_first"]  # type: ignore[assignment]
    decimal: Literal[".", ","] | None = _LAYOUT["decimal"]  # type: ignore[assignment]
    delimiter: Delimiter | None = _LAYOUT["delimiter"]  # type: ignore[assignment]
    encoding: str | None = _LAYOUT["encoding"]  # type: ignore[assignment]
    header: bool | None = _LAYOUT["header"]  # type: ignore[assignment]
    skip_lines: Whole = _LAYOUT["skip_lines"]  # type: ignore[assignment]
    comments: bool | None = _LAYOUT["comments"]  # type: ignore[assignment]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.questions and self.mode != "agent":
            raise ValueError('questions need mode="agent"')
        return self


class Constructed(Dataset):
    report: Report | None = Field(description="How the tables were read, and what was inferred.")
    truncated: bool = Field(
        description="get_graph_construction_status with full=true shows the whole report."
    )


def _estimate(arguments: ConstructArguments, manifest: Manifest) -> Estimate:
    size = sum(unpacked_size(manifest.file(name)) for name in arguments.filenames)
    if arguments.mode == "agent":
        # A wait for a model must not hold a worker of the small lane.
        return Estimate(math.inf, size * _MEMORY_PER_BYTE * _GRAPHS_IN_A_TRIAL)
    return Estimate(size, size * _MEMORY_PER_BYTE)


@tool(
    Cost.TASK,
    reads=("file:{filenames}",),
    writes=(DATASETS,),
    estimate=_estimate,
    background=True,
    needs_model=lambda arguments: arguments.mode == "agent",
)
def construct_graph(context: Context, arguments: ConstructArguments) -> Constructed:
    """Makes a property graph of uploaded tables (CSV, Parquet, Excel, SQLite, a SQL dump), kept as a data
    set. A row is a node `Table:key`; a foreign key is an edge to the parent; link tables and `edge_tables`
    become edges. Keys not declared or given are inferred: check the report, then load_constructed_graph."""
    from graph_kernels.construction.build import construct
    from graph_kernels.construction.sources import read_relations

    context.report(0.1, "Reading the tables")
    report, files = Report(), {name: context.file(name) for name in arguments.filenames}
    relations = read_relations(files, ReadOptions(**arguments.model_dump(include={*_LAYOUT})), report)
    context.report(0.2 if arguments.mode == "agent" else 0.5, "Following the keys")
    if arguments.mode == "agent":
        from runtime.consulting.designing import construct_with_model

        graph, report, facts = construct_with_model(
            context, relations, arguments, arguments.questions, report
        )
    else:
        graph, facts = construct(relations, arguments, report), {}
    context.report(0.8, "Storing the data set")
    shelf, name = context.assets, arguments.name or arguments.filenames[0].partition(".")[0] or "tables"
    shelf.path_to_stage(datasets.REPORT).write_bytes(report.model_dump_json().encode())
    facts |= datasets.stage_graph(shelf, graph, "construct_graph")
    dataset = shelf.stage("dataset", name, facts, arguments.visibility or "private")
    return Constructed(**described(dataset), **_abridged(report))


def _abridged(report: Report) -> Row:
    sizes = _REPORT_BYTES
    if report.questions or report.proposals:
        sizes = {name: most // 2 for name, most in sizes.items()} | _AGENT_BYTES
    parts = {name: fitting(getattr(report, name), most) for name, most in sizes.items()}
    shown = report.model_copy(update=parts)
    return {"report": shown, "truncated": shown != report}


class StatusArguments(DatasetArguments):
    full: bool = GraphArguments.model_fields["full"]  # type: ignore[assignment]


class Status(Constructed):
    status: Literal["ready"] = Field("ready", description="A data set exists only once it is complete.")
    revisions: list[Row] = Field(description="Newest first.")


@tool(Cost.TASK, reads=(THE_DATASET,))
def get_graph_construction_status(context: Context, arguments: StatusArguments) -> Status:
    """A data set's revisions, and the report on the tables that it was made from."""
    dataset = context.assets.open("dataset", arguments.dataset_id)
    history = context.assets.history(dataset)
    revisions = [_revision(each) for each in reversed(history)]
    report = datasets.open_report(context.assets, history[0] if history else dataset)
    shown: Row = (
        _abridged(report) if report and not arguments.full else {"report": report, "truncated": False}
    )
    if not arguments.full:
        revisions = fitting(revisions, _SUMMARY_BYTES // 3)
    shown["truncated"] |= len(revisions) < len(history)
    return Status(**described(dataset), **shown, revisions=revisions)


def _revision(dataset: Asset) -> Row:
    return {
        "revision": dataset.revision,
        **{name: dataset.facts[name] for name in ("operation", "num_nodes", "num_edges")},
    }


class CapabilityArguments(Arguments):
    dataset_id: str | None = None


class Capabilities(Result):
    formats: list[str]
    modes: list[str]
    operations: dict[str, str] = Field(description="Each with its arguments.")
    limits: dict[str, int]
    may_edit: bool | None = Field(description="Of the data set, if one was named.")


@tool(Cost.TASK, reads=(THE_DATASET,), starts_session=True)
def get_graph_construction_capabilities(context: Context, arguments: CapabilityArguments) -> Capabilities:
    """The formats and limits of construct_graph, and the arguments of each edit operation."""
    shelf, dataset_id = context.assets, arguments.dataset_id
    return Capabilities(
        formats=["csv", "tsv", "parquet", "arrow", "excel", "json", "sqlite", "sql"],
        modes=["rules", "agent"],
        operations={op: options.usage(op) for op in options.FORMS},
        limits={"tables": options.MAX_TABLES, "property_cells": options.MAX_PROPERTY_CELLS},
        may_edit=None
        if dataset_id is None
        else shelf.open("dataset", dataset_id).owner == shelf.session.scope,
    )


class RevisionArguments(DatasetArguments):
    revision: Whole | None = None


class ViewArguments(StatusArguments, RevisionArguments, Paged):
    node: Node | None = None
    edge_type: str | None = None
    offset: Whole = 0


class View(Dataset, Summary):
    rows: list[Row] = Field(description="Edges.")
    total: int
    truncated: bool


@tool(Cost.TASK, reads=(THE_DATASET,))
def get_constructed_graph(context: Context, arguments: ViewArguments) -> View:
    """A revision's types, properties and edges, each with its edge_id; `node` and `edge_type` pick edges."""
    from graph_kernels.construction.operations import of_type

    dataset = context.assets.open("dataset", arguments.dataset_id, arguments.revision)
    graph, shown = datasets.open_graph(context.assets, dataset), Shown(GraphArguments(full=arguments.full))
    wanted = (
        of_type(graph, "edge", arguments.edge_type) if arguments.edge_type else np.ones(graph.num_edges, bool)
    )
    if arguments.node is not None:
        node = find_node(graph, arguments.node)
        wanted = wanted & ((graph.sources == node) | (graph.targets == node))
    edges = np.flatnonzero(wanted)
    rows = [
        edge_row(graph, edge, shown) for edge in edges[arguments.offset :][: arguments.page_size].tolist()
    ]
    return View(
        **described(dataset),
        **summary(context, graph, shown),
        **page_of(rows, len(edges), arguments.offset, arguments, 2 * _SUMMARY_BYTES),
    )


class LoadArguments(Appendable, RevisionArguments):
    pass


@tool(Cost.TASK, reads=(THE_DATASET,), writes=(GRAPH,), starts_session=True)
def load_constructed_graph(context: Context, arguments: LoadArguments) -> LoadedDataset:
    """Makes a data set's latest revision, or the one given, the active graph."""
    return load_revision(
        context, arguments.dataset_id, arguments.revision, arguments, "load_constructed_graph"
    )
