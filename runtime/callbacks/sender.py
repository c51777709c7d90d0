"""Sends the outbox's callbacks, each at least once."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import httpx2

from graph_kernels.errors import CodedError
from runtime.callbacks import outbox
from runtime.callbacks.outbox import Claimed
from runtime.callbacks.signing import signed_headers
from runtime.config import Settings
from runtime.faults import explain
from runtime.outbound import Outbound
from runtime.sealing import unseal
from runtime.store.database import Database
from runtime.tenancy.scope import Scope

# The waits double from a second to an hour, so these span about a day.
MAX_ATTEMPTS = 36
ATTEMPT_SECONDS = 10
CLAIM_SECONDS = 15
MOST_AT_ONCE = 256
# So that one tenant's slow receiver holds up nobody else's callbacks.
MOST_FOR_A_TENANT = 16

_LONGEST_WAIT_SECONDS = 3600
_POLL_SECONDS = 0.2
_GONE = 410


class Sender:
    def __init__(
        self, settings: Settings, database: Database, clock: Callable[[], float] = time.time
    ) -> None:
        self._settings = settings
        self._database = database
        self._clock = clock
        # Used without a client, so no redirect is followed and no cookie is kept.
        self._transport = Outbound(settings.allowed_outbound_hosts).transport()
        self._sending: Counter[str] = Counter()
        self._one_ended = asyncio.Event()

    async def run(self) -> None:
        """Until it is cancelled or the store fails."""
        async with asyncio.TaskGroup() as attempts:
            while True:
                self._one_ended.clear()
                for claimed in await self.claim():
                    attempts.create_task(self.attempt(claimed))
                with suppress(TimeoutError):
                    # On Python 3.11, `wait_for` loses a cancellation that comes as the wait ends.
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._one_ended.wait()

    async def claim(self) -> list[Claimed]:
        sending, now = self._sending.copy(), self._clock()
        busy = [tenant for tenant, count in sending.items() if count >= MOST_FOR_A_TENANT]
        # Read first, so that an idle sender never takes the store's write lock.
        due = await self._database.read(outbox.due, now, busy, MOST_AT_ONCE - sending.total())
        chosen = []
        for position, tenant in due.items():
            sending[tenant] += 1
            if sending[tenant] <= MOST_FOR_A_TENANT:
                chosen.append(position)
        return await self._database.write(outbox.claim, chosen, now, now + CLAIM_SECONDS) if chosen else []

    async def attempt(self, claimed: Claimed) -> None:
        one = Counter([claimed.tenant])
        self._sending += one
        try:
            error, may_pass_later = await self._outcome(claimed)
            wait = min(2 ** (claimed.attempts - 1), _LONGEST_WAIT_SECONDS) * random.uniform(0.8, 1)
            retry_at = self._clock() + wait if may_pass_later and claimed.attempts < MAX_ATTEMPTS else None
            await self._database.write(outbox.settle, claimed, error, retry_at)
        finally:
            self._sending -= one
            self._one_ended.set()

    async def _outcome(self, claimed: Claimed) -> tuple[str | None, bool]:
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                response = await self._transport.handle_async_request(self._request(claimed))
                await response.aclose()
        except TimeoutError:
            return f"No answer within {ATTEMPT_SECONDS} s.", True
        except httpx2.TransportError as error:
            return f"The request failed: {type(error).__name__}.", True
        except Exception as error:
            return explain(error).message, not isinstance(error, CodedError)
        if response.is_success:
            return None, False
        return f"The receiver answered {response.status_code}.", response.status_code != _GONE

    def _request(self, claimed: Claimed) -> httpx2.Request:
        target, scope = unseal(self._settings, claimed.sealed), Scope(claimed.tenant, claimed.user)
        headers = httpx2.Headers({"Content-Type": "application/json", "User-Agent": "graphray"})
        headers.update(target["headers"])
        headers.update(
            signed_headers(self._settings, scope, claimed.callback_id, int(self._clock()), claimed.body)
        )
        return httpx2.Request("POST", target["url"], headers=headers, content=claimed.body)
