"""Tells waiting readers when a session's log has grown.

One query a replica serves all of its readers. Each reader keeps its own cursor and reads the log itself.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.store import events, sessions
from runtime.store.database import Database, StoreUnavailable
from runtime.tenancy.scope import SessionKey

_SHORTEST_PAUSE = 0.005
# The query grows with the sessions watched, and should take only a small share of the time.
_PAUSE_FOR_A_SESSION = 0.0002
_FEW_SESSIONS = 20
_EVENTS_A_READ = 500
_SILENCE_SECONDS = 60


def read_events(store: sa.Connection, session: SessionKey, after_seq: int, limit: int) -> list[events.Event]:
    page = events.after(store, session, after_seq, limit)
    check_cursor(after_seq, page[0]["seq"] - 1 if page else sessions.get(store, session).last_seq)
    return page


def earliest_cursor(store: sa.Connection, session: SessionKey) -> int:
    page = events.after(store, session, 0, 1)
    return int(page[0]["seq"] - 1 if page else sessions.get(store, session).last_seq)


def check_cursor(after_seq: int, earliest: int) -> None:
    if after_seq < earliest:
        message = f"Events up to {earliest} have expired (GRAPHRAY_RETENTION_DAYS). Ask for later ones."
        raise CodedError("EVENTS_EXPIRED", message)


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._readers: dict[asyncio.Future[None], tuple[str, int]] = {}
        self._poller: asyncio.Task[None] | None = None

    async def follow(self, session: SessionKey, after_seq: int) -> AsyncIterator[list[events.Event]]:
        """The log from there on, page by page and without end. A page is empty after a long silence."""
        while True:
            page = await self._database.read(read_events, session, after_seq, _EVENTS_A_READ)
            yield page
            after_seq = page[-1]["seq"] if page else after_seq
            if len(page) < _EVENTS_A_READ:
                await self.wait(session.id, after_seq, _SILENCE_SECONDS)

    async def wait(self, session_id: str, after_seq: int, seconds: float) -> None:
        """Returns when there is a later event, when the session has gone or the store fails, or in time."""
        woken = asyncio.get_running_loop().create_future()
        self._readers[woken] = (session_id, after_seq)
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([woken], timeout=seconds)
        finally:
            del self._readers[woken]

    async def _poll(self) -> None:
        pause = _SHORTEST_PAUSE
        while self._readers:
            await asyncio.sleep(pause)
            readers, last = dict(self._readers), {}
            watched = {id_ for id_, _ in readers.values()}
            read = self._database.peek if len(watched) <= _FEW_SESSIONS else self._database.read
            with suppress(StoreUnavailable):
                last = await read(events.last_seqs, watched)
            for woken, (session_id, after_seq) in readers.items():
                if last.get(session_id, after_seq + 1) > after_seq and not woken.done():
                    woken.set_result(None)
            pause = min(0.25, _SHORTEST_PAUSE + _PAUSE_FOR_A_SESSION * len(watched))
