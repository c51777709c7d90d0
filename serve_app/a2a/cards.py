"""An agent's card, as its caller's configuration has it."""

from email.utils import formatdate
from importlib.metadata import version
from pathlib import Path

import orjson
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import MessageToDict
from starlette.responses import Response

from runtime.ids import digest
from runtime.tools.catalog import listed
from runtime.tools.declaration import Tool
from runtime.tools.toolsets import toolset_of
from serve_app.a2a.visit import Visit

SCHEMAS_EXTENSION = "urn:graphray:tool-schemas"

# A card changes with its agent's definition, or with the release.
_INSTALLED_AT = Path(__file__).stat().st_mtime


def card_of(visit: Visit, *, extended: bool = False) -> a2a.AgentCard:
    tools = [
        tool for tool in listed(visit.backend.tools.catalog, for_agent=True) if visit.agent.allows(tool.name)
    ]
    name = visit.at.agent_name
    description = visit.agent.description or f"The graphray agent {name}."
    itself = a2a.AgentSkill(id="answer", name="answer", description=description, tags=["graph"])
    bearer = a2a.HTTPAuthSecurityScheme(scheme="Bearer", description="A graphray key, or an OIDC token.")
    modes = ["application/json", "text/plain", "*/*"]
    card = a2a.AgentCard(
        name=name,
        description=description,
        version=version("graphray"),
        supported_interfaces=[
            a2a.AgentInterface(
                url=f"{visit.base_url}/a2a/{name}", protocol_binding=binding, protocol_version=at
            )
            for at in ("1.0", "0.3")
            for binding in ("JSONRPC", "HTTP+JSON")
        ],
        capabilities=a2a.AgentCapabilities(streaming=True, push_notifications=True, extended_agent_card=True),
        security_schemes={"bearer": a2a.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[a2a.SecurityRequirement(schemes={"bearer": a2a.StringList()})],
        default_input_modes=modes,
        default_output_modes=modes,
        skills=[*map(_skill, tools)] or [itself],
    )
    if extended:
        schemas = card.capabilities.extensions.add(
            uri=SCHEMAS_EXTENSION, description="Each skill's arguments."
        )
        schemas.params.update({tool.name: tool.full_input_schema for tool in tools})
    return card


def _skill(tool: Tool) -> a2a.AgentSkill:
    return a2a.AgentSkill(id=tool.name, name=tool.name, description=tool.description, tags=[toolset_of(tool)])


def card_response(visit: Visit, for_0_3: bool) -> Response:
    """The schema of 1.0 forbids the fields that 0.3 requires, so no one card suits both."""
    fields = (agent_card_to_dict if for_0_3 else MessageToDict)(card_of(visit))
    headers = {
        "ETag": f'"{digest(fields)}"',
        "Last-Modified": formatdate(max(visit.defined_at, _INSTALLED_AT), usegmt=True),
        "Cache-Control": "private, max-age=60",
        "Vary": "Authorization, A2A-Version, X-Scope-Tenant, X-Scope-User",
    }
    if headers["ETag"] in visit.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(orjson.dumps(fields), headers=headers, media_type="application/json")
