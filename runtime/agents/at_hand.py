"""The short way for calls that change nothing and whose answers are at hand: look-ups and stored analyses.

They are asked before their task is stored, and the task is then stored whole, so it needs no runner.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from runtime.agents.records import DirectCalls
from runtime.calls import CallOptions, ToolCaller
from runtime.registry.resolution import ResolvedAgent
from runtime.replies import Reply
from runtime.tenancy.scope import SessionKey
from runtime.tools.declaration import Cost, Tool

_LONGEST_CHARACTERS = 10_000
_ONLY_AT_HAND = CallOptions(wait=0, only_at_hand=True)


class AtHand(NamedTuple):
    asked_at: float
    tools: Sequence[Tool]
    replies: Sequence[Reply]

    def may_answer_for(self, agent: ResolvedAgent) -> bool:
        return agent.kind == "direct" and all(
            agent.allows(tool.name) and not agent.approval.get(tool.name, tool.needs_approval)
            for tool in self.tools
        )


async def seek(caller: ToolCaller, session: SessionKey, content: str) -> AtHand | None:
    """None if any of the calls in this message needs more, or fails."""
    try:
        calls = DirectCalls.model_validate_json(content[:_LONGEST_CHARACTERS]).calls
    except ValidationError:
        return None
    tools = [tool for call in calls if (tool := caller.catalog.get(call.tool)) and _may_be_at_hand(tool)]
    if len(tools) < len(calls):
        return None
    asked_at, replies = time.time(), []
    for tool, call in zip(tools, calls, strict=True):
        replies.append(await caller.call(session, tool, call.arguments, _ONLY_AT_HAND))
        if replies[-1].status != 200:
            return None
    return AtHand(asked_at, tools, replies)


def _may_be_at_hand(tool: Tool) -> bool:
    return (
        tool.listed and not (tool.writes or tool.background) and (tool.cost is Cost.LOOKUP or tool.cacheable)
    )
