"""What a caller choosing among the tools needs to know of each. It all follows from the declarations."""

from collections.abc import Collection

from graph_kernels.errors import CodedError, quoted
from runtime.tools.declaration import Tool

# Any other package or module under `runtime.tools` is a toolset by its own name.
_MODULES_OF = {
    "construction": ("optimization",),
    "data": (
        "datasets",
        "differences",
        "editing",
        "exporting",
        "files",
        "links",
        "loading",
        "text_loading",
        "triples",
        "versions",
    ),
    "lookup": ("lookups", "query", "results"),
}
_TOOLSET_OF = {module: toolset for toolset, modules in _MODULES_OF.items() for module in modules}
# A tool is named for what it does, so its verb tells of the effects that no lease covers.
_DESTROYING = frozenset({"cancel", "clear", "delete", "discard", "edit", "revoke", "upload"})
_MAKING = frozenset({"commit", "create", "export", "save"})


def toolset_of(tool: Tool) -> str:
    module = tool.function.__module__.removeprefix("runtime.tools.").partition(".")[0]
    return _TOOLSET_OF.get(module, module)


def in_toolsets(tools: Collection[Tool], names: str) -> list[Tool]:
    """`names` are separated by commas. None at all stands for every toolset."""
    known = {toolset_of(tool) for tool in tools}
    wanted = {name.strip() for name in names.split(",")} - {""} or known
    if unknown := wanted - known:
        message = f"There is no toolset {quoted(min(unknown))}. Choose among {', '.join(sorted(known))}."
        raise CodedError("INVALID_ARGUMENT", message)
    return [tool for tool in tools if toolset_of(tool) in wanted]


def is_destructive(tool: Tool) -> bool:
    """Whether it removes or replaces something. A load only adds a version."""
    return tool.needs_approval or _verb(tool) in _DESTROYING


def is_read_only(tool: Tool) -> bool:
    return not (
        tool.writes or tool.barrier or tool.background or is_destructive(tool) or _verb(tool) in _MAKING
    )


def _verb(tool: Tool) -> str:
    return tool.name.partition("_")[0]
