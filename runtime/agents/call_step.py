"""Runs the calls of one message, side by side as far as the conflict rule allows.

A call's key comes from its place in the history, so running the step again repeats no call.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import orjson

from graph_kernels.errors import CodedError
from runtime.agents import steps
from runtime.agents.journal import OUTCOME_UNKNOWN
from runtime.agents.records import ASK_USER, Claim, Message, ToolCall
from runtime.agents.services import RunServices
from runtime.agents.toolbox import SEARCH_TOOLS, Question, Toolbox
from runtime.calls import CallOptions
from runtime.replies import Reply, parse
from runtime.scheduling.batch import UNDECIDED, Step, answering, run_batch
from runtime.scheduling.conflicts import BARRIER, Access
from runtime.telemetry import span
from runtime.tools.declaration import Tool

_UNAVAILABLE = 503
_TRIES_WHILE_UNAVAILABLE = 30


class CallStep:
    def __init__(
        self, services: RunServices, claim: Claim, toolbox: Toolbox, messages: list[Message]
    ) -> None:
        """Results are appended to `messages` as they are saved."""
        self._services = services
        self._claim = claim
        self._toolbox = toolbox
        self._messages = messages
        start = max(position for position, message in enumerate(messages) if message.role != "tool")
        self._message = messages[start]
        self._results = {message.tool_call_id: message.result or {} for message in messages[start + 1 :]}
        self._waiting: list[ToolCall] = []
        self._saving = asyncio.Lock()

    async def run(self) -> list[ToolCall]:
        """Returns the calls that wait for the user. What follows from those has not run either."""
        calls = self._message.tool_calls
        replies = await run_batch([self._step(call) for call in calls])
        for call, reply in zip(calls, replies, strict=True):
            # What was blocked has had no step of its own to save it.
            await self._save(call, reply)
        return [call for call in calls if call in self._waiting]

    @property
    def failures(self) -> int:
        return sum(not result.get("success") for result in self._results.values())

    def _step(self, call: ToolCall) -> Step:
        try:
            access, run = self._plan(call)
        except CodedError as error:
            # Nothing is known of what it would have touched.
            access, run = BARRIER, answering(Reply.failure(error))
        if (result := self._results.get(call.tool_call_id)) is not None:
            return Step(access, answering(Reply(200 if result.get("success") else 400, b"")))

        async def run_and_save() -> Reply:
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.name[:100]}
            with span("execute_tool", None, **attributes):
                await self._save(call, reply := await run())
                return reply

        return Step(access, run_and_save)

    def _plan(self, call: ToolCall) -> tuple[Access, Callable[[], Awaitable[Reply]]]:
        if isinstance(call.arguments, str):
            raise CodedError("INVALID_ARGUMENT", "The arguments were not a JSON object. Call again.")
        if call.was_sent:
            return BARRIER, answering(OUTCOME_UNKNOWN)
        if call.name == SEARCH_TOOLS:
            return Access(), answering(self._toolbox.search(call.arguments))
        if call.name == ASK_USER:
            parse(Question, call.arguments)
            answer = Reply(200, orjson.dumps({"success": True, "answer": call.user_message}))
            access, run, needs_approval = Access(), answering(answer), True
        elif self._toolbox.is_outside(call.name):
            access, run = BARRIER, partial(self._call_outside, call, call.arguments)
            needs_approval = self._toolbox.outside_needs_approval(call.name)
        else:
            tool = self._toolbox.own(call.name)
            access = tool.access(arguments := parse(tool.arguments, call.arguments))
            needs_approval = self._toolbox.needs_approval(tool, arguments)
            run = partial(self._call, tool, call, call.arguments)
        if call.decision == "reject":
            refusal = f"The user rejected this call. {call.user_message or ''}".rstrip()
            return access, answering(Reply.failure(CodedError("REJECTED", refusal)))
        if call.decision is None and needs_approval:
            return access, partial(self._wait_for_user, call)
        return access, run

    async def _wait_for_user(self, call: ToolCall) -> Reply:
        self._waiting.append(call)
        return UNDECIDED

    async def _call(self, tool: Tool, call: ToolCall, arguments: dict[str, Any]) -> Reply:
        options = CallOptions(idempotency_key=self._message.idempotency_key(call), run_id=self._claim.run_id)
        for _ in range(_TRIES_WHILE_UNAVAILABLE):
            reply = await self._services.tools.call_to_end(self._claim.session, tool, arguments, options)
            if reply.status != _UNAVAILABLE:
                return reply
            await asyncio.sleep(1)
        # The job may exist all the same. Failing the task cancels it; telling the model would not.
        raise CodedError("UNAVAILABLE", reply.json()["error"])

    async def _call_outside(self, call: ToolCall, arguments: dict[str, Any]) -> Reply:
        await self._services.database.write(steps.mark_sent, self._claim, call)
        scope = self._claim.session.scope
        return await self._services.outside.call(scope, self._toolbox.agent, call.name, arguments)

    async def _save(self, call: ToolCall, reply: Reply) -> None:
        if reply is not UNDECIDED and call.tool_call_id not in self._results:
            async with self._saving:
                saved = await self._services.database.write(steps.save_result, self._claim, call, reply)
            self._results[call.tool_call_id] = saved.result or {}
            self._messages.append(saved)
