"""From a task's events to A2A's updates. A task's artifacts are these same updates, folded."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import Any

import orjson
import sqlalchemy as sa
from a2a.types import a2a_pb2 as a2a
from google.protobuf.struct_pb2 import Struct

from graph_kernels.errors import CodedError
from runtime.a2a.status import portable, status_at
from runtime.agents.records import Task
from runtime.store import artifacts
from runtime.store.blobs import Blobs
from runtime.store.events import Event

# A larger file is given by its URL.
MAX_INLINE_BYTES = 64 * 1024
MAKE_ARTIFACTS = ("token", "step_reset", "usage", "tool_result", "artifact")

_JSON = "application/json"

Update = a2a.TaskStatusUpdateEvent | a2a.TaskArtifactUpdateEvent


def small_files(
    connection: sa.Connection, blobs: Blobs, task: Task, events: Iterable[Event]
) -> dict[str, bytes]:
    files = {}
    for event in events:
        if event["type"] == "artifact" and event["data"]["size"] <= MAX_INLINE_BYTES:
            # Its user may have deleted it.
            with suppress(CodedError, FileNotFoundError):
                artifact = artifacts.get(connection, task.session, event["data"]["artifact_id"])
                files[artifact.artifact_id] = blobs.path(task.session.id, artifact.blob).read_bytes()
    return files


def data_part(value: Any) -> a2a.Part:
    # Several times faster than ParseDict.
    holder = Struct()
    holder["value"] = value
    return a2a.Part(data=holder.fields["value"], media_type=_JSON)


def as_message(fields: dict[str, Any]) -> a2a.Message:
    parts = [data_part(part["data"]) if "data" in part else a2a.Part(**part) for part in fields["parts"]]
    ids = {"message_id": fields["messageId"], "task_id": fields["taskId"], "context_id": fields["contextId"]}
    return a2a.Message(**ids, role=fields["role"], parts=parts)


def as_status(fields: dict[str, Any]) -> a2a.TaskStatus:
    status = a2a.TaskStatus(state=fields["state"])
    status.timestamp.FromJsonString(fields["timestamp"])
    if "message" in fields:
        status.message.CopyFrom(as_message(fields["message"]))
    return status


class Output:
    """One reader's view of one task. It must be given each of the task's events once, in order."""

    def __init__(self, task: Task, context_id: str, base_url: str) -> None:
        self.task = task
        self.context_id = context_id
        self.session_url = f"{base_url}/sessions/{task.session.id}"
        # Each response of the model has a text of its own, which its retry replaces.
        self._response = 1
        self._has_text = False

    def updates(self, events: Iterable[Event], files: Mapping[str, bytes]) -> Iterator[Update]:
        for event, change in self._changes(events, files):
            if change:
                yield change
            if event:
                yield self.status_update(event)

    def status_update(self, event: Event) -> a2a.TaskStatusUpdateEvent:
        status = as_status(status_at(self.task, self.context_id, event))
        return a2a.TaskStatusUpdateEvent(task_id=self.task.task_id, context_id=self.context_id, status=status)

    def artifacts(self, events: Iterable[Event], files: Mapping[str, bytes]) -> list[a2a.Artifact]:
        """What the agent published comes first, and the rest in the order of its making."""
        folded: dict[str, a2a.Artifact] = {}
        for _, change in self._changes(events, files):
            if change and change.append:
                folded[change.artifact.artifact_id].parts[0].text += change.artifact.parts[0].text
            elif change:
                folded[change.artifact.artifact_id] = change.artifact
        return sorted(folded.values(), key=lambda artifact: not artifact.artifact_id.startswith("art_"))

    def _changes(
        self, events: Iterable[Event], files: Mapping[str, bytes]
    ) -> Iterator[tuple[Event | None, a2a.TaskArtifactUpdateEvent | None]]:
        for is_text, run in groupby(events, lambda event: event["type"] == "token"):
            if is_text:
                yield None, self._text("".join(event["data"]["content"] for event in run))
            else:
                yield from ((event, self._change(event, files)) for event in run)

    def _change(self, event: Event, files: Mapping[str, bytes]) -> a2a.TaskArtifactUpdateEvent | None:
        data = event["data"]
        match event["type"]:
            case "step_reset" if self._has_text:
                self._has_text = False
                return self._text("")
            case "usage":
                last = self._text("", is_last=True) if self._has_text else None
                self._response, self._has_text = self._response + 1, False
                return last
            case "tool_result":
                artifact = a2a.Artifact(artifact_id=f"result-{event['seq']}", name=data["name"])
                artifact.parts.append(data_part(portable(data["result"])))
                artifact.metadata.update({"toolCallId": data["tool_call_id"], "tool": data["name"]})
                return self._update(artifact)
            case "artifact":
                return self._update(self._file(data, files.get(data["artifact_id"])))
        return None

    def _text(self, text: str, is_last: bool = False) -> a2a.TaskArtifactUpdateEvent:
        artifact = a2a.Artifact(
            artifact_id=f"text-{self._response}", name="text", parts=[a2a.Part(text=text)]
        )
        append, self._has_text = self._has_text, True
        return self._update(artifact, append, is_last)

    def _file(self, data: dict[str, Any], content: bytes | None) -> a2a.Artifact:
        url = f"{self.session_url}/artifacts/{data['artifact_id']}"
        part = a2a.Part(url=url) if content is None else a2a.Part(raw=content)
        if content is not None and data["media_type"] == _JSON:
            with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
                part = data_part(portable(orjson.loads(content)))
        part.filename, part.media_type = data["name"], data["media_type"]
        artifact = a2a.Artifact(artifact_id=data["artifact_id"], name=data["name"], parts=[part])
        artifact.metadata.update({"url": url, "size": data["size"]})
        return artifact

    def _update(
        self, artifact: a2a.Artifact, append: bool = False, is_last: bool = True
    ) -> a2a.TaskArtifactUpdateEvent:
        return a2a.TaskArtifactUpdateEvent(
            task_id=self.task.task_id,
            context_id=self.context_id,
            artifact=artifact,
            append=append,
            last_chunk=is_last,
        )
