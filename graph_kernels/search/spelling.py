"""The texts that are spelt most like a query: many are sifted by their pairs of bytes, and few compared."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA

from graph_kernels.arrays import Bytes, Integers, Mask
from graph_kernels.graph.names import flat_text
from graph_kernels.search.word_index import Singles, WordIndex
from graph_kernels.search.words import folded

_NAMES_COMPARED = 1000
_TERMS_COMPARED = 100
_LEAST_SHARED = 0.2
_LEAST_SIMILARITY = 0.6
_MOST_VARIANTS = 20
_FOLDED_BYTE = np.frombuffer(bytes(range(256)).lower().replace(b"_", b" "), np.uint8)


class Misspelling(NamedTuple):
    item: int
    # Characters added, dropped, changed or swapped, apart from case and accents.
    edits: int
    similarity: float


def best_items(scores: Singles, count: int, floor: float) -> Integers:
    """Of those that score at least `floor`, the best first. Ties go to the earlier item."""
    if len(sample := scores[:: max(1, len(scores) // (100 * count))]) > count:
        # A bound from a sample spares most of the work.
        floor = max(floor, np.sort(sample)[-count])
    above, equal = np.flatnonzero(scores > floor), np.flatnonzero(scores == floor)[:count]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], equal])[:count]


def names_like(names: pa.LargeStringArray, query: str, allowed: Mask | None) -> Iterator[Misspelling]:
    shared = _shared(*flat_text(names), query)
    candidates = best_items(shared if allowed is None else shared * allowed, _NAMES_COMPARED, _LEAST_SHARED)
    wanted = folded(query)
    for item, name in zip(candidates.tolist(), map(folded, names.take(candidates).to_pylist()), strict=True):
        edits = OSA.distance(wanted, name)
        similarity = 1 - edits / max(len(wanted), len(name), 1)
        if similarity >= _LEAST_SIMILARITY or (edits == 1 and len(name) > 1):
            yield Misspelling(item, edits, similarity)


def terms_like(index: WordIndex, term: str) -> list[str]:
    """The index's terms that begin with this one, or that it may be a misspelling of."""
    variants = [index.term(number).decode() for number in index.beginning_with(term)[:_MOST_VARIANTS]]
    if len(term) >= 4:
        shared = _shared(index.term_offsets, index.term_text, term)
        near = (index.term(number).decode() for number in best_items(shared, _TERMS_COMPARED, _LEAST_SHARED))
        variants += [other for other in near if OSA.distance(term, other) <= 1 + (len(term) >= 8)]
    return list(dict.fromkeys(variants))


def _shared(offsets: Integers, text: Bytes, query: str) -> Singles:
    from graph_kernels.search.scans import shared_pairs

    spellings = "\0".join(["", query, folded(query), query.lower(), query.upper(), query.title(), ""])
    known = _FOLDED_BYTE[np.frombuffer(spellings.encode(), np.uint8)]
    weights = np.zeros((256, 256), np.uint8)
    # The pairs that a swapped or a dropped character would have made.
    weights[known[1:], known[:-1]] = weights[known[:-2], known[2:]] = 1
    weights[known[:-1], known[1:]] = 2
    return shared_pairs(
        offsets, text, weights[np.ix_(_FOLDED_BYTE, _FOLDED_BYTE)].ravel(), len(query.encode())
    )
