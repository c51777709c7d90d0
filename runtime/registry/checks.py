"""What a definition must pass, whether it comes from a request or from a file."""

import re
from fnmatch import filter as matching
from typing import Any

import orjson
from pydantic import BaseModel

from graph_kernels.errors import CodedError, quoted
from runtime.registry.built_in import AGENTS
from runtime.registry.definitions import KINDS, SEPARATOR, Agent, Definition, Kind, Name
from runtime.replies import nearest_names, parse
from runtime.tools.catalog import CATALOG

MAX_DEFINITION_BYTES = 256 * 1024

# Whether or not this machine can run them, so that a definition is valid on any.
_TOOL_NAMES = [*(tool.name for tool in CATALOG.values() if tool.listed or tool.backend), "ask_user"]
# It begins the names of the server's tools, which model vendors restrict.
_SERVER_NAME = re.compile(r"[^.]{1,32}")


class _Named(BaseModel):
    name: Name


def checked_name(name: str) -> str:
    return parse(_Named, {"name": name}).name


def checked(kind: Kind, name: str, fields: dict[str, Any]) -> Definition:
    if kind == "agents" and name in AGENTS:
        # So that changing a built-in agent's limits does not cost it its instructions.
        fields = dict(AGENTS[name]) | fields
    if kind == "tools" and not _SERVER_NAME.fullmatch(name):
        raise CodedError("INVALID_ARGUMENT", "A tool server's name has at most 32 characters, and no dot.")
    definition = parse(KINDS[kind], fields)
    if len(orjson.dumps(definition.model_dump())) > MAX_DEFINITION_BYTES:
        raise CodedError("LIMIT_EXCEEDED", f"A definition holds at most {MAX_DEFINITION_BYTES:,} bytes.")
    if isinstance(definition, Agent):
        _check_tool_names(definition)
    return definition


def _check_tool_names(agent: Agent) -> None:
    """A misspelt name would otherwise let a tool run without the approval that was meant for it."""
    unknown = [pattern for pattern in agent.tools if not matching(_TOOL_NAMES, pattern)]
    unknown += [name for name in agent.approval if name not in _TOOL_NAMES]
    for name in unknown:
        server, _, tool = name.partition(SEPARATOR)
        if not (server in agent.outside_servers and tool) or (name in agent.approval and "*" in tool):
            near = nearest_names(name, _TOOL_NAMES)
            raise CodedError("INVALID_ARGUMENT", f"The agent has no tool {quoted(name)}. {near}")
