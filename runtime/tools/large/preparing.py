"""Large versions: making one from a file, listing them, and taking away what is known of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import to_json

from graph_kernels.graph.quality import quality
from runtime.sessions.manifest import Manifest, Version
from runtime.source_uris import fetched, filename_in
from runtime.tools.analysis import graph_estimate
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Arguments, Cost, Estimate, tool
from runtime.tools.evidence import Evidenced
from runtime.tools.fields import Filename, GraphVersion, Whole
from runtime.tools.loading import (
    PREPARED,
    STREAMED_ABOVE_BYTES,
    FileOptions,
    LoadedFile,
    load_file,
    streamed_estimate,
    unpacked_size,
    uploads_of,
)
from runtime.tools.paging import Paged, Row, table_page
from runtime.tools.stored import open_result
from runtime.tools.versions import ListingArguments, Versions, versions_page

_LARGE_EDGES = 10_000_000
# What a file is taken to hold while its size is unknown.
_USUAL_REMOTE_BYTES = 8 * STREAMED_ABOVE_BYTES


def _parsable(uri: str) -> str:
    urlsplit(uri)
    return uri


class PrepareArguments(FileOptions):
    filename: Filename | None = None
    uri: Annotated[str, Field(max_length=4000), AfterValidator(_parsable)] | None = Field(
        None, description="Instead of filename, where the operator allows it."
    )
    partitions: Annotated[Whole, Field(ge=1, le=4096)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.filename is None) == (self.uri is None):
            raise ValueError("give either filename or uri")
        return self


def _estimate(arguments: PrepareArguments, manifest: Manifest) -> Estimate:
    size = sum(map(unpacked_size, uploads_of(arguments, manifest)))
    return streamed_estimate(size + _USUAL_REMOTE_BYTES * bool(arguments.uri), arguments, manifest)


@contextmanager
def _opened(context: Context, arguments: PrepareArguments) -> Iterator[tuple[Path, str]]:
    if arguments.filename:
        yield context.file(arguments.filename), arguments.filename
    elif arguments.uri:
        with fetched(arguments.uri, context.settings, context.scope, context.scratch_folder) as path:
            yield path, filename_in(arguments.uri)


@tool(
    Cost.TASK,
    reads=("file:{filename}", "file:{nodes_filename}"),
    writes=(GRAPH,),
    estimate=_estimate,
    starts_session=True,
)
def prepare_large_graph(context: Context, arguments: PrepareArguments) -> LoadedFile:
    """As load_graph_from_upload, but streams the file, whatever its size, and counts its flaws."""
    with _opened(context, arguments) as file:
        return load_file(context, file, arguments, streamed=True, partitions=arguments.partitions)


def _is_large(version: Version) -> bool:
    return version.operation == PREPARED or version.num_edges >= _LARGE_EDGES


@tool(Cost.LOOKUP, reads=(GRAPH,))
def list_large_graph_versions(context: Context, arguments: ListingArguments) -> Versions:
    """The versions that were streamed, or have ten million edges or more."""
    return versions_page(context.manifest, filter(_is_large, context.manifest.versions.values()), arguments)


class ArtifactArguments(Arguments):
    graph_version: GraphVersion = None
    result_id: str | None = None


class LargeArtifact(Evidenced):
    artifact_id: str
    name: str
    media_type: str
    size: int
    summary: Row
    rows: list[Row] = Field(description="The first of a result's table.")


def _artifact_estimate(arguments: ArtifactArguments, manifest: Manifest) -> Estimate:
    if not arguments.result_id:
        return Estimate(graph_estimate(arguments, manifest).work)
    # The table is not at hand here, so it is taken to have a row for each node.
    rows = max((version.num_nodes for version in manifest.versions.values()), default=0)
    return Estimate(rows * 4, rows * 32, least_memory_bytes=0)


@tool(Cost.TASK, reads=(GRAPH,), estimate=_artifact_estimate)
def get_large_graph_artifact(context: Context, arguments: ArtifactArguments) -> LargeArtifact:
    """A result's whole table as a Parquet artifact or, without result_id, a version's quality as JSON."""
    if arguments.result_id:
        return _of_result(context, arguments.result_id)
    version = context.manifest.version(arguments.graph_version)
    graph, number = context.graph(version.graph_version), version.graph_version
    summary: dict[str, Any] = asdict(version) | {"partitions": graph.partitions}
    summary["quality"] = quality(graph)._asdict()
    del summary["snapshot_id"]
    artifact = context.stage_artifact(f"graph-v{number}-summary.json", "application/json", to_json(summary))
    return LargeArtifact(**vars(artifact), summary=summary, rows=[], evidence=context.evidence(graph, number))


def _of_result(context: Context, result_id: str) -> LargeArtifact:
    from graph_kernels.formats.table_writers import WRITERS

    table, evidence = open_result(context.blobs, context.session_id, result_id)
    writer = WRITERS["parquet"]

    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(writer.write(table.batches(writer.batch_rows)))

    artifact = context.stage_artifact(f"{result_id}.parquet", writer.media_type, write)
    summary = {"result_id": result_id, "total": len(table)}
    rows = table_page(context, table, Paged())["rows"]
    return LargeArtifact(**vars(artifact), summary=summary, rows=rows, evidence=evidence)
