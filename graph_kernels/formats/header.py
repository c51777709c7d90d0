"""Whether a table's first row names its columns, judged by how it differs from the rows below."""

import re
from collections.abc import Callable
from itertools import zip_longest

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.rows import Rows
from graph_kernels.formats.vocabulary import MISSING, endpoint_pairs, is_header_word, is_quantity

_TRAITS: list[Callable[[str], bool]] = [
    lambda cell: any(map(str.isdigit, cell)),
    lambda cell: "@" in cell or "/" in cell,
    lambda cell: cell[0].isupper(),
    lambda cell: cell.isupper(),
    lambda cell: len(cell) == 1,
    str.isascii,
]


def starts_with_header(rows: Rows) -> bool:
    if len(rows.sample[0]) < 2:
        return False
    verdict = _judge(rows.sample[0], rows.sample[1:])
    if verdict is None and _recurs_anywhere(rows):
        return False
    if verdict is None:
        raise header_question(rows)
    return verdict


def _judge(first: list[str], body: list[list[str]]) -> bool | None:
    columns = [
        [cell for cell in cells if cell.lower() not in MISSING] for cells in zip_longest(*body, fillvalue="")
    ]
    pairs = [(name, cells) for name, cells in zip(first, columns, strict=False) if cells and name]
    over_quantities = [name for name, cells in pairs if all(map(is_quantity, cells))]
    labels = [name for name in over_quantities if not is_quantity(name) and name.lower() not in MISSING]
    has_quantity = any(map(is_quantity, first))
    below = {cell for row in body if row != first for cell in row}
    recurs = any(name in below for name in first if name and not is_quantity(name))
    all_header_words = all(map(is_header_word, filter(None, first)))

    if endpoint_pairs(first, couples=False) and not (has_quantity and recurs) and not are_alike(pairs):
        return True
    # pandas names columns 0, 1, 2 when it knows no better.
    if [*filter(None, first)] == [*map(str, range(len(pairs)))] and "0" not in over_quantities and body[1:]:
        return True
    if has_quantity:
        return None if len(labels) > 1 and not recurs else False
    if labels:
        return all_header_words or not recurs or len(labels) > 1
    if recurs or are_alike(pairs):
        return False
    if 2 * sum(map(is_header_word, first)) >= len(first) or (endpoint_pairs(first) and first[0][1:]):
        return True
    if len(body) > 1 and sum(_stands_out(name, cells) for name, cells in pairs) > 1:
        return True
    is_code = all(len(name) == 1 or any(map(str.isdigit, name)) or name.isupper() for name, _ in pairs)
    return False if is_code and not any(_stands_out(name, cells) for name, cells in pairs) else None


def are_alike(pairs: list[tuple[str, list[str]]]) -> bool:
    """Whether each name is one of its column's cells but for the digits, as `user1` is over `user7`."""
    return bool(pairs) and all(
        re.sub(r"\d+", "0", name) in {re.sub(r"\d+", "0", cell) for cell in cells if cell != name}
        for name, cells in pairs
    )


def _stands_out(name: str, cells: list[str]) -> bool:
    return any(all(trait(cell) != trait(name) for cell in cells) for trait in _TRAITS)


def _recurs_anywhere(rows: Rows) -> bool:
    _, codes = rows.encode(*range(min(3, int(rows.widths[0]))))
    words = [bool(cell) and not is_quantity(cell) for cell in rows.sample[0][:3]]
    return any((codes[1:] == code).any() for code in codes[0][words])


def header_question(rows: Rows) -> CodedError:
    message = (
        f"Line {rows.line(0)}, {quoted(', '.join(rows.sample[0]))}, could be a header or data. "
        "Pass `header`: true if it names the columns, false if it is data."
    )
    return CodedError("AMBIGUOUS_FILE", message)
