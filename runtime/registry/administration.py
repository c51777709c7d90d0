"""Who may read and change which definitions. Each function that takes a connection is one transaction."""

from typing import Any, Literal, NamedTuple

import orjson
import sqlalchemy as sa

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings
from runtime.registry.definitions import KINDS, MASK, Definition, Kind, Profile
from runtime.registry.resolution import View, read, resolve_model
from runtime.sealing import seal, unseal
from runtime.store import definitions, ledger, tenants
from runtime.store.definitions import GLOBAL, Entry, Place, Source
from runtime.store.receipts import Answer
from runtime.tenancy.authentication import Caller
from runtime.tenancy.scope import Scope

Reach = Literal["global", "tenant", "user"]

# For each user, each tenant and the operator. Every run reads all three.
MAX_DEFINITIONS = 500
MAX_BYTES = 4 * 2**20

# Where a provider or a server is, and how it is started, is only for those who may change it.
_SHOWN_TO_ALL = {"providers": ("description", "type", "models"), "tools": ("description", "needs_approval")}


class Change(NamedTuple):
    caller: Caller
    level: Scope
    kind: Kind
    name: str
    if_match: list[str]
    if_none_match: list[str]


def level_of(caller: Caller, reach: Reach | None, tenant: str | None) -> Scope:
    """Left unsaid, it is the widest that the caller manages."""
    if tenant and tenant != caller.scope.tenant:
        caller.require()
    if reach is None:
        is_global = caller.role == "operator" and not tenant
        reach = "global" if is_global else "user" if caller.role == "member" else "tenant"
    if tenant and (reach == "global" or (reach == "user" and tenant != caller.scope.tenant)):
        raise CodedError("INVALID_ARGUMENT", "Give tenant only with scope=tenant.")
    return {"global": GLOBAL, "tenant": Scope(tenant or caller.scope.tenant, ""), "user": caller.scope}[reach]


def managed_level(caller: Caller, reach: Reach | None, tenant: str | None) -> Scope:
    level = level_of(caller, reach, tenant)
    if not _manages(caller, level):
        needed = "the admin key or a tenant_admin key" if level.tenant else "the admin key"
        raise CodedError("FORBIDDEN", f"This scope needs {needed}. Your own is scope=user.")
    return level


def check_operator_fields(caller: Caller, definition: Definition) -> None:
    for name in definition.operator_fields:
        if getattr(definition, name) and caller.role != "operator":
            raise CodedError("FORBIDDEN", f"Only the operator may set {name}.")


def etag(described: Answer) -> str:
    return f'"{described["scope"]}-{described["revision"]}"'


def describe(caller: Caller, entry: Entry) -> Answer:
    level, kind, name = entry.place
    fields: dict[str, Any] = orjson.loads(entry.body or "{}")
    if kind in _SHOWN_TO_ALL and not _manages(caller, level):
        fields = {name: fields[name] for name in _SHOWN_TO_ALL[kind]}
    return {
        "name": name,
        "scope": "user" if level.user else "tenant" if level.tenant else "global",
        "tenant": level.tenant or None,
        "revision": entry.revision,
        "source": entry.source,
        "updated_at": entry.updated_at,
        **fields,
    }


def put(connection: sa.Connection, settings: Settings, change: Change, definition: Definition) -> Answer:
    old, view = _begin(connection, settings, change)
    for kind, name in definition.references():
        view.get(kind, name)
    if isinstance(definition, Profile):
        resolve_model(view, definition)
    body, source = definition.masked(), _source(change.caller)
    others = [e.body or "" for e in view.entries if e.place.level == change.level and e.place != old.place]
    if len(others) >= MAX_DEFINITIONS or sum(map(len, others)) + len(body) > MAX_BYTES:
        message = f"A scope holds at most {MAX_DEFINITIONS} definitions and {MAX_BYTES // 2**20} MiB."
        raise CodedError("LIMIT_EXCEEDED", f"{message} Delete some first.")
    may_keep = old.sealed and (source == "operator" or not old.is_trusted)
    # A secret that the writer may not know must not follow them to another address.
    is_same_place = may_keep and read(KINDS[change.kind], old).destination == definition.destination
    kept = unseal(settings, old.sealed or "") if is_same_place and MASK in str(definition.secrets()) else {}
    secrets = _unmasked(definition.secrets(), kept)
    new = definitions.revise(connection, old, body, seal(settings, secrets) if secrets else None, source)
    _record(connection, change, "put_definition", new)
    return describe(change.caller, new) | {"created": old.body is None}


def delete(connection: sa.Connection, settings: Settings, change: Change) -> Answer:
    old, view = _begin(connection, settings, change)
    if old.body is None:
        view.get(change.kind, change.name)
        raise CodedError("FORBIDDEN", f"{quoted(change.name)} is built in, or defined in a wider scope.")
    _record(
        connection,
        change,
        "delete_definition",
        definitions.revise(connection, old, None, None, _source(change.caller)),
    )
    return {"name": change.name}


def chat_models(view: View) -> list[Answer]:
    """The profiles that an agent could use now."""
    usable = []
    for entry in view.of_kind("profiles"):
        profile = read(Profile, entry)
        try:
            provider = resolve_model(view, profile).provider
        except CodedError:
            continue
        shown = profile.model_dump(
            include={"provider", "model", "description", "context_tokens", "max_output_tokens"}
        )
        usable.append({"id": f"{provider.type}:{profile.model}", "profile": entry.place.name, **shown})
    return usable


def _begin(connection: sa.Connection, settings: Settings, change: Change) -> tuple[Entry, View]:
    if change.level.tenant:
        tenants.ensure_not_deleted(connection, change.level.tenant)
    old = definitions.lock(connection, Place(change.level, change.kind, change.name))
    view = View(connection, settings, change.level)
    # The conditions are on what a GET shows, which may come from a wider scope.
    current = view.find(change.kind, change.name)
    tags = {"*", etag(describe(change.caller, current))} if current else set()
    if (change.if_match and tags.isdisjoint(change.if_match)) or not tags.isdisjoint(change.if_none_match):
        raise CodedError(
            "PRECONDITION_FAILED", f"{quoted(change.name)} is not as you last saw it. Get it again."
        )
    return old, view


def _unmasked(given: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    """A definition that is read and written back keeps its secrets."""
    secrets = {}
    for name, value in given.items():
        if value == MASK and name not in kept:
            message = (
                f"Give {quoted(name)} itself. A masked secret is kept only while its URL and owner stay."
            )
            raise CodedError("INVALID_ARGUMENT", message)
        secrets[name] = (
            _unmasked(value, kept.get(name, {}))
            if isinstance(value, dict)
            else kept[name]
            if value == MASK
            else value
        )
    return secrets


def _manages(caller: Caller, level: Scope) -> bool:
    is_own_tenant = caller.role == "tenant_admin" and level.tenant == caller.scope.tenant
    return caller.role == "operator" or is_own_tenant or level == caller.scope


def _source(caller: Caller) -> Source:
    return "operator" if caller.role == "operator" else "tenant"


def _record(connection: sa.Connection, change: Change, action: str, entry: Entry) -> None:
    caller = change.caller
    who = Scope(change.level.tenant or caller.scope.tenant, caller.scope.user)
    what = {"kind": change.kind, "name": change.name, "scope": describe(caller, entry)["scope"]}
    ledger.record(connection, who, action, by_role=caller.role, revision=entry.revision, **what)
