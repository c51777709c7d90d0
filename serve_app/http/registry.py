"""Providers, profiles, skills, outside tool servers and agents."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, ConfigDict
from starlette.requests import Request
from starlette.responses import Response

from graph_kernels.errors import CodedError
from runtime.outbound import Outbound
from runtime.registry import administration
from runtime.registry.administration import Change, Reach, describe, etag, level_of
from runtime.registry.checks import checked, checked_name
from runtime.registry.definitions import KINDS, Kind
from runtime.registry.folder import read_folder
from runtime.registry.resolution import View, resolve_server
from runtime.store import definitions
from runtime.store.receipts import Answer
from runtime.tenancy.scope import ScopeName
from runtime.tools.schemas import schema_of
from serve_app.http.wire import backend_of, body_of, caller_of, success, write_once

# What a GET shows beside a definition, so that its answer can be put back as it is.
_ONLY_SHOWN = ("success", "name", "revision", "source", "updated_at")

router = APIRouter(tags=["configuration"])


class _Body(BaseModel):
    model_config = ConfigDict(extra="allow")

    scope: Reach | None = None
    tenant: ScopeName | None = None


async def _view(request: Request, scope: Reach | None = None, tenant: ScopeName | None = None) -> View:
    """Left unsaid, it is what the caller's own sessions see."""
    backend, caller = backend_of(request), caller_of(request)
    level = level_of(caller, scope, tenant) if scope or tenant else caller.scope
    return await backend.database.read(View, backend.settings, level)


InView = Annotated[View, Depends(_view)]


@router.get("/models")
async def list_models(view: InView) -> Response:
    """The chat models that the caller's agents can use: one for each profile."""
    return success({"models": administration.chat_models(view)})


@router.get("/config")
async def list_names(request: Request, view: InView) -> Response:
    """The names of each kind. The operator is also told which files of the watched folder are not in use."""
    names: Answer = {kind: [entry.place.name for entry in view.of_kind(kind)] for kind in KINDS}
    if caller_of(request).role != "operator":
        return success(names)
    folder = await asyncio.to_thread(read_folder, backend_of(request).settings)
    return success({**names, "folder_problems": folder.problems})


@router.get("/config/{kind}")
async def list_definitions(request: Request, kind: Kind, view: InView) -> Response:
    return success({kind: [describe(caller_of(request), entry) for entry in view.of_kind(kind)]})


@router.get("/config/{kind}/{name}")
async def get_definition(request: Request, kind: Kind, name: str, view: InView) -> Response:
    described = describe(caller_of(request), view.get(kind, name))
    if etag(described) in _tags(request, "if-none-match"):
        return Response(status_code=304, headers={"ETag": etag(described)})
    return _tagged(described)


@router.get("/config/{kind}/{name}/revisions")
async def list_revisions(request: Request, kind: Kind, name: str, view: InView) -> Response:
    """The definition's recent revisions, newest first. Their secrets are not kept."""
    found = await backend_of(request).database.read(definitions.revisions, view.get(kind, name).place)
    return success({"revisions": [describe(caller_of(request), entry) for entry in found]})


@router.get("/config/tools/{name}/tools")
async def list_outside_tools(request: Request, name: str, view: InView) -> Response:
    """Connects to an outside server, and shows its tools as an agent would get them."""
    server = resolve_server(view.get("tools", name))
    listing = await backend_of(request).outside.listing(caller_of(request).scope, server)
    if isinstance(listing, CodedError):
        raise listing
    return success({"tools": [tool._asdict() for tool in listing]})


_ANY_KIND = {"anyOf": [schema_of(model) | {"title": kind} for kind, model in KINDS.items()]}


@router.put(
    "/config/{kind}/{name}",
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": _ANY_KIND}}}},
)
async def put_definition(
    request: Request, kind: Kind, name: str, scope: Reach | None = None, tenant: ScopeName | None = None
) -> Response:
    """Replaces the definition whole. Once this answers, every replica has it."""
    settings, body = backend_of(request).settings, await body_of(request, _Body)
    where = (scope, tenant) if scope or tenant else (body.scope, body.tenant)
    change = _change(request, kind, name, *where)
    fields = {key: value for key, value in (body.model_extra or {}).items() if key not in _ONLY_SHOWN}
    definition = checked(kind, name, fields)
    administration.check_operator_fields(change.caller, definition)
    if definition.destination and change.caller.role != "operator":
        await Outbound(settings.allowed_outbound_hosts).check(definition.destination)
    answer = await write_once(request, lambda store: administration.put(store, settings, change, definition))
    return _tagged(answer, 201 if answer.pop("created") else 200)


@router.delete("/config/{kind}/{name}")
async def delete_definition(
    request: Request, kind: Kind, name: str, scope: Reach | None = None, tenant: ScopeName | None = None
) -> Response:
    """Runs under way keep what they began with."""
    settings, change = backend_of(request).settings, _change(request, kind, name, scope, tenant)
    return success(await write_once(request, lambda store: administration.delete(store, settings, change)))


def _change(request: Request, kind: Kind, name: str, scope: Reach | None, tenant: str | None) -> Change:
    caller = caller_of(request)
    level = administration.managed_level(caller, scope, tenant)
    return Change(
        caller, level, kind, checked_name(name), _tags(request, "if-match"), _tags(request, "if-none-match")
    )


def _tags(request: Request, header: str) -> list[str]:
    """A proxy that compresses makes a tag weak, and a shell takes its quotes. It names the same revision."""
    given = [
        tag.strip().removeprefix("W/").strip('"')
        for value in request.headers.getlist(header)
        for tag in value.split(",")
    ]
    return [tag if tag == "*" else f'"{tag}"' for tag in given]


def _tagged(described: Answer, status: int = 200) -> Response:
    response = success(described, status)
    response.headers.update({"ETag": etag(described), "Cache-Control": "private, no-cache"})
    return response
