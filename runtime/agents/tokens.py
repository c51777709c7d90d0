"""Stores the text that models stream: one commit for all of a runner's runs, as often as commits allow."""

import asyncio
from dataclasses import dataclass, field

from runtime.agents.records import Claim
from runtime.store import events
from runtime.store.database import Database
from runtime.store.sessions import Fenced
from runtime.telemetry import trace_ids

# A commit is followed by a pause as long as itself, up to this, so other writers get their turns.
_LONGEST_PAUSE_SECONDS = 0.1


@dataclass(eq=False)
class TokenStream:
    """The text of one attempt at a step."""

    claim: Claim
    step_id: str
    trace: dict[str, str | None] = field(default_factory=trace_ids)
    # Set once the latest text is stored, or has failed to be.
    settled: asyncio.Event | None = None
    failure: Exception | None = None

    async def drain(self) -> None:
        if self.settled:
            await self.settled.wait()
        if self.failure:
            raise self.failure


class TokenWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[TokenStream, list[str]] = {}
        self._next_settled = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None

    def add(self, stream: TokenStream, text: str) -> None:
        """Pieces that arrive during one commit become one event."""
        if stream.failure:
            raise stream.failure
        self._waiting.setdefault(stream, []).append(text)
        stream.settled = self._next_settled
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def _write(self) -> None:
        clock = asyncio.get_running_loop().time
        while self._waiting:
            batch, settled, started = self._waiting, self._next_settled, clock()
            self._waiting, self._next_settled = {}, asyncio.Event()
            tokens = [
                (stream.claim, {"content": "".join(pieces), "step_id": stream.step_id}, stream.trace)
                for stream, pieces in batch.items()
                if not stream.failure
            ]
            failure: Exception = Fenced()
            try:
                stored = await self._database.write(events.append_tokens, tokens)
            except Exception as error:
                stored, failure = set(), error
            for stream in batch:
                if stream.claim.token not in stored:
                    stream.failure = stream.failure or failure
            settled.set()
            await asyncio.sleep(min(clock() - started, _LONGEST_PAUSE_SECONDS))
