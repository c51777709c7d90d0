"""A task's status as A2A 1.0 writes it in JSON. Streams, replies and push notifications all use this."""

from datetime import UTC, datetime
from typing import Any

import orjson

from runtime.agents.records import ASK_USER, CLOSING_EVENT, Task, TaskStatus
from runtime.store.events import Event

STATES = {
    TaskStatus.QUEUED: "TASK_STATE_SUBMITTED",
    TaskStatus.RUNNING: "TASK_STATE_WORKING",
    TaskStatus.INPUT_REQUIRED: "TASK_STATE_INPUT_REQUIRED",
    TaskStatus.DONE: "TASK_STATE_COMPLETED",
    TaskStatus.FAILED: "TASK_STATE_FAILED",
    TaskStatus.CANCELLED: "TASK_STATE_CANCELED",
}
# Protocol buffers refuse what nests a hundred deep, and take three levels for each of JSON's.
_DEEPEST = 24
_HOW_TO_DECIDE = 'Answer with a data part: {"decisions": [{"tool_call_id": "...", "decision": "approve"}]}.'


def portable(value: Any, depth: int = 0) -> Any:
    """A2A's numbers are floats, so an integer that one cannot hold goes as text."""
    if not isinstance(value, dict | list):
        return str(value) if isinstance(value, int) and abs(value) > 2**53 else value
    if depth >= _DEEPEST:
        return orjson.dumps(value).decode()
    if isinstance(value, list):
        return [portable(item, depth + 1) for item in value]
    return {name: portable(item, depth + 1) for name, item in value.items()}


def is_closing(event: Event) -> bool:
    return event["type"] in CLOSING_EVENT.values()


def closing_event(task: Task) -> Event:
    """Of a task whose run has ended, without reading the log."""
    data = {"status": task.status.value, **(task.outcome or {})}
    return {
        "seq": task.last_seq,
        "type": CLOSING_EVENT[task.status],
        "data": data,
        "created_at": task.updated_at,
    }


def status_at(task: Task, context_id: str, event: Event) -> dict[str, Any]:
    """Only the closing event ends a run, so that a client sees each final state once."""
    parts: list[dict[str, Any]] = [
        {"data": portable({name: event[name] for name in ("seq", "type", "data")})}
    ]
    status = TaskStatus.QUEUED if event["seq"] == task.first_seq else TaskStatus.RUNNING
    if is_closing(event):
        status = TaskStatus(event["data"]["status"])
        # An answer is an artifact already.
        parts += [] if status is TaskStatus.DONE else [{"text": words_of(event)}]
    message = agent_message(task, context_id, event["seq"], parts)
    return {"state": STATES[status], "message": message, "timestamp": timestamp(event["created_at"])}


def words_of(closing: Event) -> str:
    """What the agent says as its run ends: its answer, its questions, or what went wrong."""
    data = closing["data"]
    if "tool_calls" not in data:
        return str(data.get("error") or data.get("content") or "")
    questions = [call["arguments"]["question"] for call in data["tool_calls"] if call["name"] == ASK_USER]
    waiting = [call["name"] for call in data["tool_calls"] if call["name"] != ASK_USER]
    asking = [f"Approval is needed for {', '.join(waiting)}. {_HOW_TO_DECIDE}"] if waiting else []
    return "\n".join(questions + asking)


def agent_message(task: Task, context_id: str, seq: int, parts: list[dict[str, Any]]) -> dict[str, Any]:
    ids = {"messageId": f"{task.task_id}-{seq}", "taskId": task.task_id, "contextId": context_id}
    return {**ids, "role": "ROLE_AGENT", "parts": parts}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
