"""The short way for calls that change nothing: look-ups and analyses.

They are asked before their task is stored, and the task is then stored whole, so it needs no runner.
An analysis that takes long goes on as the job that its task's runner would have begun.
"""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from pydantic import ValidationError

from graph_kernels.errors import CodedError
from runtime.agents.records import DirectCalls, Message
from runtime.calls import CallOptions, ToolCaller
from runtime.ids import job_id_for
from runtime.registry.definitions import Agent
from runtime.registry.resolution import ResolvedAgent
from runtime.replies import PENDING, Reply
from runtime.store import jobs, sessions
from runtime.tenancy.scope import SessionKey
from runtime.tools.declaration import Cost, Tool

# For this long a task that is being worked on cannot be listed or cancelled.
COMPUTING_SECONDS = 2
_LONGEST_CHARACTERS = 10_000
_ONLY_AT_HAND = CallOptions(wait=0, only_at_hand=True)


class AtHand(NamedTuple):
    asked_at: float
    step: Message
    tools: Sequence[Tool]
    replies: Sequence[Reply]
    # In place of the replies.
    running_job_id: str | None = None

    def may_answer_for(self, agent: ResolvedAgent) -> bool:
        return _may_run(agent, self.tools)


@asynccontextmanager
async def sought(
    caller: ToolCaller, session: SessionKey, agent: Agent, content: str, may_compute: bool
) -> AsyncIterator[AtHand | None]:
    """None if the calls need a runner. The block stores the task; a job that it does not take is cancelled.

    `may_compute` is for a caller who would see nothing before the end anyway.
    """
    found = await _seek(caller, session, agent, content, may_compute)
    try:
        yield found
    finally:
        desk, job_id = caller.desk(session), found and found.running_job_id
        if job_id and not await desk.database.peek(jobs.has_run, job_id):
            # It may never have been stored.
            with suppress(CodedError):
                await desk.cancel(job_id)


async def _seek(
    caller: ToolCaller, session: SessionKey, agent: Agent, content: str, may_compute: bool
) -> AtHand | None:
    try:
        asked = DirectCalls.model_validate_json(content[:_LONGEST_CHARACTERS])
    except ValidationError:
        return None
    tools = [tool for call in asked.calls if (tool := caller.catalog.get(call.tool)) and _only_reads(tool)]
    if len(tools) < len(asked.calls) or not _may_run(agent, tools):
        return None
    found = AtHand(time.time(), asked.as_step(), tools, ())
    if may_compute and len(tools) == 1 and tools[0].cost is not Cost.LOOKUP:
        return await _compute(caller, session, found, asked)
    replies = []
    for tool, call in zip(tools, asked.calls, strict=True):
        replies.append(await caller.call(session, tool, call.arguments, _ONLY_AT_HAND))
        if replies[-1].status != 200:
            return None
    return found._replace(replies=replies)


async def _compute(
    caller: ToolCaller, session: SessionKey, found: AtHand, asked: DirectCalls
) -> AtHand | None:
    # While a run is active, this message is a repeat or will be refused.
    if (await caller.desk(session).database.peek(sessions.get, session)).run_id:
        return None
    key = found.step.idempotency_key(found.step.tool_calls[0])
    options = CallOptions(wait=COMPUTING_SECONDS, idempotency_key=key, ahead_of_run=True)
    reply = await caller.call(session, found.tools[0], asked.calls[0].arguments, options)
    # A runner tries again after an outage, and finds the job if there is one.
    if reply.status == PENDING or reply.may_pass_later:
        return found._replace(running_job_id=job_id_for(session, key))
    return found._replace(replies=[reply])


def _may_run(agent: Agent | ResolvedAgent, tools: Sequence[Tool]) -> bool:
    return agent.kind == "direct" and all(
        agent.allows(tool.name) and not agent.approval.get(tool.name, tool.needs_approval) for tool in tools
    )


def _only_reads(tool: Tool) -> bool:
    return (
        tool.listed
        and not (tool.writes or tool.background)
        and (tool.cost is Cost.LOOKUP or tool.cacheable)
        and tool.is_available()
    )
