"""The sizes past which a file is refused."""

from graph_kernels.errors import CodedError
from graph_kernels.formats.scratch import Scratch

# Also keeps positions in a text within 32 bits.
MAX_FILE_BYTES = 3 << 30
# Lower, since a small upload can ask for this much.
MAX_UNPACKED_BYTES = 1 << 30
MAX_COLUMNS = 1024
# Each property of the nodes and of the edges may bring a mask.
MAX_ARRAYS = 8192
# Rows times columns, empty cells included.
MAX_CELLS = 1 << 28
MAX_SHEET_CELLS = 1 << 25
MAX_NESTING = 200
MAX_TYPED_CHARACTERS = 1 << 22
# A few bytes of an NPZ file can ask for this many.
MAX_UNNAMED_NODES = 1 << 26
# A streamed file may pass the limits on bytes and cells, up to this many for each byte that was uploaded.
MAX_GROWTH = 64


def raised(limit: int, scratch: Scratch | None) -> int:
    return max(limit, scratch.allowance) if scratch else limit


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise CodedError("LIMIT_EXCEEDED", f"The limit is {limit:,} {what}, and this input has more.")


def check_table_size(rows: int, columns: int, scratch: Scratch | None = None) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * max(columns, 1), raised(MAX_CELLS, scratch), "cells (rows times columns)")
