"""Models that the operator has installed. A caller can name one, but never brings code."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from graph_kernels.errors import CodedError, quoted
from graph_kernels.learning.recipes import MODELS

ENTRY_POINT_GROUP = "graphray.models"


def plugin_factory(name: str) -> Callable[..., Any]:
    """It is called with the number of inputs, the number of outputs and the recipe."""
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join([*MODELS, "auto", *sorted(installed.names)])
        raise CodedError("INVALID_ARGUMENT", f"There is no model {quoted(name)}. Use one of: {known}.")
    factory: Callable[..., Any] = installed[name].load()
    return factory
