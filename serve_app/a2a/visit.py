"""One request to one agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa
from a2a.server.context import ServerCallContext
from a2a.utils import errors
from starlette.requests import Request

from runtime.a2a.messages import Address
from runtime.config import Settings
from runtime.faults import explain
from runtime.registry.definitions import Agent
from runtime.registry.resolution import View, read
from runtime.replies import Reply, not_found
from serve_app.backend import Backend
from serve_app.http.discovery import public_url
from serve_app.http.wire import backend_of, caller_of

_ERROR_OF: dict[str, type[errors.A2AError]] = {
    "TASK_NOT_FOUND": errors.TaskNotFoundError,
    "PUSH_CONFIGURATION_NOT_FOUND": errors.TaskNotFoundError,
    "TASK_NOT_CANCELABLE": errors.TaskNotCancelableError,
    "TASK_ENDED": errors.UnsupportedOperationError,
    "RUN_ACTIVE": errors.UnsupportedOperationError,
}
_PASSING = (429, 503)


@dataclass
class Visit:
    request: Request
    backend: Backend
    at: Address
    agent: Agent
    defined_at: float
    base_url: str
    # A2A has no error that says "try again", so this takes the place of the SDK's status.
    retry_status: int | None = None

    @classmethod
    async def of(cls, request: Request) -> "Visit":
        backend, at = backend_of(request), Address(caller_of(request).scope, request.path_params["agent"])
        agent, defined_at = await backend.database.peek(_exposed, backend.settings, at)
        return cls(request, backend, at, agent, defined_at, public_url(request, backend.settings))


def _exposed(connection: sa.Connection, settings: Settings, at: Address) -> tuple[Agent, float]:
    entry = View(connection, settings, at.scope).find("agents", at.agent_name)
    if entry is None or not (agent := read(Agent, entry)).exposed:
        raise not_found("agent", at.agent_name)
    return agent, entry.updated_at


@contextmanager
def visiting(context: ServerCallContext) -> Iterator[Visit]:
    """Turns every failure into A2A's own. The SDK would send an unexpected one's text to the caller."""
    visit: Visit = context.state["visit"]
    try:
        yield visit
    except errors.A2AError:
        raise
    except Exception as error:
        failure = explain(error)
        status = Reply.failure(failure).status
        visit.retry_status = status if status in _PASSING else None
        general = errors.InternalError if status >= 500 or status in _PASSING else errors.InvalidParamsError
        raise _ERROR_OF.get(failure.code, general)(failure.message, {"code": failure.code}) from None
