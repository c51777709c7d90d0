"""Lines of `source target [weight]` as people and models type them, each line in its own way."""

import re

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dialect import declaration, leading_comments
from graph_kernels.formats.edge_table import edges_of
from graph_kernels.formats.limits import MAX_TYPED_CHARACTERS, check_limit
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.rows import split_rows
from graph_kernels.formats.signatures import refuse_other_text
from graph_kernels.formats.table import Table
from graph_kernels.formats.text import decode
from graph_kernels.formats.vocabulary import endpoint_pairs, is_number, names_weight
from graph_kernels.graph.assembly import Parts

_QUOTED = r'"(?:[^"]|"")*+"|\'[^\']*+\'|“[^”“]*+”'
# Stands for a quoted name while the line is split.
_HELD = "\0"
_QUOTED_NAME = re.compile(rf"(?<![^\s,;|>(])({_QUOTED})(?![^\s,;|)-])")
_ARROW = re.compile(r"-{1,2}>|→|(?<= )(?:--|=>|<-+>|↔|-(?= ))")
_COMMENT = re.compile(r"(?:^|\s)(?:#+|//)(?:\s|$)|^%|^```")
_SAY_HOW = (
    "Write `source target` or `source target weight`, with double quotes around a name that has spaces."
)


def read_typed_edges(typed: str, reading: Reading) -> Parts:
    check_limit(len(typed), MAX_TYPED_CHARACTERS, "characters of typed edges (upload a file instead)")
    typed = typed.removeprefix("\ufeff")
    refuse_other_text(typed)
    if re.search("[\0\ud800-\udfff]", typed):
        raise CodedError("INVALID_FILE", "The text holds a NUL or half of a surrogate pair. Remove it.")
    lines = [line.strip() for line in re.split(r"\r\n?|\n", typed)]
    rows = [_cells(line, number) for number, line in enumerate(lines, 1)]
    _drop_header(rows, reading)
    _drop_marked_comments(rows)
    if comments := [
        number for number, line in enumerate(lines, 1) if line[:1] in ("#", "%") and not rows[number - 1]
    ]:
        reading.skip("comment", len(comments), comments[0])
    for number, row in enumerate(rows, 1):
        if row and not 2 <= len(row) <= 3:
            raise CodedError(
                "INVALID_FILE", f"Line {number}, {quoted(lines[number - 1])}, is no edge. {_SAY_HOW}"
            )
        if len(row) == 3 and not is_number(row[2].strip('"')):
            message = f"Line {number}: the weight {quoted(row[2])} is not a finite number. {_SAY_HOW}"
            raise CodedError("INVALID_WEIGHT", message)
    if not any(rows):
        raise CodedError("INVALID_FILE", f"The text holds no edges. {_SAY_HOW}")
    text = decode(np.frombuffer("\n".join(map("\t".join, rows)).encode(), np.uint8), None, reading)
    table = Table(split_rows(text, "\t", False, reading), ["source", "target", "weight"], False, "\t")
    parts = edges_of(table, ReadOptions(source_column=1, target_column=2, weight_column=3), reading)
    declared = declaration(leading_comments(typed[:4096]))
    parts.declared_directed = {"directed": True, "undirected": False}.get(declared or "")
    return parts


def _cells(line: str, number: int) -> list[str]:
    """The line's cells, those that were quoted in CSV's quoting."""
    pieces = _QUOTED_NAME.split(line)
    bare = _COMMENT.split(_HELD.join(pieces[::2]), 1)[0].rstrip(" \t,;")
    if bare.startswith("(") and bare.endswith(")") and bare.count("(") == 1:
        bare = bare[1:-1]
    cells = [cell.strip() for cell in _split(bare, number)]
    names = iter(pieces[1::2])
    return [
        _restored(cell, [next(names) for _ in range(cell.count(_HELD))])
        if _HELD in cell or '"' in cell
        else cell
        for cell in cells
    ]


def _split(line: str, number: int) -> list[str]:
    if len(ends := _ARROW.split(line)) == 2 and not re.search("[\t,]", ends[0].strip()):
        weighted = re.fullmatch(r"(\S+)\s+([-+.\d]\S*)|(.*\S)\s*[,:\t]\s*(\S+)", ends[1].strip()[:1000])
        return [ends[0].strip(), *filter(None, weighted.groups())] if weighted else ends
    words = line.split()
    mark = next((mark for mark in "\t;,|" if mark in line), None)
    if mark is None or (
        len(words) == 3 and is_number(words[2]) and not re.search("[,;|]", words[0] + words[1])
    ):
        return words
    return re.split("\t+", line) if mark == "\t" else line.split(mark)


def _restored(cell: str, quoted_names: list[str]) -> str:
    if cell == _HELD:
        (name,) = quoted_names
        cell = name[1:-1].replace('""', '"') if name[0] == '"' else name[1:-1]
    else:
        for name in quoted_names:
            cell = cell.replace(_HELD, name, 1)
    return '"' + cell.replace('"', '""') + '"'


def _drop_header(rows: list[list[str]], reading: Reading) -> None:
    first = next((row for row in rows if row and not row[0].startswith("#")), [])
    names = {name for row in rows if row is not first for name in row[:2]}
    is_bare = len(first) == 2 and names.isdisjoint(first) and endpoint_pairs(first, couples=False) == [(0, 1)]
    reading.header = is_bare or (
        len(first) == 3 and names_weight(first[2]) and endpoint_pairs(first) != [(1, 0)]
    )
    if reading.header:
        first.clear()


def _drop_marked_comments(rows: list[list[str]]) -> None:
    """`#this` opens a comment, unless the text has hashtags for targets too."""
    has_tags = any(len(row) in (2, 3) and row[1].startswith("#") for row in rows)
    for row in rows:
        if row and row[0].startswith("#") and not has_tags:
            row.clear()
