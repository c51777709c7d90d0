"""Finds the two columns that hold the ends of the edges, or gives None where that would be a guess."""

import re
from itertools import combinations

from graph_kernels.formats import vocabulary
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import is_number, is_quantity, words

Pair = tuple[int, int]

_MAX_COMPARED_COLUMNS = 16


def by_names(table: Table, free: list[int]) -> Pair | None:
    if table.names[:2] == ["source", "target"] and free[:2] == [0, 1]:
        return 0, 1
    possible = candidates(table, free)
    named = [
        pair
        for pair in vocabulary.endpoint_pairs(table.names)
        if {*pair} <= {*free} and not _describes_others(table, pair, possible)
    ]
    if len(named) > 1 or _is_matrix(table):
        return None
    if named:
        return None if _is_doubtful(table, named[0], possible) else named[0]
    if len(possible) < 2:
        return None
    first, second, *others = possible
    is_reversed = vocabulary.names_target(table.names[first]) or vocabulary.names_source(table.names[second])
    if is_reversed or not all(map(vocabulary.names_type, table.names[first + 1 : second])):
        return None
    texts = [column for column in possible if is_text(table, column)]
    if not others or texts == [first, second]:
        return first, second
    pair = _sharing_names(table, possible)
    return pair if pair and (pair == (first, second) or pair[0] in texts) else None


def by_position(table: Table, free: list[int]) -> Pair | None:
    """Without a header: `source target [weight]`, or a triple with its relation second or third."""
    # A sheet's table need not start in its first column.
    while len(free) > 2 and not any(row[free[0]] for row in table.rows.sample if free[0] < len(row)):
        free = free[1:]
    if len(free) < 3:
        return (free[0], free[1]) if len(free) == 2 else None
    first, second, third, *others = free
    is_adjacency_list = table.delimiter == " " and len({*map(len, table.rows.sample)}) > 2
    if is_adjacency_list or _is_matrix(table) or _is_dates(table, first):
        return None
    texts = [column for column in free if is_text(table, column)]
    if texts == [second] and _shares(table, first, third):
        return first, third
    if third not in texts and _numbers_edges(table, first, second, third):
        return None
    if third not in texts:
        is_plain = len(others) < 2 and {*others}.isdisjoint(texts)
        return (first, second) if is_plain or _sharing_names(table, free) == (first, second) else None
    # Either adjacency lists, or names that hold spaces.
    if table.delimiter == " " and any(len(row) <= third for row in table.rows.sample):
        return None
    if first not in texts and second not in texts and not others:
        return first, second
    if pair := _sharing_names(table, sorted({first, second, *texts})):
        return pair if pair[0] == first else None
    # Relations repeat more than nodes do.
    variety = [len({*table.samples[column]}) for column in (first, second, third)]
    if texts == [first, second, third] and variety[1] < min(variety[0], variety[2]):
        return first, third
    if texts == [first, second, third] and 2 * variety[2] <= min(variety[:2]):
        return first, second
    return None


def candidates(table: Table, free: list[int]) -> list[int]:
    """The columns that are not plainly something else."""
    return [column for column in free if not _is_something_else(table, column)]


def is_text(table: Table, column: int) -> bool:
    """A few words among numbers are bad numbers."""
    return 2 * sum(map(is_quantity, table.samples[column])) < len(table.samples[column])


def _is_something_else(table: Table, column: int) -> bool:
    name, cells = table.names[column], table.samples[column]
    if name == f"column_{column + 1}":
        return not cells or cells[:3] in (["0", "1", "2"][: len(cells)], ["1", "2", "3"][: len(cells)])
    if vocabulary.names_type(name) and len(table.names) > 2:
        return True
    if is_text(table, column):
        return False
    has_fractions = any(re.fullmatch(r"-?\d+[.,]\d?[1-9]", cell) for cell in cells)
    return has_fractions or vocabulary.names_measure(name) or _is_dates(table, column)


def _numbers_edges(table: Table, first: int, second: int, third: int) -> bool:
    """The first column counts the rows, and the next two have more in common than the first two."""
    counts, one, other = (table.samples[column] for column in (first, second, third))
    counts_rows = any(counts == [*map(str, range(start, start + len(counts)))] for start in (0, 1))
    shared = len({*one} & {*other})
    return counts_rows and shared > max(2, 2 * len({*one} & {*counts}))


def _describes_others(table: Table, pair: Pair, possible: list[int]) -> bool:
    """Such as `valid_from` and `valid_to`, or `score1` and `score2`."""
    name = table.names[pair[0]]
    is_measure = (
        _is_dates(table, pair[0]) or vocabulary.names_measure(name) or not vocabulary.names_source(name)
    )
    return is_measure and pair[0] not in possible and len({*possible} - {*pair}) > 1


def _is_doubtful(table: Table, pair: Pair, possible: list[int]) -> bool:
    """After two other possible ends, `from` and `to` may be years, and `line1` and `line2` an address."""
    before = [
        column for column in possible if column < min(pair) and words(table.names[column])[-1:] != ["id"]
    ]
    if len(before) < 2 or _is_source(table, pair[0]):
        return False
    return not (
        is_text(table, pair[0]) and (vocabulary.names_source(table.names[pair[0]]) or _shares(table, *pair))
    )


def _is_source(table: Table, column: int) -> bool:
    return bool({"source", "src"} & {*words(table.names[column])})


def _sharing_names(table: Table, columns: list[int]) -> Pair | None:
    """The one pair of columns with values in common, as the ends of edges have."""
    pairs = [pair for pair in combinations(columns[:_MAX_COMPARED_COLUMNS], 2) if _shares(table, *pair)]
    return pairs[0] if len(pairs) == 1 else None


def _shares(table: Table, one: int, other: int) -> bool:
    return not {*table.samples[one]}.isdisjoint(table.samples[other])


def _is_dates(table: Table, column: int) -> bool:
    return bool(table.samples[column]) and all(map(vocabulary.is_date, table.samples[column]))


def _is_matrix(table: Table) -> bool:
    """Labelled alike along both sides, or else square and zero all down the diagonal."""
    rows = table.rows.sample
    if table.has_header:
        return (
            len(table.names) > 2
            and [row[0] for row in rows] == table.names[1 : len(rows) + 1]
            and len(table.rows) == len(table.names) - 1
        )
    diagonal = [cell for at, row in enumerate(rows) for cell in row[at : at + 1]]
    return len(table.rows) == len(table.names) and all(
        is_number(cell) and not cell.strip("0.") for cell in diagonal
    )
