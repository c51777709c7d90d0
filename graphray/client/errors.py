"""The one exception that the client raises for a failed call."""

from collections.abc import Mapping
from typing import Any

from graph_kernels.errors import CodedError


class GraphrayError(CodedError):
    """`code` is stable, such as NODE_NOT_FOUND. `status` is the HTTP status, if the server refused."""

    status: int | None = None

    @classmethod
    def of(cls, failure: Mapping[str, Any], status: int | None = None) -> "GraphrayError":
        error = cls(failure["code"], failure["error"])
        error.status = status
        return error


def is_interruption(error: BaseException) -> bool:
    """Ctrl-C, a cancelled task, or an exit."""
    return not isinstance(error, Exception | GeneratorExit)
