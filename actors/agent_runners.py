"""The pool of actors that run agents. A session's runs go to one of them, which Ray restarts if it dies."""

import asyncio
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import ray

from actors.background import Background, repeat
from actors.installation import NAMESPACE, SWITCH_SECONDS, Installation
from actors.nodes import cores_and_gpus
from actors.router import Router
from runtime.agents.records import runner_of
from runtime.calls import ToolCaller
from runtime.scheduling.placement import Node, least_crowded
from runtime.store.database import Database, database_url
from runtime.telemetry import export_runs, start_telemetry
from runtime.tenancy.scope import SessionKey
from runtime.tools.catalog import catalog_for

_RECONCILE_SECONDS = 0.5


class AgentRunner:
    def __init__(self, installation: Installation, index: int) -> None:
        os.environ.update(PYDANTIC_AI_NO_VERSION_CHECK="1", PYDANTIC_AI_NO_BANNER="1")
        # Only these actors load the model libraries.
        from runtime.agents.runner import Runner
        from runtime.agents.services import RunServices

        settings = installation.on_this_machine().settings
        start_telemetry(settings)
        export_runs(settings)
        database = Database(database_url(settings))
        services = RunServices.of(
            settings,
            database,
            ToolCaller(settings, database, Router(), catalog_for(settings.graph_storage_backend)),
        )
        self._runner = Runner(services, index, settings.agent_runners)
        self._background = Background()
        self._background.run(repeat(self._runner.reconcile, _RECONCILE_SECONDS))
        if settings.model:
            # Otherwise the first turn would wait a second for it.
            import_module(
                f"pydantic_ai.models.{'anthropic' if settings.model.startswith('anthropic:') else 'openai'}"
            )
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.freeze()

    async def start(self, session: SessionKey, run_id: str) -> None:
        self._runner.start(session, run_id)

    async def stop(self, run_id: str) -> None:
        self._runner.stop(run_id)


def start_runners(installation: Installation) -> list[Any]:
    """On one machine they live as long as the caller keeps these handles."""
    actor_class: Any = ray.remote(AgentRunner)
    (cores, _), runners = cores_and_gpus(installation), []
    nodes: list[Node] = []
    for index in range(installation.settings.agent_runners):
        nodes.append(least_crowded(cores, nodes))
        options = installation.actor_options(runner_name(index), nodes[-1], lasting=True)
        runners.append(actor_class.options(**options).remote(installation, index))
    return runners


class RunnerSignals:
    """A replica's way to the runners. It waits for none, since a runner that starts reads the store."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._runners: dict[int, Any] = {}

    async def start(self, session: SessionKey, run_id: str) -> None:
        if runner := await self._runner(session):
            runner.start.remote(session, run_id)

    async def stop(self, session: SessionKey, run_id: str) -> None:
        if runner := await self._runner(session):
            runner.stop.remote(run_id)

    async def _runner(self, session: SessionKey) -> Any:
        index = runner_of(session, self._count)
        if index not in self._runners:
            with suppress(ValueError):
                self._runners[index] = await asyncio.to_thread(ray.get_actor, runner_name(index), NAMESPACE)
        return self._runners.get(index)


def runner_name(index: int) -> str:
    return f"agent-runner-{index}"
