"""Which column of a table holds the sources, the targets, the weights and the types."""

import re
from dataclasses import dataclass

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats import endpoints, vocabulary
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import is_number, is_quantity, words

# From 1989 to 2033. SNAP's temporal networks have these where others have a weight.
_UNIX_TIME = re.compile(r"([6-9]|1\d)\d{8}(\.\d+)?")
_TELLING_ROWS = 10


@dataclass(frozen=True)
class Roles:
    source: int
    target: int
    weight: int | None
    type: int | None
    direction: int | None


def assign_roles(table: Table, options: ReadOptions, direction: int | None) -> Roles:
    arguments = ("source_column", "target_column", "weight_column", "type_column")
    given = [
        None if (column := getattr(options, name)) is None else table.find(column, name) for name in arguments
    ]
    taken = [column for column in given if column is not None]
    if len(set(taken)) < len(taken):
        raise CodedError("INVALID_ARGUMENT", "One column is given two roles. Give each role its own column.")
    source, target, weight, kind = given
    direction = None if direction in taken else direction
    free = [column for column in range(len(table.names)) if column not in (*taken, direction)]
    if source is None or target is None:
        source, target = _endpoints(table, free, source, target, options)
    free = [column for column in free if column not in (source, target)]
    if kind is None:
        kind = _type_column(table, free, (source, target), options)
    if weight is None:
        texts = [column for column, asked in table.types_asked(options).items() if asked == "text"]
        weight = _weight_column(
            table, [column for column in free if column not in (kind, *texts)], (source, target)
        )
    return Roles(source, target, weight, kind, direction)


def _endpoints(
    table: Table, free: list[int], source: int | None, target: int | None, options: ReadOptions
) -> tuple[int, int]:
    if source is not None or target is not None:
        is_other_end = vocabulary.names_target if target is None else vocabulary.names_source
        others = [column for column in free if is_other_end(table.names[column])] or endpoints.candidates(
            table, free
        )
        if len(others) == 1:
            return (others[0] if source is None else source), (others[0] if target is None else target)
    elif options.format == "triples" and len(free) > 2 and not vocabulary.endpoint_pairs(table.names):
        return free[0], free[2]
    elif options.format == "edgelist" and len(free) > 1 and not table.has_header:
        return free[0], free[1]
    elif pair := (endpoints.by_names if table.has_header else endpoints.by_position)(table, free):
        return pair
    message = (
        "It is not clear which columns hold the two ends of an edge. Pass `source_column` and "
        f"`target_column`, by name or by position from 1. The columns are {table.describe()}."
    )
    raise CodedError("AMBIGUOUS_FILE", message)


def _type_column(table: Table, free: list[int], ends: tuple[int, int], options: ReadOptions) -> int | None:
    if table.has_header and (
        named := [column for column in free if vocabulary.names_type(table.names[column])]
    ):
        return named[0]
    if table.has_header and options.format != "triples":
        return None
    start = _first_used(table)
    if ends == (start, start + 2) and start + 1 in free:
        return start + 1 if options.format == "triples" or endpoints.is_text(table, start + 1) else None
    cells = table.samples[2] if ends == (0, 1) and free == [2] else []
    return 2 if cells and not any(map(is_quantity, cells)) else None


def _first_used(table: Table) -> int:
    return next((column for column, cells in enumerate(table.samples) if cells), 0)


def _weight_column(table: Table, free: list[int], ends: tuple[int, int]) -> int | None:
    if not table.has_header:
        third = _first_used(table) + 2
        if third not in free or {*ends} != {third - 2, third - 1}:
            return None
        cells = table.samples[third]
        if len(cells) >= _TELLING_ROWS and all(map(_UNIX_TIME.fullmatch, cells)):
            return None
        return third if 2 * sum(map(is_number, cells)) >= len(cells) else None
    named = [column for column in free if vocabulary.names_weight(table.names[column])]
    weights = [column for column in named if "weight" in words(table.names[column])]
    if weights := [column for column in weights if table.names[column] == "weight"] or weights:
        named = weights
    else:
        named = [column for column in named if any(map(is_number, table.samples[column]))]
    if len(named) > 1:
        choices = " and ".join(quoted(table.names[column], 40) for column in named[:2])
        raise CodedError("AMBIGUOUS_FILE", f"Both {choices} could be the weight. Pass `weight_column`.")
    return named[0] if named else None
