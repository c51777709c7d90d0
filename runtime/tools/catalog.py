"""Every tool, by name. A tool joins by being declared anywhere in this package."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

import runtime.tools
from runtime.replies import nearest_names, not_found
from runtime.tools.declaration import Tool

Catalog = Mapping[str, Tool]


def _declared() -> Catalog:
    modules = (module.name for module in pkgutil.walk_packages(runtime.tools.__path__, "runtime.tools."))
    values = (value for name in modules if name != __name__ for value in vars(import_module(name)).values())
    return {value.name: value for value in values if isinstance(value, Tool)}


CATALOG = _declared()


def catalog_for(backend: str) -> Catalog:
    """What a server with this storage backend offers."""
    own = {name: replace(tool, listed=True) for name, tool in CATALOG.items() if tool.backend == backend}
    return {**CATALOG, **own}


def listed(catalog: Catalog, *, for_agent: bool = False) -> list[Tool]:
    return [tool for tool in catalog.values() if _is_offered(tool, for_agent)]


def find_tool(catalog: Catalog, name: str, *, for_agent: bool = False) -> Tool:
    tool = catalog.get(name)
    if tool is None or not _is_offered(tool, for_agent):
        names = [tool.name for tool in listed(catalog, for_agent=for_agent)]
        raise not_found("tool", name, nearest_names(name, names))
    return tool


def _is_offered(tool: Tool, for_agent: bool) -> bool:
    return tool.listed and (for_agent or not tool.agents_only) and tool.is_available()
