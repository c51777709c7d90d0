"""Which column of a table holds the sources, the targets, the weights and the types."""

from dataclasses import dataclass
from itertools import combinations

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats import vocabulary
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.table import Table
from graph_kernels.formats.vocabulary import is_number, is_quantity, words


@dataclass(frozen=True)
class Roles:
    source: int
    target: int
    weight: int | None
    type: int | None


def assign_roles(table: Table, options: ReadOptions) -> Roles:
    arguments = ("source_column", "target_column", "weight_column", "type_column")
    given = [
        None if (column := getattr(options, name)) is None else table.find(column, name) for name in arguments
    ]
    taken = [column for column in given if column is not None]
    if len(set(taken)) < len(taken):
        raise CodedError("INVALID_ARGUMENT", "One column is given two roles. Give each role its own column.")
    source, target, weight, kind = given
    free = [column for column in range(len(table.names)) if column not in taken]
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
    return Roles(source, target, weight, kind)


def _endpoints(
    table: Table, free: list[int], source: int | None, target: int | None, options: ReadOptions
) -> tuple[int, int]:
    if source is not None or target is not None:
        is_other_end = vocabulary.names_target if target is None else vocabulary.names_source
        others = [column for column in free if is_other_end(table.names[column])] or _candidates(table, free)
        if len(others) == 1:
            return (others[0] if source is None else source), (others[0] if target is None else target)
    elif pair := (_by_names(table, free) if table.has_header else _by_position(table, free, options)):
        return pair
    message = (
        "It is not clear which columns hold the two ends of an edge. Pass `source_column` and `target_column`, "
        f"by name or by position from 1. The columns are {table.describe()}."
    )
    raise CodedError("AMBIGUOUS_FILE", message)


def _by_names(table: Table, free: list[int]) -> tuple[int, int] | None:
    candidates = _candidates(table, free)
    pairs = [pair for pair in vocabulary.endpoint_pairs(table.names) if {*pair} <= {*free}]
    pairs = [pair for pair in pairs if not _is_range(table, pair, candidates)]
    if pairs:
        return pairs[0] if len(pairs) == 1 else None
    if len(candidates) > 2 and _is_row_number(table, candidates[0]):
        candidates = candidates[1:]
    if len(candidates) < 2:
        return None
    first, second, *others = candidates
    between = table.names[first + 1 : second]
    if vocabulary.names_target(table.names[first]) or vocabulary.names_source(table.names[second]):
        return None
    if not all(map(vocabulary.names_type, between)):
        return None
    if not others or (
        _is_text(table, first)
        and _is_text(table, second)
        and not any(_is_text(table, column) for column in others)
    ):
        return first, second
    return _sharing_names(table, candidates)


def _by_position(table: Table, free: list[int], options: ReadOptions) -> tuple[int, int] | None:
    if len(free) > 2:
        free = [
            column
            for column in free
            if table.rows[:1000].is_filled(column).any() or column == 2 and free[0] == 0 and table.samples[0]
        ]
    if len(free) < 3:
        return (free[0], free[1]) if len(free) == 2 else None
    first, second, third, *others = free
    if options.format == "triples":
        return first, third
    if options.format == "edgelist":
        return first, second
    if _is_matrix(table) or _is_dates(table, first):
        return None
    if not _is_text(table, third):
        if _is_text(table, second) and not _is_text(table, first) and _shares(table, first, third):
            return first, third
        is_plain = len(others) < 2 and not any(_is_text(table, column) for column in others)
        return (first, second) if is_plain else _sharing_names(table, free, only=(first, second))
    if any(len(row) <= third for row in table.rows.sample) and table.delimiter == " ":
        return None
    # A few words among numbers are bad weights, and are reported as such.
    if 2 * sum(map(is_number, table.samples[third])) >= len(table.samples[third]) and not _shares(
        table, first, third
    ):
        return first, second
    texts = [first, second, third, *(column for column in others if _is_text(table, column))]
    if pair := _sharing_names(table, texts):
        return pair if pair[0] == first else None
    variety = [len(set(table.samples[column])) for column in (first, second, third)]
    if len(texts) == 3 and variety[1] < min(variety[0], variety[2]):
        return first, third
    if (
        len(texts) == 3
        and 2 * variety[2] <= min(variety[:2])
        and _is_text(table, first) == _is_text(table, second)
    ):
        return first, second
    return None


