"""From text and uploaded files to a graph version."""

from pydantic import Field

from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.graph.container import Graph
from runtime.sessions.manifest import Manifest, StoredFile
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.fields import Filename
from runtime.tools.versions import ActiveGraph, active_graph

_BYTES_PER_UNIT_OF_WORK = 8
_MEMORY_PER_BYTE = 12
_USUAL_COMPRESSION = 5


class Appendable(Arguments):
    append: bool = Field(False, description="Add to the active graph instead of replacing it.")


class Loaded(ActiveGraph):
    reading: Reading = Field(description="How the input was read. Check it before relying on the graph.")


def load_estimate(size: int, arguments: Appendable, manifest: Manifest) -> Estimate:
    base = graph_estimate(arguments, manifest) if arguments.append and manifest.active else Estimate()
    return Estimate(base.work + size / _BYTES_PER_UNIT_OF_WORK, base.memory_bytes + size * _MEMORY_PER_BYTE)


def base_graph(context: Context, arguments: Appendable) -> Graph | None:
    graph = context.graph() if arguments.append and context.manifest.active else None
    return graph if graph and graph.num_nodes else None


def _publish(context: Context, graph: Graph, reading: Reading, operation: str) -> Loaded:
    context.report(0.8, "Storing the version")
    return Loaded(**active_graph(context, graph, context.stage_version(graph, operation)), reading=reading)


class EdgeTextArguments(Appendable):
    edge_text: str = Field(description="One edge a line: `source target`, or `source target weight`.")
    directed: bool | None = ReadOptions.model_fields["directed"]  # type: ignore[assignment]


def _text_estimate(arguments: EdgeTextArguments, manifest: Manifest) -> Estimate:
    return load_estimate(len(arguments.edge_text), arguments, manifest)


@tool(Cost.TASK, writes=(GRAPH,), estimate=_text_estimate, starts_session=True)
def load_graph(context: Context, arguments: EdgeTextArguments) -> Loaded:
    """Makes a graph from a list of edges given as text, as a new active version. Repeated lines are parallel
    edges. Say whether the graph is directed if you know."""
    from graph_kernels.formats.load import read_edge_text

    graph, reading = read_edge_text(
        arguments.edge_text, arguments.directed, onto=base_graph(context, arguments)
    )
    return _publish(context, graph, reading, "load_graph")


class UploadArguments(ReadOptions, Appendable):
    filename: Filename
    nodes_filename: Filename | None = Field(
        None, description="An uploaded table of nodes and their properties."
    )


def unpacked_size(file: StoredFile) -> int:
    return file.size * (_USUAL_COMPRESSION if file.filename.lower().endswith(".gz") else 1)


def _upload_estimate(arguments: UploadArguments, manifest: Manifest) -> Estimate:
    files = [manifest.file(name) for name in (arguments.filename, arguments.nodes_filename) if name]
    return load_estimate(sum(map(unpacked_size, files)), arguments, manifest)


@tool(
    Cost.TASK,
    reads=("file:{filename}", "file:{nodes_filename}"),
    writes=(GRAPH,),
    estimate=_upload_estimate,
    starts_session=True,
)
def load_graph_from_upload(context: Context, arguments: UploadArguments) -> Loaded:
    """Makes a graph from an uploaded file (CSV, Excel, Parquet, JSON, NPZ, GraphML, GEXF, GML, Pajek, MTX,
    SNAP), as a new version. The layout is detected; an error names any argument that is needed."""
    from graph_kernels.formats.load import read_graph

    context.report(0.1, "Reading the file")
    nodes = arguments.nodes_filename
    graph, reading = read_graph(
        context.file(arguments.filename),
        arguments.filename,
        arguments,
        nodes_file=(context.file(nodes), nodes) if nodes else None,
        onto=base_graph(context, arguments),
    )
    return _publish(context, graph, reading, "load_graph_from_upload")
