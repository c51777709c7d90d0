"""Turns any exception into the error that the caller is told."""

import errno
import logging

from graph_kernels.errors import CodedError
from runtime.ids import new_id

_log = logging.getLogger("graphray")


def explain(error: BaseException) -> CodedError:
    """An unexpected error is logged, and the caller gets only its reference: it may hold paths or data."""
    if isinstance(error, CodedError):
        return error
    if isinstance(error, MemoryError):
        return CodedError("OUT_OF_MEMORY", "The job ran out of memory (GRAPHRAY_JOB_MEMORY_BYTES).")
    reference = new_id("fault")
    _log.error("fault", exc_info=error, extra={"fields": {"reference": reference}})
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return CodedError("STORAGE_FULL", "The server's disk is full. Nothing was changed.")
    return CodedError("INTERNAL_ERROR", f"graphray failed. Its log has the details under {reference}.")
