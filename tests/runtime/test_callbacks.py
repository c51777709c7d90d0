"""The outbox, with a clock that the tests move and receivers on loopback."""

import asyncio
import base64
import hashlib
import hmac
import json
import threading
import time

import pytest

from graph_kernels.errors import CodedError
from runtime.callbacks import outbox, sender
from runtime.callbacks.sender import Sender
from runtime.store import sessions
from runtime.tenancy.scope import Scope, SessionKey
from tests.support.api import ok
from tests.support.local import until
from tests.support.loopback import Recorder
from tests.support.web import web_client

pytestmark = pytest.mark.anyio


class Post:
    def __init__(self, session):
        self.store, self.key = session.store, session.key
        self.settings = self.store.settings.model_copy(update={"allowed_outbound_hosts": ["127.0.0.1"]})
        self.skipped = 0

    def sender(self, settings=None):
        return Sender(settings or self.settings, self.store.database, lambda: time.time() + self.skipped)

    def enqueue(self, url, body, session=None, **options):
        return self.store.run(outbox.enqueue, self.settings, session or self.key, url, body, **options)

    async def send_after(self, seconds, settings=None):
        self.skipped += seconds
        one = self.sender(settings)
        await asyncio.gather(*map(one.attempt, await one.claim()))

    def states(self):
        return [(row["status"], row["attempts"]) for row in self.store.run(outbox.page, self.key, 0, 1000)]


@pytest.fixture
def post(session):
    return Post(session)


def answering(*statuses, **headers):
    remaining = list(statuses)
    return Recorder(lambda received: (remaining.pop(0) if len(remaining) > 1 else remaining[0], headers, {}))


async def test_a_callback_is_retried_with_one_id_and_verifies_with_its_users_key(post, session):
    with answering(500, 429, 200) as receiver:
        callback_id = post.enqueue(
            f"{receiver.url}/hook?x=1", {"status": "é"}, headers={"Authorization": "Bearer t"}
        )
        for seconds in (0, 1, 2, 10_000):
            await post.send_after(seconds)
    keys = [
        ok(await web_client(session, scope).get("/callbacks/signing-key"))["signing_key"]
        for scope in (session.key.scope, Scope("tenant", "colleague"))
    ]
    assert len(receiver.received) == 3
    for _, path, headers, body in receiver.received:
        assert (path, headers["authorization"], json.loads(body)) == (
            "/hook?x=1",
            "Bearer t",
            {"status": "é"},
        )
        signed = f"{callback_id}.{headers['webhook-timestamp']}.".encode() + body
        digests = [hmac.new(base64.b64decode(key[6:]), signed, hashlib.sha256).digest() for key in keys]
        assert [headers["webhook-signature"] == f"v1,{base64.b64encode(d).decode()}" for d in digests] == [
            True,
            False,
        ]
    (shown,) = ok(await web_client(session).get(f"/sessions/{session.key.id}/callbacks"))["callbacks"]
    assert (shown["callback_id"], shown["status"], shown["attempts"]) == (callback_id, "delivered", 3)


async def test_the_waits_grow_and_end_and_a_redirect_is_not_followed(post, monkeypatch):
    monkeypatch.setattr(sender, "MAX_ATTEMPTS", 10)
    with Recorder() as elsewhere, answering(307, Location=elsewhere.url) as receiver:
        post.enqueue(receiver.url, {})
        for seconds in [*[3600] * 9, 100]:
            await post.send_after(seconds)
        assert post.states() == [("pending", 9)]
        for _ in range(2):
            await post.send_after(3600)
    assert (post.states(), elsewhere.received) == ([("failed", 10)], [])


async def test_a_private_url_is_refused_when_supplied_and_when_used(post):
    with Recorder() as receiver:
        await outbox.check_target(post.settings, receiver.url, {"X-Token": "t"})
        with pytest.raises(CodedError, match="X-Token"):
            await outbox.check_target(post.settings, receiver.url, {"X-Token": "a\r\nb: c"})
        with pytest.raises(CodedError, match="GRAPHRAY_ALLOWED_OUTBOUND_HOSTS"):
            await outbox.check_target(post.store.settings, receiver.url)
        post.enqueue(receiver.url, {})
        await post.send_after(0, post.store.settings)
    assert (post.states(), receiver.received) == ([("failed", 1)], [])


async def test_a_dead_senders_claim_lapses_and_a_queue_keeps_its_order(post):
    with answering(503, 200) as receiver:
        for number in range(3):
            post.enqueue(receiver.url, {"n": number}, queue="task")
        assert len(await post.sender().claim()) == 1
        for _ in range(4):
            await post.send_after(sender.CLAIM_SECONDS)
    assert [json.loads(request.body)["n"] for request in receiver.received] == [0, 0, 1, 2]


async def test_several_senders_send_each_once_and_a_slow_tenant_holds_up_no_other(post, monkeypatch):
    monkeypatch.setattr(sender, "MOST_AT_ONCE", 3)
    monkeypatch.setattr(sender, "MOST_FOR_A_TENANT", 2)
    released, scope = threading.Event(), Scope("slow", "user")
    other = SessionKey(scope, post.store.run(sessions.create, scope, agent_name="direct", metadata={}).id)
    with Recorder(lambda received: released.wait() and (200, {}, {})) as slow, Recorder() as receiver:
        for _ in range(10):
            post.enqueue(slow.url, {}, other)
        ids = [post.enqueue(receiver.url, {}) for _ in range(20)]
        running = [asyncio.create_task(post.sender().run()) for _ in range(3)]
        await until(lambda: post.states() == [("delivered", 1)] * 20)
        released.set()
        await until(
            lambda: {row["status"] for row in post.store.run(outbox.page, other, 0, 10)} == {"delivered"}
        )
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    assert sorted(request.headers["webhook-id"] for request in receiver.received) == sorted(ids)
