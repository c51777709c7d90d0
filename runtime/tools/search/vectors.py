"""The stored vectors of a version's nodes or edges, and the job that builds what a search cannot wait for."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.arrays import Integers
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.graph.container import Graph
from graph_kernels.search.descriptions import Kind, count_of, descriptions
from graph_kernels.search.vectors import LEAST_COSINE, Packed, Packer, joined
from graph_kernels.search.word_index import Singles
from runtime.sessions.indexes import Index
from runtime.sessions.manifest import Manifest, Version
from runtime.tools.context import Context
from runtime.tools.declaration import Arguments, Cost, Estimate, Result, tool
from runtime.tools.search.library import Library
from runtime.tools.search.models import INLINE_CHARACTERS, NO_MEANING, Meaning, meaning_of, vector_to_rank_by

# Beyond these, even finding which vectors are known would hold up a search.
_MOST_ITEMS_INLINE = 20_000
_ITEMS_A_STEP = 4096
# Then a job commits what it has and another goes on, so a crash loses little and other jobs get their turn.
_JOB_SECONDS = 60
_BYTES_AN_ITEM = 2000
_HEAVY_WORK = 10**9


class Embedded(NamedTuple):
    # Those with letters in their description. A number means nothing to a model.
    items: Integers
    vectors: Packed


def has_vectors(manifest: Manifest, version: Version, kind: Kind) -> bool:
    subject = (kind, version.snapshot_id)
    return any((index.kind, index.subject) == subject and index.is_whole for index in manifest.indexes)


class EntityVectors:
    def __init__(self, context: Context, version: Version, kind: Kind, meaning: Meaning) -> None:
        self._context, self._version, self._kind, self._meaning = context, version, kind, meaning
        self._graph: Graph = context.graph(version.graph_version)
        self._count = count_of(self._graph, kind)
        self._indexes = [
            index for index in context.manifest.indexes if (index.kind, index.model) == (kind, meaning.model)
        ]

    def stored(self) -> Embedded | None:
        whole = (
            index for index in self._indexes if index.subject == self._version.snapshot_id and index.is_whole
        )
        return next(filter(None, map(self._open, whole)), None)

    def build_if_quick(self) -> Embedded | None:
        if self._count > _MOST_ITEMS_INLINE:
            return None
        packer = self._packer()
        is_quick = sum(packer.new_characters(texts) for _, texts in self._steps()) <= INLINE_CHARACTERS
        return self.build() if is_quick else None

    def build(self, seconds: float = math.inf) -> Embedded | None:
        """None if time ran out. What was done is staged even then, for the next build to reuse."""
        packer, items, parts, is_whole = self._packer(), [np.empty(0, np.int64)], [], True
        for step, texts in self._steps():
            if seconds <= 0:
                is_whole = False
                break
            # Only new work counts, or a build that reuses much would never get further than the last.
            is_new, started = packer.new_characters(texts) > 0, time.monotonic()
            items.append(step)
            parts.append(packer.pack(texts))
            if is_new:
                seconds -= time.monotonic() - started
                self._context.report(float(step[-1] / self._count), f"Embedding {self._kind}s")
        embedded = Embedded(np.concatenate(items), joined(parts))
        named = {"items": embedded.items, **embedded.vectors._asdict()}
        self._context.stage_index(
            lambda path: write_bundle(path, {name: pa.array(array) for name, array in named.items()}, {}),
            self._kind,
            self._version.snapshot_id,
            model=self._meaning.model,
            is_whole=is_whole,
            position=1 + max((index.position for index in self._context.manifest.indexes), default=0),
        )
        return embedded if is_whole else None

    def _steps(self) -> Iterator[tuple[Integers, list[str]]]:
        for first in range(0, self._count, _ITEMS_A_STEP):
            items = np.arange(first, min(first + _ITEMS_A_STEP, self._count))
            texts = descriptions(self._graph, self._kind, items)
            has_letters = pc.match_substring_regex(texts, r"\pL")
            yield items[np.asarray(has_letters)], texts.filter(has_letters).to_pylist()

    def _packer(self) -> Packer:
        earlier = [embedded.vectors for embedded in map(self._open, self._indexes) if embedded]
        return Packer(self._meaning.embedder, len(self._meaning.vector), earlier)

    def _open(self, index: Index) -> Embedded | None:
        """None if a build, which takes no lease, has replaced it since this call began."""
        with suppress(FileNotFoundError):
            arrays, _ = read_bundle(self._context.blobs.path(self._context.session_id, index.blob))
            items, *packed = (array.to_numpy() for array in arrays.values())
            return Embedded(items, Packed(*packed))
        return None


def cosines_to(
    context: Context, version: Version, kind: Kind, query: str, notes: list[str]
) -> Singles | None:
    """Of every node or edge, and zero for the unrelated. None, with a note, if meaning cannot be used."""
    count = version.num_nodes if kind == "node" else version.num_edges
    if context.settings.embedding_provider != "lexical" and count > context.settings.embedding_max_items:
        notes.append(f"{NO_MEANING} There are more {kind}s than GRAPHRAY_EMBEDDING_MAX_ITEMS.")
        return None
    meaning = meaning_of(context.settings, notes, query)
    if meaning is None or (vector := vector_to_rank_by(meaning, query, notes)) is None:
        return None
    vectors = EntityVectors(context, version, kind, meaning)
    if (embedded := vectors.stored() or vectors.build_if_quick()) is None:
        build_later(context, notes, kind, version.snapshot_id)
        return None
    found, cosines = embedded.vectors.cosines(vector), np.zeros(count, np.float32)
    cosines[embedded.items] = np.minimum(found, 1) * (found >= LEAST_COSINE)
    return cosines


class BuildArguments(Arguments):
    of: Literal["node", "edge", "documents"]
    snapshot_id: str = ""


class Built(Result):
    is_whole: bool = True


def build_later(context: Context, notes: list[str], of: str, snapshot_id: str = "") -> None:
    context.changes.follow_up = (build_vectors.name, {"of": of, "snapshot_id": snapshot_id})
    notes.append(
        f"{NO_MEANING} The vectors are being built in the background: see build_vectors in list_jobs."
    )


def _version_of(manifest: Manifest, snapshot_id: str) -> Version | None:
    return next((own for own in manifest.versions.values() if own.snapshot_id == snapshot_id), None)


def _estimate(arguments: BuildArguments, manifest: Manifest) -> Estimate:
    version = _version_of(manifest, arguments.snapshot_id)
    count = version and (version.num_nodes if arguments.of == "node" else version.num_edges)
    return Estimate(_HEAVY_WORK, (count or 0) * _BYTES_AN_ITEM)


# It holds no lease on the graph or the documents, so they can change meanwhile. Builds follow each other, so
# each reuses the last one's vectors.
@tool(Cost.TASK, writes=("vectors",), estimate=_estimate, background=True, listed=False)
def build_vectors(context: Context, arguments: BuildArguments) -> Built:
    """Embeds a version's nodes or edges, or the documents that another model embedded."""
    meaning, is_whole = meaning_of(context.settings, []), True
    if meaning and arguments.of == "documents":
        library, stop_at = Library(context, meaning), time.monotonic() + _JOB_SECONDS
        for batch in library.stale():
            if not (is_whole := time.monotonic() < stop_at):
                break
            with suppress(FileNotFoundError):
                library.rebuild(batch)
    elif (
        meaning
        and arguments.of != "documents"
        and (version := _version_of(context.manifest, arguments.snapshot_id))
    ):
        vectors = EntityVectors(context, version, arguments.of, meaning)
        is_whole = bool(vectors.stored() or vectors.build(_JOB_SECONDS))
    if not is_whole:
        build_later(context, [], arguments.of, arguments.snapshot_id)
    return Built(is_whole=is_whole)
