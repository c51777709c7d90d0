"""A session's documents, in a few immutable batches, each with its passages beside it.

A new document is joined to the latest batches while they are not much larger, as a binary counter carries.
So a query opens few files, and a document is rewritten only a logarithmic number of times.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.search.passages import (
    Indexed,
    Passages,
    merged,
    open_passages,
    passages_of,
    write_passages,
)
from graph_kernels.search.vectors import Packer
from runtime.ids import new_token
from runtime.sessions.indexes import DOCUMENTS, PASSAGES, Index
from runtime.tools.context import Context
from runtime.tools.search.models import Meaning

# Bounds the work of replacing one document.
_LARGEST_JOINED_BYTES = 8 << 20

DOCUMENT = pa.schema(
    {
        "doc_id": pa.string(),
        "filename": pa.string(),
        "format": pa.string(),
        "text": pa.large_string(),
        "page_starts": pa.list_(pa.int32()),
    }
)


class Batch(NamedTuple):
    documents: Index
    passages: Index


class Library:
    def __init__(self, context: Context, meaning: Meaning | None = None) -> None:
        self._context = context
        self._meaning = meaning
        self._model = meaning.model if meaning else ""
        indexes = context.manifest.indexes
        passages = {index.subject: index for index in indexes if index.kind == PASSAGES}
        self.batches = [Batch(index, passages[index.subject]) for index in indexes if index.kind == DOCUMENTS]

    def stale(self) -> list[Batch]:
        """Those that another model embedded, or none. Without a model, any passages serve for their words."""
        return [batch for batch in self.batches if self._meaning and batch.passages.model != self._model]

    def documents(self, batch: Batch) -> pa.Table:
        return pa.table(read_bundle(self._path(batch.documents))[0], schema=DOCUMENT)

    def indexed(self) -> Iterator[Indexed]:
        """As they are after whatever this call has rebuilt."""
        rebuilt = {index.subject: index for index in self._context.changes.indexes}
        for batch in self.batches:
            try:
                yield open_passages(self._path(rebuilt.get(batch.passages.subject, batch.passages)))
            except FileNotFoundError:
                yield open_passages(self._path(self.rebuild(batch)))

    def rebuild(self, batch: Batch) -> Index:
        passages = self._passages_of(self.documents(batch))
        self._stage_passages(passages, batch.documents.subject, self._model, batch.documents.position)
        return self._context.changes.indexes[-1]

    def add(self, document: pa.Table) -> tuple[int, bool]:
        """Its number of chunks, and whether it replaced a document of its filename."""
        filename = document["filename"][0].as_py()
        holder = self._holder(filename)
        passages = self._passages_of(document, holder)
        size, joining = document["text"].nbytes, list[Batch]()
        for batch in reversed(self.batches):
            is_small = batch.documents.size <= min(2 * size, _LARGEST_JOINED_BYTES - size)
            if not is_small or batch.passages.model != self._model:
                break
            joining.insert(0, batch)
            size += batch.documents.size
        if holder and holder not in joining:
            self.remove(filename)
        kept = [self._without(batch, filename) for batch in joining]
        documents = pa.concat_tables([*(own for own, _, _ in kept), document])
        position = 1 + max((batch.documents.position for batch in self.batches), default=0)
        self._stage(documents, merged([*(own for _, own, _ in kept), passages]), self._model, position)
        return len(passages.chunks), holder is not None

    def remove(self, filename: str) -> bool:
        if batch := self._holder(filename):
            documents, passages, model = self._without(batch, filename)
            if len(documents):
                self._stage(documents, passages, model, batch.documents.position)
        return batch is not None

    def _holder(self, filename: str) -> Batch | None:
        holds = (
            batch
            for batch in self.batches
            if pc.index(self.documents(batch)["filename"], filename).as_py() >= 0
        )
        return next(holds, None)

    def _without(self, batch: Batch, filename: str) -> tuple[pa.Table, Passages, str]:
        """Takes the batch away, and returns what it held apart from this document, and its model."""
        self._context.changes.remove_documents.append(batch.documents.subject)
        documents = self.documents(batch)
        documents = documents.filter(pc.not_equal(documents["filename"], filename))
        if (passages := self._stored(batch)) is None:
            return documents, self._passages_of(documents), self._model
        kept = np.asarray(pc.not_equal(passages.chunks["filename"], filename))
        return documents, passages.only(kept), batch.passages.model

    def _stored(self, batch: Batch) -> Passages | None:
        """None if a rebuild, which takes no lease, has replaced them since this call began."""
        with suppress(FileNotFoundError):
            return open_passages(self._path(batch.passages)).passages
        return None

    def _passages_of(self, documents: pa.Table, earlier: Batch | None = None) -> Passages:
        packer = None
        if self._meaning:
            known = self._stored(earlier) if earlier and earlier.passages.model == self._model else None
            packer = Packer(
                self._meaning.embedder, len(self._meaning.vector), [known.vectors] if known else []
            )
        return passages_of(documents, packer, lambda share: self._context.report(share, "Embedding passages"))

    def _stage(self, documents: pa.Table, passages: Passages, model: str, position: int) -> None:
        columns = {name: documents[name].combine_chunks() for name in DOCUMENT.names}
        subject, size = new_token(), columns["text"].nbytes
        write = partial(write_bundle, arrays=columns, metadata={})
        self._context.stage_index(write, DOCUMENTS, subject, size=size, position=position)
        self._stage_passages(passages, subject, model, position)

    def _stage_passages(self, passages: Passages, subject: str, model: str, position: int) -> None:
        write = partial(write_passages, passages=passages)
        self._context.stage_index(write, PASSAGES, subject, model=model, position=position)

    def _path(self, index: Index) -> Path:
        return self._context.blobs.path(self._context.session_id, index.blob)
