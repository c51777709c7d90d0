"""Runs a batch of calls side by side, as far as the conflict rule allows."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from graph_kernels.errors import CodedError
from runtime.replies import Reply
from runtime.scheduling.conflicts import Access, predecessors

# The answer of a call that waits for its user, and so of the calls that must follow it.
UNDECIDED = Reply(102, b"")


class Step(NamedTuple):
    access: Access
    # A call that is refused or not approved answers with a failure, like one that ran and failed.
    run: Callable[[], Awaitable[Reply]]


def answering(reply: Reply) -> Callable[[], Awaitable[Reply]]:
    async def answer() -> Reply:
        return reply

    return answer


async def run_batch(steps: Sequence[Step]) -> list[Reply]:
    tasks: list[asyncio.Task[Reply]] = []

    async def run_after(step: Step, earlier: list[int]) -> Reply:
        for position in earlier:
            if (await tasks[position]).failed:
                message = f"Not run: it depends on call {position + 1}, which did not succeed."
                return Reply.failure(CodedError("TOOL_DEPENDENCY_BLOCKED", message))
        is_held = any(tasks[position].result() is UNDECIDED for position in earlier)
        return UNDECIDED if is_held else await step.run()

    for step, earlier in zip(steps, predecessors([step.access for step in steps]), strict=True):
        tasks.append(asyncio.create_task(run_after(step, earlier)))
    try:
        return await asyncio.gather(*tasks)
    finally:
        # If one step raised, the others must not go on unwatched.
        for task in tasks:
            task.cancel()
