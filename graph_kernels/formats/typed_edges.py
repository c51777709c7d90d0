"""Lines of `source target [weight]` as people and models type them, each line in its own way."""

import re

import numpy as np

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.dialect import DIRECTIONS, declaration, leading_comments
from graph_kernels.formats.edge_table import edges_of
from graph_kernels.formats.limits import MAX_TYPED_CHARACTERS, check_limit
from graph_kernels.formats.options import Reading, ReadOptions
from graph_kernels.formats.rows import split_rows
from graph_kernels.formats.signatures import by_text
from graph_kernels.formats.table import Table
from graph_kernels.formats.text import decode
from graph_kernels.formats.typed_line import ONE_WAY, TWO_WAY, split_line
from graph_kernels.formats.vocabulary import endpoint_pairs, is_number, names_weight
from graph_kernels.graph.assembly import Parts

_SAY_HOW = "Write `source target` or `source target weight` on each line, and quote a name that has spaces."


def read_typed_edges(typed: str, reading: Reading) -> Parts:
    check_limit(len(typed), MAX_TYPED_CHARACTERS, "characters of typed edges (upload a file instead)")
    typed = typed.removeprefix("\ufeff")
    if other := by_text(typed[:4096]):
        message = (
            f"This text is in {other} format. Store it with upload_file, then call load_graph_from_upload."
        )
        raise CodedError("UNSUPPORTED_FORMAT", message)
    if re.search("[\0\ud800-\udfff]", typed):
        raise CodedError("INVALID_FILE", "The text holds a NUL or half of a surrogate pair. Remove it.")
    lines = [line.strip() for line in re.split(r"\r\n?|\n", typed)]
    rows = [split_line(line) if line else [] for line in lines]
    _drop_marked_comments(rows)
    if comments := [number for number, line in enumerate(lines, 1) if line and not rows[number - 1]]:
        reading.skip("comment", len(comments), comments[0])
    _drop_header(rows, reading)
    names = {name for row in rows for name in row[:2]}
    if not names:
        raise CodedError("INVALID_FILE", f"The text holds no edges. {_SAY_HOW}")
    for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
        if row and (fault := _fault(row, names)):
            code, problem = fault
            raise CodedError(code, f"Line {number}, {quoted(line)}, {problem}. {_SAY_HOW}")

    # Once it is regular, the text is read as any table is.
    text = decode(np.frombuffer("\n".join(map("\t".join, rows)).encode(), np.uint8), None, reading)
    table = Table(split_rows(text, "\t", False, reading), ["source", "target", "weight"], False, "\t")
    parts = edges_of(table, ReadOptions(source_column=1, target_column=2, weight_column=3), reading)
    parts.declared_directed = _declared_direction(
        typed, [line for line, row in zip(lines, rows, strict=True) if row]
    )
    return parts


def _fault(row: list[str], names: set[str]) -> tuple[str, str] | None:
    if (
        not 2 <= len(row) <= 3
        or not row[0]
        or not row[1]
        or row[1] == "<-"
        or re.match(r"[^\s\"]+:(\s|$)", row[0])
    ):
        return "INVALID_FILE", "is no edge"
    if len(row) == 3:
        if not is_number(row[2].strip('"')):
            return "INVALID_WEIGHT", f"has {quoted(row[2])} for a weight, which is not a finite number"
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", row[2]):
            return (
                "AMBIGUOUS_FILE",
                "has a weight whose comma could mark decimals or thousands; leave it out or use a point",
            )
        return None
    source, target = ([cell] if cell[0] == '"' else cell.split() for cell in row)
    if len(source) + len(target) == 3 and is_number(target[-1]) and (len(target) == 1 or target[0] in names):
        return "AMBIGUOUS_FILE", "could end in a weight or in part of a name"
    is_weighted_twice = (
        len(source) == 3 and is_number(source[2]) and is_number(target[-1]) and source[:2] != target[:2]
    )
    if len(source) == len(target) > 1 and (source[1] == target[0] or is_weighted_twice):
        return "AMBIGUOUS_FILE", "could be one edge or two"
    return None


def _declared_direction(typed: str, edge_lines: list[str]) -> bool | None:
    if declared := declaration(leading_comments(typed[:4096])):
        return DIRECTIONS[declared]
    two_way = [bool(TWO_WAY.search(line)) for line in edge_lines]
    if all(two_way):
        return False
    if any(ONE_WAY.search(line) and not both for line, both in zip(edge_lines, two_way, strict=True)):
        if any(two_way):
            message = (
                "One-way and two-way edges are mixed. Write a two-way edge as two lines, one for each way."
            )
            raise CodedError("AMBIGUOUS_FILE", message)
        return True
    return None


def _drop_header(rows: list[list[str]], reading: Reading) -> None:
    first = next((row for row in rows if row), [])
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
