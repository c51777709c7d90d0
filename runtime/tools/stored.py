"""Opens the tables that analyses have stored."""

import math
from functools import partial
from typing import Any

from pydantic import BaseModel

from graph_kernels.tables import Table, open_table
from runtime.ids import is_id
from runtime.replies import not_found
from runtime.store.blobs import Blobs

_NOT_FIGURES = ("success", "result_id", "total", "truncated")
_LONGEST_ARGUMENT = 300


def origin(tool: str, arguments: BaseModel, result: BaseModel) -> dict[str, Any]:
    """What is kept of the call that made a table: its arguments, abridged, and its reply's single values."""
    given = {"method": getattr(arguments, "method", None)}
    given |= arguments.model_dump(mode="json", exclude_defaults=True, exclude={"limit"})
    return {
        "tool": tool,
        "arguments": {name: _abridged(value) for name, value in given.items() if value is not None},
        "figures": {
            name: _abridged(value if not isinstance(value, float) or math.isfinite(value) else str(value))
            for name, value in result
            if isinstance(value, int | float | str) and name not in _NOT_FIGURES
        },
    }


def _abridged(value: Any) -> Any:
    return value if len(text := str(value)) <= _LONGEST_ARGUMENT else text[:_LONGEST_ARGUMENT] + "…"


def open_result(blobs: Blobs, session_id: str, result_id: str) -> tuple[Table, dict[str, Any]]:
    """The table and its evidence. The caller has checked whose session this is."""
    table, about = open_result_with_origin(blobs, session_id, result_id)
    return table, about["evidence"]


def open_result_with_origin(blobs: Blobs, session_id: str, result_id: str) -> tuple[Table, dict[str, Any]]:
    """The table, and its `evidence`, `tool`, `arguments` and `figures`."""
    if not (is_id(result_id, "res") and blobs.path(session_id, result_id).exists()):
        raise not_found("result", result_id)
    return open_table(blobs.path(session_id, result_id), partial(blobs.path, session_id))
