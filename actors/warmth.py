"""Keeps a warm worker for each slot of each lane."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import WorkerCrashedError

from actors.installation import Installation
from actors.tasks import lane_options, warm_up
from runtime.scheduling.admission import Lane

# Each warm worker takes about 250 MB. Slots beyond these start theirs on first use.
_MOST_KEPT_WARM = 4
_HOLD_SECONDS = 0.05


class Warmth:
    def __init__(
        self, installation: Installation, slots: Mapping[Lane, int], busy: Callable[[Lane], int]
    ) -> None:
        self._installation = installation
        self._slots = slots
        self._busy = busy
        self._tasks: dict[Lane, Any] = {lane: ray.remote(**lane_options(lane))(warm_up) for lane in Lane}
        self._turn = {lane: asyncio.Lock() for lane in Lane}

    async def fill(self, lane: Lane, at_most: int = _MOST_KEPT_WARM) -> None:
        async with self._turn[lane]:
            hold, reached = _HOLD_SECONDS, set[int]()
            # One worker may serve several of these in turn, so they are held longer until all have started.
            while len(reached) < (wanted := min(at_most, self._slots[lane] - self._busy(lane))) and hold < 5:
                with suppress(WorkerCrashedError):
                    holds = (self._tasks[lane].remote(self._installation, hold) for _ in range(wanted))
                    reached = set(await asyncio.gather(*holds))
                hold *= 2
