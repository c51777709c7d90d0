"""Opens the tables that analyses have stored."""

from functools import partial
from typing import Any

from graph_kernels.tables import Table, open_table
from runtime.ids import is_id
from runtime.replies import not_found
from runtime.store.blobs import Blobs


def open_result(blobs: Blobs, session_id: str, result_id: str) -> tuple[Table, dict[str, Any]]:
    """The table and its evidence. The caller has checked whose session this is."""
    if not (is_id(result_id, "res") and blobs.path(session_id, result_id).exists()):
        raise not_found("result", result_id)
    table, about = open_table(blobs.path(session_id, result_id), partial(blobs.path, session_id))
    return table, about["evidence"]
