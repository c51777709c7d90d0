"""An inverted index in flat arrays. It is read without numba, and built with no Python object for an item."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graph_kernels.arrays import Bytes, Indices, Integers
from graph_kernels.graph.names import flat_text
from graph_kernels.search.words import HUMP, stems, words_of

Singles = NDArray[np.float32]

_PUNCTUATION_AS_SPACE = np.array(
    [byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)], np.uint8
)


class WordIndex(NamedTuple):
    # The terms, in the order of their bytes.
    term_offsets: Integers
    term_text: Bytes
    # For each term, the items that have it, rising, and how often each does.
    starts: Integers
    items: Indices
    counts: Singles
    # How many terms each item has.
    lengths: Singles

    def term(self, number: int) -> bytes:
        return self.term_text[self.term_offsets[number] : self.term_offsets[number + 1]].tobytes()

    def postings(self, term: str) -> tuple[Indices, Singles]:
        first, stop = self.starts[[self._place(term.encode()), self._place(term.encode() + b"\0")]]
        return self.items[first:stop], self.counts[first:stop]

    def beginning_with(self, prefix: str) -> range:
        return range(self._place(prefix.encode()), self._place(prefix.encode() + b"\xff"))

    def having_all(self, terms: Sequence[str], most: int) -> Indices:
        """Nothing, if even the rarest term is in more than `most` items."""
        rarest, *others = sorted((self.postings(term)[0] for term in terms), key=len) or [self.items[:0]]
        found = rarest[: most if len(rarest) <= most else 0]
        for items in others:
            found = found[items.take(items.searchsorted(found), mode="clip") == found]
        return found

    def _place(self, term: bytes) -> int:
        return bisect_left(range(len(self.starts) - 1), term, key=self.term)


def index_words(columns: Iterable[pa.Array], num_items: int) -> WordIndex:
    """Each column has, for each item, a value that can be written as text, or a list of them."""
    from scipy import sparse

    def counted(rows: Integers, columns: Integers, *shape: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)

    owners, pieces = zip(*map(_pieces, chain(columns, [pa.array([], pa.string())])), strict=True)
    distinct = pa.concat_arrays(pieces).dictionary_encode()
    # Only distinct pieces are turned into terms.
    sources, all_terms = _terms(distinct.dictionary)
    terms = all_terms.dictionary_encode()
    order = pc.sort_indices(terms.dictionary).to_numpy()
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    num_pieces = len(distinct.dictionary)
    items_of_piece = counted(distinct.indices.to_numpy(), np.concatenate(owners), num_pieces, num_items)
    items_of_term = counted(ranks[terms.indices.to_numpy()], sources, len(order), num_pieces) @ items_of_piece
    items_of_term.sort_indices()
    return WordIndex(
        *flat_text(terms.dictionary.take(order)),
        items_of_term.indptr.astype(np.int64),
        items_of_term.indices.astype(np.uint32),
        items_of_term.data.astype(np.float32),
        items_of_term.sum(0).astype(np.float32),
    )


def _pieces(column: pa.Array) -> tuple[Integers, pa.LargeStringArray]:
    """What lies between spaces and ASCII punctuation, and the item that each belongs to."""
    owners, values = np.flatnonzero(np.asarray(column.is_valid())), column.drop_null()
    if pa.types.is_nested(values.type):
        owners = np.repeat(owners, pc.list_value_length(values).to_numpy())
        values = values.flatten()
    offsets, text = flat_text(values.cast(pa.large_string()).fill_null(""))
    spaced = pa.LargeStringArray.from_buffers(
        len(values), pa.py_buffer(offsets), pa.py_buffer(_PUNCTUATION_AS_SPACE[text])
    )
    split = pc.ascii_split_whitespace(spaced)
    return np.repeat(owners, pc.list_value_length(split).to_numpy()), split.flatten()


def _terms(pieces: pa.LargeStringArray) -> tuple[Integers, pa.LargeStringArray]:
    """What `words_of` and `stems` make of each piece, and the piece that each term comes from."""
    is_one_word = np.asarray(pc.and_not(pc.ascii_is_alnum(pieces), pc.match_substring_regex(pieces, HUMP)))
    has_no_ending = is_one_word & np.asarray(pc.match_substring_regex(pieces, "[0-9]$"))
    numbered, plain, others = map(np.flatnonzero, (has_no_ending, is_one_word & ~has_no_ending, ~is_one_word))
    words = [list(words_of(piece)) for piece in pieces.take(others).to_pylist()]
    stemmed = stems([*pc.ascii_lower(pieces.take(plain)).to_pylist(), *chain.from_iterable(words)])
    sources = np.concatenate([numbered, plain, np.repeat(others, [len(own) for own in words] or 0)])
    return sources, pa.concat_arrays([pc.ascii_lower(pieces.take(numbered)), pa.array(stemmed, pieces.type)])
