"""Models that the operator has installed. A caller can name one, but never brings code."""

from importlib.metadata import EntryPoint, entry_points

from graph_kernels.errors import CodedError, quoted
from graph_kernels.learning.recipes import MODELS

ENTRY_POINT_GROUP = "graphray.models"


def plugin_entry(name: str) -> EntryPoint:
    """It names a factory, which is called with the number of inputs, the number of outputs and the recipe."""
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join([*MODELS, "auto", *sorted(installed.names)])
        raise CodedError("INVALID_ARGUMENT", f"There is no model {quoted(name)}. Use one of: {known}.")
    return installed[name]
