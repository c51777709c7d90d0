"""Vectors as they are kept: a byte for each number, beside a hash of the text by which they are reused."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graph_kernels.arrays import Integers, Mask
from graph_kernels.search.embedding import Embedder, Vectors
from graph_kernels.search.word_index import Singles

# Unrelated texts seldom come closer than this.
LEAST_COSINE = 0.2


class Packed(NamedTuple):
    hashes: Integers
    # The rows end to end. Each times its scale has length one.
    numbers: NDArray[np.int8]
    scales: Singles

    @classmethod
    def empty(cls, count: int = 0, dimension: int = 0) -> "Packed":
        return cls(
            np.zeros(count, np.int64), np.zeros(count * dimension, np.int8), np.zeros(count, np.float32)
        )

    def rows(self, chosen: Integers | Mask) -> "Packed":
        if not len(self.hashes):
            return self
        numbers = self.numbers.reshape(len(self.hashes), -1)[chosen].ravel()
        return Packed(self.hashes[chosen], numbers, self.scales[chosen])

    def cosines(self, query: Vectors) -> Singles:
        from graph_kernels.search.scans import dot_rows

        return dot_rows(self.numbers, query) * self.scales


def joined(parts: Sequence[Packed]) -> Packed:
    return Packed(*map(np.concatenate, zip(Packed.empty(), *parts, strict=True)))


class Packer:
    """Embeds only the texts that `earlier`, which the same model made, does not hold."""

    def __init__(self, embedder: Embedder, dimension: int, earlier: Sequence[Packed] = ()) -> None:
        self.embedder = embedder
        self._dimension = dimension
        self._earlier = [(part, np.argsort(part.hashes)) for part in earlier if len(part.hashes)]

    def new_characters(self, texts: Sequence[str]) -> int:
        return sum(len(texts[place]) for place in self._reused(texts)[1])

    def pack(self, texts: Sequence[str]) -> Packed:
        packed, new = self._reused(texts)
        if len(new):
            _, first, copies = np.unique(packed.hashes[new], return_index=True, return_inverse=True)
            vectors = self.embedder.embed([texts[place] for place in new[first]])
            peaks = np.maximum(np.abs(vectors).max(1, keepdims=True), np.float32(1e-12))
            rounded = np.rint(vectors * (127 / peaks))[copies]
            packed.numbers.reshape(-1, self._dimension)[new] = rounded
            packed.scales[new] = 1 / np.maximum(np.linalg.norm(rounded, axis=1), 1)
        return packed

    def _reused(self, texts: Sequence[str]) -> tuple[Packed, Integers]:
        """The vectors that are known, and the places of the others."""
        packed = Packed.empty(len(texts), self._dimension)
        digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        packed.hashes[:] = np.frombuffer(b"".join(digests), np.int64)
        for part, order in self._earlier:
            nearest = order.take(part.hashes.searchsorted(packed.hashes, sorter=order), mode="clip")
            is_known = part.hashes[nearest] == packed.hashes
            known = part.rows(nearest[is_known])
            packed.numbers.reshape(-1, self._dimension)[is_known] = known.numbers.reshape(-1, self._dimension)
            packed.scales[is_known] = known.scales
        return packed, np.flatnonzero(packed.scales == 0)
