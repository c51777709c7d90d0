"""From an agent's name to all that a run needs. Of two definitions with one name, the narrower wins whole."""

from fnmatch import fnmatchcase
from typing import Literal, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from graph_kernels.errors import CodedError, listed, quoted
from runtime.config import Settings
from runtime.ids import digest
from runtime.registry.built_in import built_in
from runtime.registry.definitions import (
    DEFAULT,
    SEPARATOR,
    Agent,
    Definition,
    Kind,
    Profile,
    Provider,
    Skill,
    ToolServer,
)
from runtime.replies import nearest_names, not_found
from runtime.store import definitions
from runtime.store.definitions import Entry
from runtime.tenancy.scope import Scope

Defined = TypeVar("Defined", bound=Definition)

SET_A_MODEL = (
    "No model is configured. Set GRAPHRAY_MODEL (such as openai:NAME or anthropic:NAME) and "
    "GRAPHRAY_MODEL_API_KEY, with GRAPHRAY_MODEL_BASE_URL for an OpenAI-compatible server, or PUT "
    "/config/profiles/default."
)
NO_MODEL = f"{SET_A_MODEL} The agent 'direct' needs no model."


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ResolvedModel(_Frozen):
    # Its secrets are masked, and lie in `sealed`.
    provider: Provider
    profile: Profile
    sealed: str | None
    # The operator wrote the provider, so its URL may be private.
    is_trusted: bool


class ResolvedServer(_Frozen):
    name: str
    server: ToolServer
    sealed: str | None
    is_trusted: bool


class ResolvedAgent(_Frozen):
    """Complete in itself, so that a run which stores it is untouched by later changes."""

    name: str
    description: str
    revision: str
    kind: Literal["model", "direct"]
    model: ResolvedModel | None
    instructions: str
    tools: list[str]
    approval: dict[str, bool]
    outside_servers: list[ResolvedServer]
    max_steps: int
    max_tokens: int
    context_tokens: int
    exposed: bool

    def allows(self, tool_name: str) -> bool:
        return any(fnmatchcase(tool_name, pattern) for pattern in self.tools)


class View:
    """The definitions in force at one level, read by one query."""

    def __init__(self, connection: sa.Connection, settings: Settings, level: Scope) -> None:
        self.entries = built_in(settings) + definitions.visible(connection, level)
        self._in_force = {(entry.place.kind, entry.place.name): entry for entry in self.entries}

    def of_kind(self, kind: Kind) -> list[Entry]:
        return [entry for key, entry in sorted(self._in_force.items()) if key[0] == kind]

    def find(self, kind: Kind, name: str) -> Entry | None:
        return self._in_force.get((kind, name))

    def get(self, kind: Kind, name: str) -> Entry:
        if entry := self.find(kind, name):
            return entry
        raise not_found(
            kind[:-1], name, nearest_names(name, [entry.place.name for entry in self.of_kind(kind)])
        )


def read(model: type[Defined], entry: Entry) -> Defined:
    return model.model_validate_json(entry.body or "")


def resolve_agent(
    connection: sa.Connection, settings: Settings, scope: Scope, agent_name: str
) -> ResolvedAgent:
    view = View(connection, settings, scope)
    entry = view.get("agents", agent_name)
    agent = read(Agent, entry)
    try:
        skills = [view.get("skills", name) for name in agent.skills]
        servers = [view.get("tools", name) for name in dict.fromkeys(agent.outside_servers)]
        has_model = agent.kind == "model" and (agent.profile != DEFAULT or view.find("profiles", DEFAULT))
        model = resolve_model(view, read(Profile, view.get("profiles", agent.profile))) if has_model else None
    except CodedError as error:
        raise CodedError(
            "AGENT_MISCONFIGURED", f"The agent {quoted(agent_name)} cannot run. {error}"
        ) from None
    # An agent has all of a server's tools, unless it names some of them.
    prefixes = (name + SEPARATOR for name in agent.outside_servers)
    unrestricted = [prefix for prefix in prefixes if not any(tool.startswith(prefix) for tool in agent.tools)]
    context_limits = (agent.context_tokens, model.profile.context_tokens if model else None)
    parts = {
        "name": agent_name,
        "model": model,
        "instructions": "\n\n".join(filter(None, [agent.instructions, *map(_skill_text, skills)])),
        "tools": [*agent.tools, *(f"{prefix}*" for prefix in unrestricted)],
        "outside_servers": list(map(resolve_server, servers)),
        "context_tokens": min(filter(None, context_limits), default=settings.model_context_tokens),
        "revision": digest(
            [used.body for used in (entry, *skills, *servers)],
            [s.sealed for s in servers],
            model and model.model_dump(),
        ),
    }
    return ResolvedAgent.model_validate(dict(agent) | parts)


def resolve_model(view: View, profile: Profile) -> ResolvedModel:
    entry = view.get("providers", profile.provider)
    provider = read(Provider, entry)
    if provider.models and profile.model not in provider.models:
        raise CodedError(
            "INVALID_ARGUMENT",
            f"The provider {quoted(profile.provider)} has no model {quoted(profile.model)}. "
            f"It has {listed(provider.models)}.",
        )
    return ResolvedModel(provider=provider, profile=profile, sealed=entry.sealed, is_trusted=entry.is_trusted)


def resolve_server(entry: Entry) -> ResolvedServer:
    server = read(ToolServer, entry)
    return ResolvedServer(
        name=entry.place.name, server=server, sealed=entry.sealed, is_trusted=entry.is_trusted
    )


def _skill_text(entry: Entry) -> str:
    skill = read(Skill, entry)
    return "\n".join(filter(None, [f"## Skill: {entry.place.name}", skill.description, skill.instructions]))
