"""Documents' chunks with their words and vectors, and how they are ranked.

A chunk's score fuses BM25 with the cosine. The best chunk of each document also gains by its whole document's
BM25, so evidence that is spread over a document counts, and one document does not fill the answer.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graph_kernels.arrays import Floats, Integers, Mask
from graph_kernels.graph.bundle import read_bundle, write_bundle
from graph_kernels.search.chunks import chunk_spans, estimated_token_starts
from graph_kernels.search.embedding import Vectors
from graph_kernels.search.spelling import best_items
from graph_kernels.search.vectors import LEAST_COSINE, Packed, Packer, joined
from graph_kernels.search.word_index import Singles, WordIndex, index_words
from graph_kernels.search.words import query_terms

# Five of them fit in a reply.
MAX_CHUNK_BYTES = 1200
_TOKENS_WITHOUT_A_MODEL = 400
_CHUNKS_A_STEP = 256
# BM25's k1 and b.
_SATURATION = 1.5
_LENGTH_NORMING = 0.75
# Chosen on SciFact's training claims; the first of them over 800 of its abstracts.
_MEANING_WEIGHT = 4.0
_DOCUMENT_WEIGHT = 1.0

CHUNKS = pa.schema(
    {
        "doc_id": pa.string(),
        "filename": pa.string(),
        "offset": pa.int32(),
        "start": pa.int32(),
        "end": pa.int32(),
        "page": pa.int32(),
        "last_page": pa.int32(),
        "text": pa.large_string(),
    }
)


class Passages(NamedTuple):
    """Each document's chunks lie together, in order."""

    chunks: pa.Table
    # Empty if there was no model.
    vectors: Packed

    def only(self, kept: Mask) -> "Passages":
        return Passages(self.chunks.filter(kept), self.vectors.rows(kept))


class Indexed(NamedTuple):
    passages: Passages
    words: WordIndex


def passages_of(documents: pa.Table, packer: Packer | None, report: Callable[[float], None]) -> Passages:
    limit = packer.embedder.max_tokens if packer else _TOKENS_WITHOUT_A_MODEL
    token_starts = packer.embedder.token_starts if packer else estimated_token_starts
    rows = []
    for document in documents.to_pylist():
        text, page_starts = document["text"], np.array(document["page_starts"])
        spans = chunk_spans(text, limit, max_bytes=MAX_CHUNK_BYTES, token_starts=token_starts)
        for offset, (start, end) in enumerate(spans):
            page, last_page = page_starts.searchsorted([start, end - 1], "right")
            pages = {"page": page or None, "last_page": last_page if last_page > page else None}
            place = {"offset": offset, "start": start, "end": end, **pages}
            rows.append({**document, **place, "text": text[start:end]})
    parts = []
    if packer:
        for first in range(0, len(rows), _CHUNKS_A_STEP):
            report(first / len(rows))
            parts.append(packer.pack([row["text"] for row in rows[first : first + _CHUNKS_A_STEP]]))
    return Passages(pa.Table.from_pylist(rows, CHUNKS), joined(parts))


def merged(parts: Sequence[Passages]) -> Passages:
    return Passages(pa.concat_tables(part.chunks for part in parts), joined([part.vectors for part in parts]))


def write_passages(path: Path, passages: Passages) -> None:
    chunks = {name: passages.chunks[name].combine_chunks() for name in CHUNKS.names}
    words = index_words([chunks["text"]], len(passages.chunks))
    numbers = {
        name: pa.array(array) for name, array in (passages.vectors._asdict() | words._asdict()).items()
    }
    write_bundle(path, chunks | numbers, {})


def open_passages(path: Path) -> Indexed:
    arrays, _ = read_bundle(path)
    chunks = pa.table([arrays[name] for name in CHUNKS.names], schema=CHUNKS)
    vectors = Packed._make(arrays[name].to_numpy() for name in Packed._fields)
    words = WordIndex._make(arrays[name].to_numpy() for name in WordIndex._fields)
    return Indexed(Passages(chunks, vectors), words)


def best_passages(
    parts: Sequence[Indexed], query: str, vector: Vectors | None, count: int
) -> list[dict[str, Any]]:
    """The ranking is the same however the documents are divided into parts."""
    chunks = pa.concat_tables(part.passages.chunks for part in parts)
    is_first = chunks["offset"].to_numpy() == 0
    documents = np.cumsum(is_first) - 1
    scores, document_scores = _by_words(parts, query, documents)
    whole = 1 + _DOCUMENT_WEIGHT
    if vector is not None:
        cosines = np.concatenate([part.passages.vectors.cosines(vector) for part in parts])
        is_related = (scores > 0) | (cosines >= LEAST_COSINE)
        scores += _MEANING_WEIGHT * np.maximum(cosines, 0) * is_related
        whole += _MEANING_WEIGHT
    is_best = scores == np.maximum.reduceat(scores, np.flatnonzero(is_first))[documents]
    scores = (scores + _DOCUMENT_WEIGHT * is_best * document_scores[documents]) / whole
    best = best_items(scores, count, 1e-6)
    # Table.take would first join the parts' columns, which copies them whole.
    rows = [chunks.slice(place, 1).to_pylist()[0] for place in best]
    return [row | {"score": round(float(score), 4)} for row, score in zip(rows, scores[best], strict=True)]


def _by_words(parts: Sequence[Indexed], query: str, documents: Integers) -> tuple[Singles, Singles]:
    """BM25 of the chunks and of the documents, each as a share of the highest."""
    lengths = np.concatenate([part.words.lengths for part in parts])
    document_lengths = np.bincount(documents, lengths)
    firsts = np.cumsum([0, *(len(part.words.lengths) for part in parts[:-1])])
    scores = np.zeros(len(lengths), np.float32), np.zeros(len(document_lengths), np.float32)
    norms = [
        1 - _LENGTH_NORMING + _LENGTH_NORMING * own / (own.mean() or 1) for own in (lengths, document_lengths)
    ]
    for term in query_terms(query):
        postings = [part.words.postings(term) for part in parts]
        items = np.concatenate([own + first for (own, _), first in zip(postings, firsts, strict=True)])
        counts = np.concatenate([own for _, own in postings])
        if len(items):
            holders, starts = np.unique(documents[items], return_index=True)
            _add_bm25(scores[0], norms[0], items, counts)
            _add_bm25(scores[1], norms[1], holders, np.add.reduceat(counts, starts))
    return scores[0] / (scores[0].max() or 1), scores[1] / (scores[1].max() or 1)


def _add_bm25(scores: Singles, norms: Floats, items: Integers, counts: Singles) -> None:
    rarity = math.log(1 + (len(scores) - len(items) + 0.5) / (len(items) + 0.5))
    scores[items] += rarity * counts / (counts + _SATURATION * norms[items])
