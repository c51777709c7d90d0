"""Tasks, runs and messages.

A task answers one message. Each run of it goes on until the task ends or needs its user.
"""

import zlib
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from runtime.ids import digest, new_id
from runtime.tenancy.scope import SessionKey
from runtime.tools.declaration import Arguments

MAX_MESSAGE_CHARACTERS = 8_000_000
MAX_CALLS = 100
ASK_USER = "ask_user"


class TaskStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    INPUT_REQUIRED = "input_required"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (TaskStatus.QUEUED, TaskStatus.RUNNING)
OPEN = (*ACTIVE, TaskStatus.INPUT_REQUIRED)
# The event with which a turn's stream ends.
CLOSING_EVENT = {
    TaskStatus.INPUT_REQUIRED: "interrupt",
    TaskStatus.DONE: "done",
    TaskStatus.FAILED: "error",
    TaskStatus.CANCELLED: "error",
}


@dataclass(frozen=True)
class Task:
    task_id: str
    session: SessionKey
    agent_name: str
    status: TaskStatus
    # Its latest run.
    run_id: str
    first_seq: int
    # The number and data of the closing event. None while a run is active.
    last_seq: int | None
    outcome: dict[str, Any] | None
    # The sealed URL.
    callback: str | None
    steps: int
    input_tokens: int
    output_tokens: int
    created_at: float
    updated_at: float

    def shown(self) -> dict[str, Any]:
        # A callback's URL may hold a secret.
        hidden = ("session", "outcome", "callback")
        fields = {name: value for name, value in vars(self).items() if name not in hidden}
        return {**fields, "session_id": self.session.id, **(self.outcome or {})}


class Turn(NamedTuple):
    """What a message or a decision has set going. Its events follow `after_seq`."""

    task: Task
    after_seq: int


class Claim(NamedTuple):
    """A runner's right to write for a run. Only the latest claim of the session's active run holds."""

    session: SessionKey
    task_id: str
    run_id: str
    token: str


def runner_of(session: SessionKey, runners: int) -> int:
    return zlib.crc32(session.id.encode()) % runners


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ToolCall(_Record):
    tool_call_id: str
    name: str
    # Text, if the model's arguments were not a JSON object.
    arguments: dict[str, Any] | str
    decision: Literal["approve", "edit", "reject"] | None = None
    user_message: str | None = None
    # Stored before an outside server is called, since that cannot be asked whether a call reached it.
    was_sent: bool = False

    def shown(self) -> dict[str, Any]:
        return self.model_dump(include={"tool_call_id", "name", "arguments"})


class Message(_Record):
    """One entry of the history. A tool's result is an entry of its own, saved as soon as it is known."""

    role: Literal["user", "assistant", "tool"]
    message_id: str
    seq: int = 0
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    result: dict[str, Any] | None = None
    # As pydantic-ai dumps it. Some models must be given theirs back with the results of their calls.
    reasoning: list[dict[str, Any]] = []

    def idempotency_key(self, call: ToolCall) -> str:
        return digest(self.message_id, call.tool_call_id)

    def with_call(self, changed: ToolCall) -> Self:
        calls = (changed if call.tool_call_id == changed.tool_call_id else call for call in self.tool_calls)
        return self.model_copy(update={"tool_calls": tuple(calls)})


class Decision(Arguments):
    tool_call_id: str
    decision: Literal["approve", "edit", "reject"]
    arguments: dict[str, Any] | None = Field(None, description="With `edit`: the arguments to use instead.")
    message: str | None = Field(None, max_length=100_000, description="A reason, or a question's answer.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.decision == "edit") != (self.arguments is not None):
            raise ValueError("arguments go with the decision 'edit', and only with it")
        return self


class NamedCall(Arguments):
    tool: str
    arguments: dict[str, Any] = {}  # noqa: RUF012


class DirectCalls(Arguments):
    calls: list[NamedCall] = Field(min_length=1, max_length=MAX_CALLS)

    def as_step(self) -> Message:
        calls = (
            ToolCall(tool_call_id=new_id("call"), name=c.tool, arguments=c.arguments) for c in self.calls
        )
        return Message(role="assistant", message_id=new_id("step"), tool_calls=tuple(calls))
