"""`graphray chat`: a conversation with a session's agent."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from graph_kernels.errors import CodedError
from graphray.client.layout import cell, printable
from graphray.commands import shell

if TYPE_CHECKING:
    from graphray import Event, PendingCall, Session, Turn

_QUESTION = "ask_user"


def chat(
    message: Annotated[
        str | None, typer.Argument(help="Left out: a prompt, or standard input.", show_default=False)
    ] = None,
    session_id: shell.SessionId = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", exists=True, dir_okay=False, help="Upload this first."),
    ] = None,
    agent: Annotated[str, typer.Option(help="The agent of a new session.")] = "analyst",
    approve: Annotated[
        bool | None,
        typer.Option("--yes/--no", help="Decide so on every call that needs approval.", show_default=False),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
    data_dir: shell.DataDir = None,
) -> None:
    """Talk to an agent, and approve its calls.

    It uses the running server, or starts one for the purpose. Ctrl-C cancels the turn, and Ctrl-D leaves.
    """
    with shell.connected(data_dir, as_json, start_server=True) as client:
        session = (
            client.session(session_id) if session_id else client.create_session("chat", agent_name=agent)
        )
        if not session_id:
            shell.say(f"Session {session.id}")
        for file in files or ():
            session.upload(file)
        conversation = _Conversation(session, approve, as_json)
        had_waiting_calls = bool(session_id) and conversation.settle()
        if message is None and sys.stdin.isatty():
            conversation.at_prompt()
        elif text := message or ("" if had_waiting_calls else sys.stdin.read().strip()):
            conversation.send(text)
        elif not had_waiting_calls:
            raise CodedError("INVALID_ARGUMENT", "There is no message to send.")


class _Conversation:
    def __init__(self, session: "Session", approve: bool | None, as_json: bool) -> None:
        self._session = session
        self._approve = approve
        self._as_json = as_json
        # A pipe gets only the final answer, since text that was streamed may be taken back.
        self._streams = sys.stdout.isatty() and not as_json
        self._is_mid_line = False

    def at_prompt(self) -> None:
        import readline  # noqa: F401

        while True:
            try:
                text = input("> ").strip()
            except EOFError:
                return shell.say("")
            try:
                if text:
                    self.send(text)
            except KeyboardInterrupt:
                shell.say("\nCancelled.")
            except CodedError as error:
                shell.say(f"graphray: {error.message}")

    def settle(self) -> bool:
        """Decides on the calls that an earlier command left waiting. A message answers a question."""
        pending = [call for call in self._session.pending() if call.name != _QUESTION or sys.stdin.isatty()]
        if pending:
            self._turn(self._session.resume, [self._decide(call) for call in pending])
        return bool(pending)

    def send(self, text: str) -> None:
        self._turn(self._session.chat, text)

    def _turn(self, begin: Callable[..., "Turn"], said: Any) -> None:
        turn = begin(said, decide=self._decide, on_event=self._show)
        if not (self._streams or self._as_json) and turn.content:
            typer.echo(printable(turn.content, keep="\n\t"))
        if failed := turn.events[-1].data.get("failed_calls"):
            raise CodedError("CALLS_FAILED", f"Calls that failed: {cell(failed)}.")

    def _decide(self, call: "PendingCall") -> dict[str, Any]:
        is_question = call.name == _QUESTION
        if self._approve is not None and not is_question:
            return call.approve() if self._approve else call.reject()
        # Never cut short, since the person approves all of it.
        asked = (
            call.arguments.get("question") if is_question else f"Run {call.name} {_whole(call.arguments)}?"
        )
        if not sys.stdin.isatty():
            answer = "'YOUR ANSWER'" if is_question else "--yes, or --no"
            way_out = f"Answer with: graphray chat --session {self._session.id} {answer}"
            raise CodedError("DECISION_REQUIRED", f"{asked}\n{way_out}")
        shell.say(str(asked))
        try:
            answer = input("> " if is_question else "y to approve, n or a reason to reject > ").strip()
        except EOFError:
            raise KeyboardInterrupt from None
        if is_question or answer.lower() in ("y", "yes"):
            return call.approve(answer if is_question else None)
        return call.reject(None if answer.lower() in ("", "n", "no") else answer)

    def _show(self, event: "Event") -> None:
        _, kind, data = event
        if self._as_json:
            return shell.print_json(event._asdict())
        if kind == "token" and self._streams:
            self._is_mid_line = not data["content"].endswith("\n")
            return typer.echo(printable(data["content"], keep="\n\t"), nl=False)
        if self._is_mid_line and kind not in ("usage", "job_progress"):
            self._is_mid_line = False
            typer.echo()
        if kind == "tool_call":
            shell.say(f"  · {data['name']} {cell(data['arguments'])}")
        elif kind == "tool_result" and data["result"].get("success") is False:
            shell.say(f"  · {data['name']} failed: {data['result'].get('error')}")
        elif kind == "artifact":
            fetch = f"graphray sessions download {self._session.id} {data['artifact_id']} FILE"
            shell.say(f"  · made {data['name']}: {fetch}")
        elif kind == "step_reset" and self._streams:
            shell.say("  · the model was cut off, and begins that again")
        elif kind == "status" and data.get("message"):
            shell.say(f"  · {data['message']}")
        return None


def _whole(arguments: dict[str, Any]) -> str:
    return orjson.dumps(arguments).decode()
