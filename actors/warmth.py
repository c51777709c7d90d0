"""Keeps a warm worker for each slot of each lane."""

import asyncio
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import NodeDiedError, WorkerCrashedError

from actors.installation import Installation, on_node
from actors.tasks import lane_options, warm_up
from runtime.scheduling.admission import Lane
from runtime.scheduling.placement import Node, Placement, slots_of

# Each warm worker takes about 250 MB. Slots beyond these start theirs on first use.
_MOST_KEPT_WARM = 4
_HOLD_SECONDS = 0.05


class Warmth:
    def __init__(self, installation: Installation, placement: Placement) -> None:
        self._installation = installation
        self._placement = placement
        self._tasks: dict[Lane, Any] = {lane: ray.remote(**lane_options(lane))(warm_up) for lane in Lane}
        self._turn = {lane: asyncio.Lock() for lane in Lane}

    async def fill(self, lane: Lane, at_most: int = _MOST_KEPT_WARM) -> None:
        async with self._turn[lane]:
            await asyncio.gather(*(self._fill_node(lane, node, at_most) for node in self._placement.cores))

    async def _fill_node(self, lane: Lane, node: Node, at_most: int) -> None:
        def wanted() -> int:
            cores = self._placement.cores.get(node)
            return (
                0 if cores is None else min(at_most, slots_of(cores)[lane] - self._placement.busy(lane, node))
            )

        task, hold, reached = self._tasks[lane].options(**on_node(node)), _HOLD_SECONDS, set[int]()
        # One worker may serve several of these in turn, so they are held longer until all have started.
        while len(reached) < wanted() and hold < 5:
            with suppress(WorkerCrashedError, NodeDiedError):
                reached = set(
                    await asyncio.gather(*(task.remote(self._installation, hold) for _ in range(wanted())))
                )
            hold *= 2
