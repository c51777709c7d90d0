"""A task as it stands at one event of its session's log."""

from typing import NamedTuple
from urllib.parse import quote

import sqlalchemy as sa
from a2a.types import a2a_pb2 as a2a

from runtime.a2a import messages, reading
from runtime.a2a.status import (
    STATES,
    agent_message,
    closing_event,
    is_closing,
    portable,
    status_at,
    timestamp,
    words_of,
)
from runtime.agents.records import CLOSING_EVENT, Task
from runtime.store import history, sessions
from runtime.store.blobs import Blobs
from runtime.store.events import Event
from serve_app.a2a.output import MAKE_ARTIFACTS, Output, as_message, as_status, data_part, small_files

_MAKE_HISTORY = ("status", *CLOSING_EVENT.values())


class Shape(NamedTuple):
    blobs: Blobs
    base_url: str
    # None stands for all of it.
    history_length: int | None = None
    with_artifacts: bool = True


class Snapshot(NamedTuple):
    shown: a2a.Task
    # Goes on from the event after `seq`.
    output: Output
    seq: int


def snapshot(connection: sa.Connection, task: Task, shape: Shape, seq: int | None = None) -> Snapshot:
    """`task` is as it was at `seq`. Left out, its run has ended, or it was read in this transaction."""
    seq = seq or task.last_seq or sessions.get(connection, task.session).last_seq
    context_id = messages.context_of(connection, task)
    output = Output(task, context_id, shape.base_url)
    if task.last_seq is None:
        status = {"state": STATES[task.status], "timestamp": timestamp(task.updated_at)}
    else:
        status = status_at(task, context_id, closing_event(task))
    shown = a2a.Task(id=task.task_id, context_id=context_id, status=as_status(status))
    shown.metadata["sessionId"] = task.session.id
    kinds = (*MAKE_ARTIFACTS * shape.with_artifacts, *_MAKE_HISTORY * (shape.history_length != 0))
    events = reading.events_of(connection, task, kinds, seq) if kinds else []
    shown.artifacts.extend(output.artifacts(events, small_files(connection, shape.blobs, task, events)))
    if shape.history_length != 0:
        shown.history.extend(_history(connection, output, events)[-(shape.history_length or 0) :])
    return Snapshot(shown, output, seq)


def _history(connection: sa.Connection, output: Output, events: list[Event]) -> list[a2a.Message]:
    """The message that began each run, and the words with which the agent ended it."""
    task, spoken = output.task, []
    sent = messages.as_sent(connection, task)
    for event in events:
        if is_closing(event) and (words := words_of(event)):
            spoken.append(as_message(agent_message(task, output.context_id, event["seq"], [{"text": words}])))
        elif event["type"] == "status" and "message_id" in event["data"]:
            kept = sent.get(event["seq"])
            message = a2a.Message.FromString(kept) if kept else _sent_over_http(connection, task, event)
            message.task_id, message.context_id = task.task_id, output.context_id
            for part in message.parts:
                if part.HasField("raw"):
                    part.url = f"{output.session_url}/files/{quote(part.filename, safe='')}"
            spoken.append(message)
    return spoken


def _sent_over_http(connection: sa.Connection, task: Task, event: Event) -> a2a.Message:
    if decisions := event["data"].get("decisions"):
        part = data_part(portable({"decisions": decisions}))
    else:
        [first], _ = history.page(connection, task.session, 0, 1, task.task_id)
        part = a2a.Part(text=first["content"])
    return a2a.Message(message_id=event["data"]["message_id"], role=a2a.ROLE_USER, parts=[part])
