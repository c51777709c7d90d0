"""Lists written into cells, as JSON or as pandas writes them."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from graph_kernels.formats.columns import as_property, column_of, is_list
from graph_kernels.formats.numbers import BadCell, require

# Python's parser is not meant for long input from strangers.
_MAX_LITERAL_CHARACTERS = 100_000


def parse_lists(cells: pa.Array) -> pa.Array:
    require(cells, r"(?s)\[.*\]", 'is not a list such as ["a", "b"]')
    texts = cells.to_pylist()
    values = [text and parse_literal(text) for text in texts]
    fits = pa.array([text is None or type(value) is list for text, value in zip(texts, values, strict=True)])
    lists = column_of(values) if not fits.false_count else cells
    if pa.types.is_null(lists.type):
        return lists.cast(pa.large_list(pa.large_string()))
    if not is_list(lists.type):
        raise BadCell(cells, fits, "is not a flat list whose items are of one type in all rows")
    return as_property(lists)


def parse_literal(text: str) -> Any:
    """JSON, or a value as Python prints it. None if it is neither."""
    with suppress(ValueError):
        # Without these, the two differ only in their quotation marks, and JSON is parsed many times faster.
        return from_json(text if '"' in text or "\\" in text else text.replace("'", '"'))
    if len(text) <= _MAX_LITERAL_CHARACTERS:
        with (
            suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            items = ast.literal_eval(text)
            # Through JSON, which refuses what no property can hold, such as half of a surrogate pair.
            return from_json(json.dumps(items))
    return None
