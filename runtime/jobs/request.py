"""A call once its tool is known and its arguments are valid."""

from importlib.metadata import version
from typing import NamedTuple

from pydantic import BaseModel

from runtime.ids import digest
from runtime.jobs.records import Call
from runtime.replies import not_found, parse
from runtime.scheduling.conflicts import Access
from runtime.sessions.manifest import Manifest
from runtime.tools.catalog import Catalog
from runtime.tools.declaration import GRAPH, Tool

# A new release computes afresh, so that an answer it has corrected is not served from before.
_RELEASE = version("graphray")


class Request(NamedTuple):
    call: Call
    tool: Tool
    arguments: BaseModel
    access: Access
    # The answer has been sought at hand already, in vain.
    was_sought: bool = False

    @classmethod
    def of(cls, call: Call, catalog: Catalog) -> "Request":
        if call.tool not in catalog:
            raise not_found("tool", call.tool)
        tool = catalog[call.tool]
        arguments = parse(tool.arguments, call.arguments)
        return cls(call, tool, arguments, tool.access(arguments))

    @property
    def named_version(self) -> int | None:
        return getattr(self.arguments, "graph_version", None)

    @property
    def touches_graph(self) -> bool:
        return self.access.barrier or GRAPH in self.access.reads | self.access.writes

    def cache_key(self, manifest: Manifest) -> str | None:
        if not self.tool.cacheable:
            return None
        snapshot_id = manifest.version(self.named_version).snapshot_id
        # A default page is bounded in bytes, so it differs from one with the same `limit` given.
        has_limit = "limit" in self.arguments.model_fields_set
        arguments = self.arguments.model_dump(mode="json", exclude={"graph_version"})
        return digest(_RELEASE, snapshot_id, self.tool.name, arguments, has_limit)
