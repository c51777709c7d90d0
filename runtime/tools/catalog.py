"""Every tool, by name. A module's tools join by being declared in it."""

from collections.abc import Mapping

from rapidfuzz import process

from runtime.replies import not_found
from runtime.tools import centrality, files, groups, jobs, loading, lookups, paths, results, versions
from runtime.tools.declaration import Tool

Catalog = Mapping[str, Tool]

CATALOG: Catalog = {
    declared.name: declared
    for module in (files, loading, versions, lookups, results, centrality, groups, paths, jobs)
    for declared in vars(module).values()
    if isinstance(declared, Tool)
}


def listed(catalog: Catalog) -> list[Tool]:
    return [tool for tool in catalog.values() if tool.listed]


def find_tool(catalog: Catalog, name: str) -> Tool:
    tool = catalog.get(name)
    if tool is None or not tool.listed:
        near = process.extract(name[:100], [tool.name for tool in listed(catalog)], limit=3)
        raise not_found("tool", name, f"Nearest names: {', '.join(match[0] for match in near)}.")
    return tool
