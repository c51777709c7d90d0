"""A2A's methods. The SDK's own handler would tie a task to the replica that began it."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import validate_request_params
from a2a.types import a2a_pb2 as a2a
from a2a.utils.task import validate_history_length, validate_page_size

from graph_kernels.errors import CodedError
from runtime.a2a import messages, reading
from runtime.a2a.status import STATES, agent_message, closing_event
from runtime.agents.records import ACTIVE, OPEN, Task, TaskStatus
from runtime.ids import is_id
from serve_app.a2a.cards import card_of
from serve_app.a2a.output import as_message
from serve_app.a2a.push_handler import PushHandler
from serve_app.a2a.sending import follow, send
from serve_app.a2a.snapshots import Shape, Snapshot, snapshot
from serve_app.a2a.visit import Visit, visiting

_DEFAULT_PAGE = 50
_STATUS_OF = {a2a.TaskState.Value(state): status for status, state in STATES.items()}

_LimitsHistory = a2a.SendMessageConfiguration | a2a.GetTaskRequest | a2a.ListTasksRequest


class Handler(PushHandler):
    @validate_request_params
    async def on_message_send(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> a2a.Task | a2a.Message:
        with visiting(context) as visit:
            shape = _shape(visit, params.configuration)
            is_blocking = not params.configuration.return_immediately
            (task, _), context_id, _ = await send(visit, params, is_blocking=is_blocking)
            if not is_blocking:
                return (await _now(visit, task.task_id, shape)).shown
            if task.status in ACTIVE:
                await visit.backend.turns.outcome(task)
                shown, output, seq = await _now(visit, task.task_id, shape)
            else:
                shown, output, seq = await visit.backend.database.read(snapshot, task, shape)
            if visit.agent.brief_replies and (answer := _plain_answer(output.task)):
                reply = agent_message(task, context_id, seq, [{"text": answer}])
                return as_message(reply | {"taskId": ""})
            return shown

    @validate_request_params
    async def on_message_send_stream(
        self, params: a2a.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with visiting(context) as visit:
            shape = _shape(visit, params.configuration)
            (task, after_seq), _, is_repeat = await send(visit, params)
            if is_repeat:
                shown, output, after_seq = await _now(visit, task.task_id, shape)
            else:
                # As it was at the run's first event, which is streamed as well, even if it has ended since.
                task = replace(task, status=TaskStatus.QUEUED, last_seq=None)
                shown, output, _ = await visit.backend.database.read(snapshot, task, shape, after_seq + 1)
            yield shown
            if output.task.status not in ACTIVE:
                yield output.status_update(closing_event(output.task))
                return
            async for update in follow(visit, output, after_seq):
                yield update

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: a2a.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with visiting(context) as visit:
            shown, output, seq = await _now(visit, params.id, _shape(visit))
            if output.task.status not in OPEN:
                raise CodedError("TASK_ENDED", f"The task is {output.task.status}. GetTask has its output.")
            yield shown
            async for update in follow(visit, output, seq):
                yield update

    @validate_request_params
    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        with visiting(context) as visit:
            return (await _now(visit, params.id, _shape(visit, params))).shown

    @validate_request_params
    async def on_cancel_task(self, params: a2a.CancelTaskRequest, context: ServerCallContext) -> a2a.Task:
        with visiting(context) as visit:
            task = await visit.backend.database.peek(messages.task_of, visit.at, params.id)
            await visit.backend.turns.cancel(task.session, task.task_id)
            shown, output, _ = await _now(visit, task.task_id, _shape(visit))
            if output.task.status is not TaskStatus.CANCELLED:
                raise CodedError("TASK_NOT_CANCELABLE", f"The task is {output.task.status}.")
            return shown

    @validate_request_params
    async def on_list_tasks(
        self, params: a2a.ListTasksRequest, context: ServerCallContext
    ) -> a2a.ListTasksResponse:
        with visiting(context) as visit:
            return await visit.backend.database.read(_list, visit, params)

    async def on_get_extended_agent_card(
        self, params: a2a.GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> a2a.AgentCard:
        with visiting(context) as visit:
            return card_of(visit, extended=True)


def _shape(visit: Visit, params: _LimitsHistory | None = None) -> Shape:
    validate_history_length(params)
    length = params.history_length if params and params.HasField("history_length") else None
    return Shape(visit.backend.blobs, visit.base_url, length)


async def _now(visit: Visit, task_id: str, shape: Shape) -> Snapshot:
    return await visit.backend.database.read(
        lambda store: snapshot(store, messages.task_of(store, visit.at, task_id), shape)
    )


def _plain_answer(task: Task) -> str:
    """The text of a task that its model answered at once, calling no tool."""
    return str((task.outcome or {})["content"]) if task.status is TaskStatus.DONE and task.steps == 1 else ""


def _list(store: sa.Connection, visit: Visit, params: a2a.ListTasksRequest) -> a2a.ListTasksResponse:
    size = params.page_size if params.HasField("page_size") else _DEFAULT_PAGE
    validate_page_size(size)
    shape = _shape(visit, params)._replace(with_artifacts=params.include_artifacts)
    before = _cursor(params.page_token) if params.page_token else None
    session_id = messages.session_id_of(store, visit.at, params.context_id) if params.context_id else None
    if (params.context_id and not is_id(session_id or "", "ses")) or params.status not in (0, *_STATUS_OF):
        return a2a.ListTasksResponse(page_size=size)
    since = params.status_timestamp_after.ToNanoseconds() / 1e9
    wanted = reading.Wanted(session_id, _STATUS_OF.get(params.status), since)
    found, total = reading.page(store, visit.at, wanted, before, size + 1)
    token = f"{found[size - 1].task_id}-{found[size - 1].updated_at!r}" if len(found) > size else ""
    shown = [snapshot(store, task, shape).shown for task in found[:size]]
    return a2a.ListTasksResponse(tasks=shown, next_page_token=token, page_size=size, total_size=total)


def _cursor(token: str) -> tuple[float, str]:
    task_id, _, updated_at = token.partition("-")
    with suppress(ValueError):
        if is_id(task_id, "task"):
            return float(updated_at), task_id
    raise CodedError("INVALID_ARGUMENT", "The pageToken is not one that this server gave.")
