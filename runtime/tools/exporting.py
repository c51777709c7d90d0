"""A graph version as a file to take away."""

from typing import Self

from pydantic import Field, model_validator

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.options import ExportFormat
from graph_kernels.graph.container import Graph
from runtime.sessions.manifest import Manifest
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.edit_arguments import PropertyName
from runtime.tools.editing import matched_rows
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import GraphVersion

# Writing an edge as text, against reading it in a kernel.
_WORK_PER_EDGE = 10


class ExportArguments(Arguments):
    format: ExportFormat
    result_ids: list[str] = Field([], max_length=100, description="Their columns become properties.")
    property_names: list[PropertyName] = Field([], description="One for each result.")
    graph_version: GraphVersion = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.property_names and len(self.property_names) != len(self.result_ids):
            raise ValueError("give as many property_names as result_ids, or none")
        return self


class Exported(Evidenced):
    artifact_id: str
    name: str
    media_type: str
    size: int
    nodes_artifact_id: str | None = Field(description="For csv and parquet, the table of nodes.")
    num_nodes: int
    num_edges: int


def _estimate(arguments: ExportArguments, manifest: Manifest) -> Estimate:
    estimate = graph_estimate(arguments, manifest)
    return estimate._replace(work=estimate.work * _WORK_PER_EDGE)


@tool(Cost.TASK, reads=(GRAPH,), estimate=_estimate)
def export_graph(context: Context, arguments: ExportArguments) -> Exported:
    """Writes the graph to a file, as an artifact; create_link gives its URL. csv and parquet make a table of
    edges and one of nodes."""
    from graph_kernels.formats.export import export

    number = context.manifest.version(arguments.graph_version).graph_version
    graph, notes = context.graph(number), []
    names = arguments.property_names or [""] * len(arguments.result_ids)
    for result_id, name in zip(arguments.result_ids, names, strict=True):
        graph, note = _with_result(context, graph, result_id, name)
        notes.append(note)
    files, format_notes = export(graph, arguments.format)
    main, *nodes = (
        context.stage_artifact(f"graph-v{number}{file.ending}", file.media_type, file.write) for file in files
    )
    return Exported(
        **vars(main),
        nodes_artifact_id=nodes[0].artifact_id if nodes else None,
        num_nodes=graph.num_nodes,
        num_edges=graph.num_edges,
        evidence=context.evidence(graph, number, *notes[:20], *format_notes),
    )


def _with_result(context: Context, graph: Graph, result_id: str, given_name: str) -> tuple[Graph, str]:
    """A property is named after its column, unless a name is given."""
    from graph_kernels.graph.editing import with_column

    kind, rows, note = matched_rows(context, graph, result_id)
    identifying = ("edge_id", "source", "target", "weight") if kind == "edge" else ("node",)
    columns = [name for name in rows.column_names if name not in identifying]
    if not columns:
        raise CodedError("INVALID_ARGUMENT", f"The result {quoted(result_id)} has no column of values.")
    added = []
    for column in columns:
        stem = (given_name if len(columns) == 1 else f"{given_name}_{column}") if given_name else column
        taken = getattr(graph, f"{kind}_properties")
        choices = [stem, *(f"{stem}_{count + 2}" for count in range(len(taken)))]
        name = next(choice for choice in choices if choice not in taken)
        graph = with_column(graph, kind, name, rows[column].combine_chunks())
        added.append(name)
    return graph, f"{quoted(', '.join(added), 60)}: {note}"
