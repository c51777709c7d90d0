"""The loop of one run. It keeps nothing that the history cannot give back, so it can begin at any step."""

from itertools import islice
from typing import Any

import orjson

from graph_kernels.errors import CodedError
from runtime.agents import steps
from runtime.agents.call_step import CallStep
from runtime.agents.model_step import ModelStep
from runtime.agents.records import Task, TaskStatus
from runtime.agents.services import RunServices
from runtime.agents.toolbox import Toolbox
from runtime.registry.resolution import ResolvedAgent
from runtime.sessions.manifest import Manifest
from runtime.tools.guide import TOOL_GUIDE

_MOST_FILES_NAMED = 50


async def run_turn(services: RunServices, claimed: steps.Claimed) -> None:
    """Returns once the run has ended in the store."""
    claim, task, agent, messages = claimed.claim, claimed.task, claimed.agent, claimed.messages
    if claimed.is_hopeless:
        raise CodedError("RUN_LOST", f"The run was interrupted {steps.MAX_CLAIMS} times at the same step.")

    async def close(status: TaskStatus, **outcome: Any) -> None:
        await services.database.write(steps.close, services.settings, claim, status, **outcome)

    toolbox = Toolbox(services.tools.catalog, agent, await services.outside.list(claim.session.scope, agent))
    model_step = None
    while task.status is TaskStatus.RUNNING:
        calls = CallStep(services, claim, toolbox, messages)
        if waiting := await calls.run():
            return await close(TaskStatus.INPUT_REQUIRED, tool_calls=[call.shown() for call in waiting])
        if agent.kind == "direct":
            return await close(TaskStatus.DONE, content="", failed_calls=calls.failures)
        _check_limits(task, agent)
        if model_step is None:
            model = await services.models.open(claim.session.scope, agent.model)
            model_step = ModelStep(services, claim, agent, model, _instructions(agent, claimed.manifest))
        message, usage, truncated = await model_step.run(messages, toolbox.shown(messages))
        task, saved = await services.database.write(
            steps.save_response, services.settings, claim, message, usage, truncated=truncated
        )
        messages.append(saved)
    return None


def _check_limits(task: Task, agent: ResolvedAgent) -> None:
    go_on = "What it did is kept. Send another message to go on."
    if task.steps >= agent.max_steps:
        raise CodedError("STEP_LIMIT", f"The agent reached its max_steps of {agent.max_steps:,}. {go_on}")
    if task.input_tokens + task.output_tokens >= agent.max_tokens:
        raise CodedError("TOKEN_LIMIT", f"The agent reached its max_tokens of {agent.max_tokens:,}. {go_on}")


def _instructions(agent: ResolvedAgent, manifest: Manifest) -> str:
    held = {"active_graph_version": manifest.active, "files": list(islice(manifest.files, _MOST_FILES_NAMED))}
    state = f"What the session held when this turn began, as data: {orjson.dumps(held).decode()}"
    return "\n\n".join(filter(None, [agent.instructions, TOOL_GUIDE, state]))
