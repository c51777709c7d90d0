"""Every tool, by name. A tool joins by being declared anywhere in this package."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module

from rapidfuzz import process

import runtime.tools
from runtime.replies import not_found
from runtime.tools.declaration import Tool

Catalog = Mapping[str, Tool]


def _declared() -> Catalog:
    modules = (module.name for module in pkgutil.walk_packages(runtime.tools.__path__, "runtime.tools."))
    values = (value for name in modules if name != __name__ for value in vars(import_module(name)).values())
    return {value.name: value for value in values if isinstance(value, Tool)}


CATALOG = _declared()


def listed(catalog: Catalog) -> list[Tool]:
    return [tool for tool in catalog.values() if tool.listed]


def find_tool(catalog: Catalog, name: str) -> Tool:
    tool = catalog.get(name)
    if tool is None or not tool.listed:
        near = process.extract(name[:100], [tool.name for tool in listed(catalog)], limit=3)
        raise not_found("tool", name, f"Nearest names: {', '.join(match[0] for match in near)}.")
    return tool
