"""A replica's web application over a LocalSession, without Ray or a socket."""

import httpx

from runtime.ids import new_id, new_token
from runtime.store import keys
from runtime.tenancy.authentication import Authenticator
from serve_app.app import create_app
from serve_app.backend import Backend
from serve_app.metrics import Metrics
from tests.support.local import SCOPE


def new_key(store, scope=SCOPE, role="member"):
    secret = new_token()
    store.run(keys.insert, keys.Key(new_id("key"), *scope, role, 0, None), secret)
    return secret


def web_app(session, agent=None):
    store = session.store
    turns = agent and agent.turns
    authenticator = Authenticator(store.settings, store.database, "admin")
    backend = Backend(
        store.settings,
        store.database,
        store.blobs,
        session,
        session.tools,
        turns,
        authenticator,
        Metrics(),
        None,
    )
    return create_app(backend)


def web_client(session, scope=SCOPE, role="member", agent=None):
    """Each call makes a replica of its own, and signs in to it, by default as the session's user."""
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(web_app(session, agent)),
        base_url="http://127.0.0.1",
        headers={"Authorization": f"Bearer {new_key(session.store, scope, role)}"},
    )
