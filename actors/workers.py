"""A session actor's side of Ray tasks: asking for a turn, running an attempt, and ending it."""

import asyncio
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from actors.installation import Installation, on_node
from actors.nodes import this_node
from actors.tasks import lane_options, run_attempt
from graph_kernels.errors import CodedError
from runtime.jobs.ports import WorkerLost
from runtime.jobs.records import Attempt, Outcome
from runtime.scheduling.admission import Lane, Ticket
from runtime.scheduling.placement import Node
from runtime.tools.catalog import CATALOG

_RELEASE_DELAY_SECONDS = 0.002
_SMALL_TASK_GRACE_SECONDS = 0.2


class RayWorkers:
    def __init__(self, installation: Installation, directory: Any, owner_name: str) -> None:
        self._installation = installation
        self._directory = directory
        self._owner_name = owner_name
        self._home = this_node(installation.settings)
        self._nodes: dict[str, Node] = {}
        self._released: list[str] = []
        self._tasks: dict[Lane, Any] = {lane: ray.remote(**lane_options(lane))(run_attempt) for lane in Lane}
        self._task_with_torch: Any = ray.remote(**lane_options(Lane.HEAVY, with_torch=True))(run_attempt)

    async def admit(self, ticket: Ticket) -> int:
        asking = self._directory.admit.remote(replace(ticket, home=self._home), self._take_released())
        grant: tuple[Node, int] | CodedError = await asking
        if isinstance(grant, CodedError):
            raise grant
        self._nodes[ticket.job_id], threads = grant
        return threads

    async def run(self, attempt: Attempt, lane: Lane) -> Outcome:
        options = on_node(self._nodes.pop(attempt.call.job_id))
        task = self._task_with_torch if CATALOG[attempt.call.tool].uses_torch else self._tasks[lane]
        task = task.options(**options) if options else task
        reference = task.remote(self._installation, attempt, self._owner_name)
        try:
            outcome: Outcome = await asyncio.shield(reference)
        except asyncio.CancelledError:
            await self._end(reference, lane)
            raise
        except OutOfMemoryError:
            self._directory.replace_worker.remote(lane)
            raise MemoryError from None
        except RayTaskError:
            raise
        except RayError:
            self._directory.replace_worker.remote(lane)
            raise WorkerLost from None
        return outcome

    async def _end(self, reference: Any, lane: Lane) -> None:
        """Returns once the task has ended or its process has gone."""
        ended = asyncio.gather(reference, return_exceptions=True)
        # A small task ends by itself sooner than its worker, which other tenants share, can be replaced.
        if lane is Lane.SMALL:
            await asyncio.wait([ended], timeout=_SMALL_TASK_GRACE_SECONDS)
        if not ended.done():
            # Only force reaches into a compiled loop.
            ray.cancel(reference, force=True)
            await ended
            self._directory.replace_worker.remote(lane)

    def release(self, job_id: str) -> None:
        """The job's reply goes out first. If the session asks again meanwhile, one message does for both."""
        self._nodes.pop(job_id, None)
        self._released.append(job_id)
        asyncio.get_running_loop().call_later(_RELEASE_DELAY_SECONDS, self._flush)

    def _flush(self) -> None:
        if self._released:
            self._directory.release.remote(self._take_released())

    def _take_released(self) -> list[str]:
        released, self._released = self._released, []
        return released
