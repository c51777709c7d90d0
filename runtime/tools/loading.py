"""From text and uploaded files to a graph version."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from graph_kernels.errors import CodedError
from graph_kernels.formats.limits import MAX_CELLS, MAX_GROWTH
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.signatures import FORMAT_NAMES, STREAMED_FORMATS
from graph_kernels.graph.container import Graph
from graph_kernels.graph.quality import quality
from runtime.sessions.manifest import Manifest, StoredFile
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.fields import Filename
from runtime.tools.paging import Row
from runtime.tools.versions import ActiveGraph, active_graph

_BYTES_PER_UNIT_OF_WORK = 8
_MEMORY_PER_BYTE = 12
_USUAL_COMPRESSION = 5
_PACKED = (".gz", ".parquet")
STREAMED_ABOVE_BYTES = 1 << 28
_LEAST_STREAMING_BYTES = 1 << 29
_EDGES_IN_A_PARTITION = 1 << 24
PREPARED = "prepare_large_graph"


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


def _published(context: Context, graph: Graph, reading: Reading, operation: str) -> Row:
    context.report(0.8, "Storing the version")
    return {**active_graph(context, graph, context.stage_version(graph, operation)), "reading": reading}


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
    return Loaded(**_published(context, graph, reading, "load_graph"))


class FileOptions(ReadOptions, Appendable):
    nodes_filename: Filename | None = Field(
        None, description="An uploaded table of nodes and their properties."
    )


class UploadArguments(FileOptions):
    filename: Filename


class LoadedFile(Loaded):
    partitions: int | None = Field(None, exclude_if=lambda value: value is None)
    quality: dict[str, int | float | None] | None = Field(
        None,
        description="Of a streamed file: skipped rows, loops, parallel edges, isolated nodes and weights.",
        exclude_if=lambda value: value is None,
    )


def unpacked_size(file: StoredFile) -> int:
    return file.size * (_USUAL_COMPRESSION if file.filename.lower().endswith(_PACKED) else 1)


def uploads_of(arguments: Any, manifest: Manifest) -> list[StoredFile]:
    return [manifest.file(name) for name in (arguments.filename, arguments.nodes_filename) if name]


def streamed_estimate(size: int, arguments: Any, manifest: Manifest) -> Estimate:
    """The memory grows with the nodes and by a few bytes an edge, and the file's size bounds both."""
    whole = load_estimate(size, arguments, manifest)
    extension = Path((arguments.filename or "").lower().removesuffix(".gz")).suffix[1:]
    if FORMAT_NAMES.get(arguments.format or extension, "delimited") not in STREAMED_FORMATS:
        return whole
    base = load_estimate(0, arguments, manifest).memory_bytes
    least = base + min(_LEAST_STREAMING_BYTES, size * _MEMORY_PER_BYTE)
    return Estimate(whole.work, least + 2 * size, least_memory_bytes=least)


def _upload_estimate(arguments: UploadArguments, manifest: Manifest) -> Estimate:
    size = sum(map(unpacked_size, uploads_of(arguments, manifest)))
    streamed = streamed_estimate(size, arguments, manifest)
    if size > STREAMED_ABOVE_BYTES:
        return streamed
    return load_estimate(size, arguments, manifest)._replace(least_memory_bytes=streamed.least_memory_bytes)


@tool(
    Cost.TASK,
    reads=("file:{filename}", "file:{nodes_filename}"),
    writes=(GRAPH,),
    estimate=_upload_estimate,
    starts_session=True,
)
def load_graph_from_upload(context: Context, arguments: UploadArguments) -> LoadedFile:
    """Makes a graph from an uploaded file (CSV, Excel, Parquet, JSON, NPZ, GraphML, GEXF, GML, Pajek, MTX,
    SNAP), as a new version. The layout is detected; an error names any argument that is needed."""
    uploads = uploads_of(arguments, context.manifest)
    size, file = sum(map(unpacked_size, uploads)), (context.file(arguments.filename), arguments.filename)
    if size <= min(STREAMED_ABOVE_BYTES, context.memory_bytes / _MEMORY_PER_BYTE):
        try:
            return load_file(context, file, arguments, streamed=False)
        except CodedError as error:
            # It may have unpacked to more than is usual, and streaming allows more.
            if error.code != "LIMIT_EXCEEDED" or uploads[0].size * MAX_GROWTH <= MAX_CELLS:
                raise
    return load_file(context, file, arguments, streamed=True)


def load_file(
    context: Context,
    file: tuple[Path, str],
    arguments: FileOptions,
    *,
    streamed: bool,
    partitions: int | None = None,
) -> LoadedFile:
    from graph_kernels.formats.load import read_graph

    context.report(0.1, "Reading the file")
    name = arguments.nodes_filename
    nodes_file = (context.file(name), name) if name else None
    size = max(path.stat().st_size for path, _ in (file, nodes_file or file))
    scratch = Scratch(context.scratch_folder, size * MAX_GROWTH) if streamed else None
    onto = base_graph(context, arguments)
    graph, reading = read_graph(*file, arguments, nodes_file=nodes_file, onto=onto, scratch=scratch)
    if not streamed:
        return LoadedFile(**_published(context, graph, reading, "load_graph_from_upload"))
    graph = replace(graph, partitions=partitions or graph.num_edges // _EDGES_IN_A_PARTITION + 1)
    fields = _published(context, graph, reading, PREPARED)
    skipped = sum(rows.count for rows in reading.skipped if not rows.reason.endswith("comment"))
    counts = {"skipped_rows": skipped, **quality(context.staged_graph())._asdict()}
    return LoadedFile(**fields, partitions=graph.partitions, quality=counts)
