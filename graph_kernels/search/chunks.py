"""Cuts a text into overlapping chunks of bounded tokens, between paragraphs or sentences where it can."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from graph_kernels.search.words import UNSPACED

# Where each token of a text begins, in characters.
TokenStarts = Callable[[str], Sequence[int]]

# Best first. A chunk ends where a match does.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*\n",
        r"""[.!?\u2026\u0964\u061f]["'\u201d\u2019)\]]*\s|[\u3002\uff01\uff1f][\u201d\u300d\uff09]*""",
        r"\n",
        r"[\s\uff0c\u3001\uff1b]",
    )
]
_SENTENCE_END = _BREAKS[1]
_ESTIMATED_TOKEN = re.compile(rf"[A-Za-z]{{1,7}}|\d{{1,2}}|[^\W\d{UNSPACED}]{{1,2}}|\S")
_VISIBLE = re.compile(r"\S")


class Span(NamedTuple):
    """The chunk is `text[start:end]`."""

    start: int
    end: int


def estimated_token_starts(text: str) -> list[int]:
    """For a model whose tokenizer is not at hand. It errs towards too many."""
    return [match.start() for match in _ESTIMATED_TOKEN.finditer(text)]


def chunk_spans(
    text: str,
    max_tokens: int,
    *,
    max_bytes: int | None = None,
    overlap: float = 0.2,
    token_starts: TokenStarts = estimated_token_starts,
) -> Iterator[Span]:
    """Together the chunks hold all that is not white space.

    Each begins with the last sentences of the one before, if those are at most `overlap` of its length.
    """
    max_bytes = max_bytes or 8 * max_tokens
    start = 0
    while visible := _VISIBLE.search(text, start):
        start = visible.start()
        piece = text[start : start + max_bytes].encode()[:max_bytes].decode(errors="ignore")
        piece = _up_to_a_break(piece) if _VISIBLE.search(text, start + len(piece)) else piece.rstrip()
        # A word that is cut may have more tokens than it had whole, so each cut is counted again.
        while len(starts := token_starts(piece)) > max_tokens and len(piece) > 1:
            piece = _up_to_a_break(piece[: max(starts[max_tokens], 1)])
        end = start + len(piece)
        yield Span(start, end)
        if not _VISIBLE.search(text, end):
            return
        repeated = _SENTENCE_END.search(text, end - int(overlap * len(piece)), end)
        # Across a long gap, the repeated sentences would make a chunk by themselves.
        start = repeated.end() if repeated and text[end : end + 8].strip() else end


def _up_to_a_break(piece: str) -> str:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(piece, len(piece) // 2)]:
            return piece[: ends[-1]].rstrip()
    return piece.rstrip()
