"""Event streams that survive a broken connection, and an agent's turn."""

import html
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import httpx2
import orjson

from graphray.client.errors import GraphrayError
from graphray.client.results import AsyncResult
from graphray.client.wire import Fields, Wire

if TYPE_CHECKING:
    from graphray.client.session import AsyncSession

CLOSING = ("done", "error", "interrupt")


class Event(NamedTuple):
    seq: int
    type: str
    data: Fields


class PendingCall(NamedTuple):
    """A call that waits for a person. For a question, `name` is ask_user."""

    tool_call_id: str
    name: str
    arguments: Fields

    def approve(self, answer: str | None = None) -> Fields:
        return {"tool_call_id": self.tool_call_id, "decision": "approve", "message": answer}

    def edit(self, **changes: Any) -> Fields:
        """Approves it with some arguments changed."""
        return {"tool_call_id": self.tool_call_id, "decision": "edit", "arguments": self.arguments | changes}

    def reject(self, reason: str | None = None) -> Fields:
        return {"tool_call_id": self.tool_call_id, "decision": "reject", "message": reason}


# Returns a decision, or simply whether to approve.
Decide = Callable[[PendingCall], bool | Mapping[str, Any]]


def decision_on(call: PendingCall, decide: Decide) -> Mapping[str, Any]:
    verdict = decide(call)
    if isinstance(verdict, Mapping):
        return verdict
    if not isinstance(verdict, bool):
        # A coroutine, or the text "no", would count as true.
        raise TypeError(f"`decide` must return True, False or a decision, not {type(verdict).__name__}.")
    return call.approve() if verdict else call.reject()


async def follow(
    wire: Wire, path: str, body: bytes | None, after_seq: int | None
) -> AsyncGenerator[Event, None]:
    """Each event once, in order. With a `body` this is a turn, which ends with its closing event."""
    backoff = wire.backoff()
    while True:
        headers = {"Accept": "text/event-stream"} | (
            {} if after_seq is None else {"Last-Event-ID": str(after_seq)}
        )
        response = await wire.send(
            "POST" if body else "GET", path, headers=headers, content=body, stream=True
        )
        error = GraphrayError("UNAVAILABLE", "The server keeps closing the stream of events.")
        try:
            async for frame in wire.transport.events(response):
                data = orjson.loads(frame.data or "{}")
                if "seq" not in data:
                    error = GraphrayError.of(data) if frame.event == "error" else error
                    continue
                after_seq = data["seq"]
                backoff.reset()
                yield Event(data["seq"], frame.event, data)
                if body and frame.event in CLOSING:
                    return
        except httpx2.TransportError as broken:
            error = wire.unreachable(broken)
        except orjson.JSONDecodeError:
            # The stream was closed within an event.
            pass
        finally:
            await wire.transport.release(response)
        await backoff.wait_or_raise(error)


class Transcript:
    """What an agent did and said, up to its answer or to the calls that wait for a decision."""

    def __init__(self, events: list[Event]) -> None:
        self.events = events

    @property
    def status(self) -> str:
        return "input_required" if self.pending else "done"

    @property
    def pending(self) -> list[PendingCall]:
        return pending_calls(self.events[-1].data)

    @property
    def content(self) -> str:
        """The answer or, if calls are waiting, what has been said so far."""
        if not self.pending:
            return str(self.events[-1].data.get("content") or "")
        voided = {data["step_id"] for _, kind, data in self.events if kind == "step_reset"}
        tokens = [data for _, kind, data in self.events if kind == "token"]
        return "".join(token["content"] for token in tokens if token["step_id"] not in voided)

    def __str__(self) -> str:
        waiting = [f"Waiting for a decision on {call.name} {call.arguments}" for call in self.pending]
        return "\n".join(filter(None, [self.content, *waiting]))

    def __repr__(self) -> str:
        return f"<Turn {self.status}: {str(self)!r}>"

    def _repr_html_(self) -> str:
        return f'<pre style="white-space:pre-wrap;font-family:inherit">{html.escape(str(self))}</pre>'


def pending_calls(outcome: Fields) -> list[PendingCall]:
    calls = outcome.get("tool_calls", ())
    return [PendingCall(call["tool_call_id"], call["name"], call["arguments"]) for call in calls]


class AsyncTurn(Transcript):
    def __init__(self, events: list[Event], session: "AsyncSession") -> None:
        super().__init__(events)
        self._session = session

    @property
    def results(self) -> list[AsyncResult]:
        """The replies to the agent's calls, those that failed included."""
        calls = [data for _, kind, data in self.events if kind == "tool_call"]
        arguments = {call["tool_call_id"]: call["arguments"] for call in calls}
        return [
            AsyncResult(
                data["result"], self._session, data["name"], arguments.get(data["tool_call_id"]) or {}
            )
            for _, kind, data in self.events
            if kind == "tool_result"
        ]

    async def resume(self, decisions: Iterable[Mapping[str, Any]]) -> "AsyncTurn":
        """Goes on, with one decision for each of `pending`."""
        return AsyncTurn(self.events + (await self._session.resume(decisions)).events, self._session)

    async def approve(self, answer: str | None = None) -> "AsyncTurn":
        """Approves every waiting call, or answers the agent's question."""
        return await self.resume(call.approve(answer) for call in self.pending)

    async def reject(self, reason: str | None = None) -> "AsyncTurn":
        return await self.resume(call.reject(reason) for call in self.pending)