def _candidates(table: Table, free: list[int]) -> list[int]:
    """Columns that are not plainly something else."""
    if len(free) == 2:
        return free
    return [
        column
        for column in free
        if not (vocabulary.names_weight(name := table.names[column]) or vocabulary.names_type(name))
        and not _is_dates(table, column)
        and (table.samples[column] or not len(table.rows))
    ]


def _is_range(table: Table, pair: tuple[int, int], candidates: list[int]) -> bool:
    """Whether columns such as `from` and `to` hold quantities that describe two other columns."""
    if _is_text(table, pair[0]) or {"source", "src"} & {*words(table.names[pair[0]])}:
        return False
    others = [column for column in candidates if column not in pair and not _is_row_number(table, column)]
    before = [column for column in others if column < min(pair)]
    return len(before) > 1 or (len(others) > 1 and _is_dates(table, pair[0]))


def _sharing_names(
    table: Table, columns: list[int], only: tuple[int, int] | None = None
) -> tuple[int, int] | None:
    """The one pair of columns with values in common, as the ends of edges have."""
    texts = [column for column in columns if _is_text(table, column)]
    pairs = [pair for pair in combinations(columns, 2) if _shares(table, *pair)]
    if len(pairs) != 1 or (only and pairs[0] != only):
        return None
    return (
        pairs[0]
        if pairs[0] == (columns[0], columns[1]) or pairs[0][0] in texts or pairs[0][0] == columns[0] and texts
        else None
    )


def _shares(table: Table, one: int, other: int) -> bool:
    return not set(table.samples[one]).isdisjoint(table.samples[other])


def _is_text(table: Table, column: int) -> bool:
    return not all(map(is_quantity, table.samples[column]))


def _is_dates(table: Table, column: int) -> bool:
    return not _is_text(table, column) and not all(map(is_number, table.samples[column]))


def _is_row_number(table: Table, column: int) -> bool:
    return words(table.names[column]) in (["id"], ["index"], ["edge", "id"], ["column", "1"])


def _is_matrix(table: Table) -> bool:
    rows = table.rows.sample
    return len(rows) == len(table.names) and all(
        row[at : at + 1] in (["0"], ["0.0"]) for at, row in enumerate(rows)
    )


def _type_column(table: Table, free: list[int], ends: tuple[int, int], options: ReadOptions) -> int | None:
    if table.has_header and (
        named := [column for column in free if vocabulary.names_type(table.names[column])]
    ):
        return named[0]
    if not table.has_header or options.format == "triples":
        if ends == (0, 2) and 1 in free and (options.format == "triples" or _is_text(table, 1)):
            return 1
        if (
            ends == (0, 1)
            and free == [2]
            and table.samples[2]
            and not any(map(is_quantity, table.samples[2]))
        ):
            return 2
    return None


def _weight_column(table: Table, free: list[int], ends: tuple[int, int]) -> int | None:
    if not table.has_header:
        cells = table.samples[2] if 2 in free and {*ends} == {0, 1} else None
        return 2 if cells is not None and 2 * sum(map(is_number, cells)) >= len(cells) else None
    named = [column for column in free if vocabulary.names_weight(table.names[column])]
    if weights := [column for column in named if "weight" in words(table.names[column])]:
        named = weights
    else:
        named = [column for column in named if any(map(is_number, table.samples[column]))]
    if len(named) > 1:
        choices = " and ".join(quoted(table.names[column], 40) for column in named[:2])
        raise CodedError("AMBIGUOUS_FILE", f"Both {choices} could be the weight. Pass `weight_column`.")
    return named[0] if named else None
