"""The sizes past which a file is refused."""

from graph_kernels.errors import CodedError

# Also keeps positions in a text, even once it is recoded as UTF-8, within 32 bits.
MAX_UNPACKED_BYTES = 1 << 30
MAX_COLUMNS = 1024
# Rows times columns, empty cells included.
MAX_CELLS = 1 << 28
MAX_TYPED_CHARACTERS = 1 << 22
# A few bytes of an NPZ file can ask for this many.
MAX_UNNAMED_NODES = 1 << 26


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise CodedError("LIMIT_EXCEEDED", f"The limit is {limit:,} {what}, and this input has more.")
