"""Sending a message, and following a task."""

import base64
from collections.abc import AsyncIterator
from dataclasses import replace

from a2a.types import a2a_pb2 as a2a

from graph_kernels.errors import CodedError
from runtime.a2a import messages
from runtime.a2a.messages import Incoming, Received
from runtime.a2a.status import is_closing
from runtime.agents import at_hand
from runtime.calls import CallOptions
from runtime.tenancy.scope import SessionKey
from runtime.tools.files import upload_file
from serve_app.a2a import parts
from serve_app.a2a.output import Output, Update, small_files
from serve_app.a2a.push_handler import checked_push
from serve_app.a2a.visit import Visit
from serve_app.http.wire import caller_of, claimed_scope


async def send(visit: Visit, params: a2a.SendMessageRequest, *, is_blocking: bool = False) -> Received:
    """The run goes on whether or not anybody follows it."""
    backend, configuration = visit.backend, params.configuration
    has_push = configuration.HasField("task_push_notification_config")
    push = await checked_push(visit, configuration.task_push_notification_config) if has_push else None
    heard = parts.hear(visit.at, params.message, visit.agent.kind == "direct", push)
    incoming = heard.incoming
    if heard.files:
        await _store_files(visit, heard)
    elif visit.agent.kind == "direct" and not incoming.task_id and incoming.context_id.startswith("ses_"):
        session = SessionKey(visit.at.scope, incoming.context_id)
        ahead = at_hand.sought(backend.tools, session, visit.agent, incoming.said.content, is_blocking)
        async with ahead as found:
            return await _receive(visit, replace(incoming, said=replace(incoming.said, at_hand=found)))
    return await _receive(visit, incoming)


async def _receive(visit: Visit, incoming: Incoming) -> Received:
    backend = visit.backend
    received = await backend.database.write(
        messages.receive, backend.settings, backend.tools.catalog, incoming
    )
    await backend.turns.signal(received.turn.task)
    return received


async def _store_files(visit: Visit, heard: parts.Heard) -> None:
    backend, incoming = visit.backend, heard.incoming
    session = await backend.database.write(
        messages.rehearse, backend.settings, backend.tools.catalog, incoming
    )
    if session is None:
        return
    for filename, content in heard.files.items():
        arguments = {"filename": filename, "content_base64": base64.b64encode(content).decode()}
        key = incoming.to.key(f"{incoming.fingerprint} {filename}", incoming.message_id)
        reply = await backend.tools.call_to_end(
            session, upload_file, arguments, CallOptions(idempotency_key=key)
        )
        if reply.failed:
            raise CodedError(reply.json()["code"], reply.json()["error"])


async def follow(visit: Visit, output: Output, after_seq: int) -> AsyncIterator[Update]:
    """Until the task next ends or needs its user."""
    backend, task, request = visit.backend, output.task, visit.request
    async for page in backend.tools.watcher.follow(task.session, after_seq):
        # A stream must not outlive the key that opened it.
        await backend.authenticator.identify(caller_of(request).secret, *claimed_scope(request.headers))
        events = [event for event in page if event["task_id"] == task.task_id]
        end = next((position + 1 for position, event in enumerate(events) if is_closing(event)), None)
        has_files = any(event["type"] == "artifact" for event in events)
        files = await backend.database.read(small_files, backend.blobs, task, events) if has_files else {}
        for update in output.updates(events[:end], files):
            yield update
        if end:
            return
