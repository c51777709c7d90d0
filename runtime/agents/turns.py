"""The one way in which every interface talks to an agent. It works on the store, so on any replica."""

import math
import time
from collections.abc import AsyncIterator
from typing import Protocol

import sqlalchemy as sa

from runtime.agents import requests
from runtime.agents.records import ACTIVE, CLOSING_EVENT, Task, Turn
from runtime.callbacks import outbox
from runtime.calls import ToolCaller
from runtime.config import Settings
from runtime.store import sessions, tasks
from runtime.store.database import Database
from runtime.store.events import Event
from runtime.tenancy.scope import Scope, SessionKey

_LOOK_SECONDS = 60


class Runners(Protocol):
    """Signals to whoever runs a session's agent. One that is lost only costs time."""

    async def start(self, session: SessionKey, run_id: str) -> None: ...

    async def stop(self, session: SessionKey, run_id: str) -> None: ...


class Turns:
    def __init__(self, settings: Settings, database: Database, tools: ToolCaller, runners: Runners) -> None:
        self._settings = settings
        self._database = database
        self._tools = tools
        self._runners = runners

    async def say(self, session: SessionKey, said: requests.Said) -> Turn:
        """Sends a message or decisions. The run goes on whether or not anybody follows it."""
        if said.callback_url is not None:
            await outbox.check_target(self._settings, said.callback_url)
        turn = await self._database.write(requests.hear, self._settings, self._tools.catalog, session, said)
        await self.signal(turn.task)
        return turn

    async def signal(self, task: Task) -> None:
        """Has a run that is stored taken up at once."""
        if task.status in ACTIVE:
            await self._runners.start(task.session, task.run_id)

    async def cancel(self, session: SessionKey, task_id: str | None = None) -> Task | None:
        """Cancels the session's open task, if there is one and it is the one named, and stops its work."""
        task, job_ids = await self._database.write(requests.cancel, self._settings, session, task_id)
        if task:
            await self._runners.stop(session, task.run_id)
            await self._tools.desk(session).stop(job_ids)
        return task

    async def task(self, scope: Scope, task_id: str, session_id: str | None = None) -> Task:
        return await self._database.peek(tasks.get, scope, task_id, session_id)

    async def follow(self, task: Task, after_seq: int) -> AsyncIterator[list[Event]]:
        """Pages of the session's events, up to the one that closes the task's latest run.

        That event is sent even to a reader who is past it. A page is empty after a long silence.
        """
        if task.last_seq is not None:
            after_seq = min(after_seq, task.last_seq - 1)

        def closes(event: Event) -> bool:
            if task.last_seq is not None:
                return bool(event["seq"] == task.last_seq)
            return event["run_id"] == task.run_id and event["type"] in CLOSING_EVENT.values()

        async for page in self._tools.watcher.follow(task.session, after_seq):
            for position, event in enumerate(page):
                if closes(event):
                    yield page[: position + 1]
                    return
            yield page

    async def outcome(self, task: Task, seconds: float = math.inf) -> Task:
        """The task once its run has ended, or as it is after `seconds`."""

        def look(connection: sa.Connection) -> tuple[Task, int]:
            last_seq = sessions.get(connection, task.session).last_seq
            return tasks.get(connection, task.session.scope, task.task_id), last_seq

        give_up_at = time.monotonic() + seconds
        while True:
            now, last_seq = await self._database.peek(look)
            left = give_up_at - time.monotonic()
            if now.status not in ACTIVE or now.run_id != task.run_id or left <= 0:
                return now
            await self._tools.watcher.wait(task.session.id, last_seq, min(left, _LOOK_SECONDS))
