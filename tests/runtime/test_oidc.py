"""Tokens from an issuer on loopback."""

import asyncio
import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from graph_kernels.errors import CodedError
from runtime.config import load_settings
from runtime.tenancy import oidc
from tests.support.mcp_client import answer, mcp_client
from tests.support.sockets import listening
from tests.support.web import new_key, web_app

pytestmark = pytest.mark.anyio

SIGNERS = {"RS256": rsa.generate_private_key(65537, 2048), "ES256": ec.generate_private_key(ec.SECP256R1())}


class Provider:
    """Each key's id is the name of its algorithm."""

    def __init__(self):
        self.published = ["RS256"]
        self.fetches = 0
        self.is_down = False
        self.app = Starlette(routes=[Route("/{path:path}", self._answer)])

    async def _answer(self, request):
        if self.is_down:
            return JSONResponse({}, 503)
        if request.url.path == "/.well-known/openid-configuration":
            return JSONResponse({"issuer": self.url, "jwks_uri": f"{self.url}/keys"})
        self.fetches += 1
        keys = [
            jwt.get_algorithm_by_name(name).to_jwk(SIGNERS[name].public_key(), as_dict=True) | {"kid": name}
            for name in self.published
        ]
        return JSONResponse({"keys": keys})

    def token(self, algorithm="RS256", secret=None, kid=None, **changed):
        claims = {
            "iss": self.url,
            "aud": "graphs",
            "sub": "user",
            "tenant": "tenant",
            "exp": time.time() + 99,
        }
        claims = {name: value for name, value in (claims | changed).items() if value is not None}
        key = None if algorithm == "none" else jwt.Key.load(secret or SIGNERS[algorithm], algorithm)
        return jwt.encode(claims, key, algorithm, {"kid": kid or algorithm})


@pytest.fixture
def settings(tmp_path):
    return load_settings(data_dir=tmp_path)


@pytest.fixture
async def provider(store, monkeypatch):
    monkeypatch.setattr(oidc, "PAUSE_SECONDS", 0.05)
    provider = Provider()
    async with listening(provider.app) as provider.url:
        store.settings = load_settings(
            data_dir=store.settings.data_dir, oidc_issuer=provider.url, oidc_audience="graphs"
        )
        yield provider


@pytest.fixture
async def web(provider, session):
    transport = httpx.ASGITransport(web_app(session))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:1") as web:
        yield web


async def status(web, token, path="/sessions", **headers):
    return (await web.get(path, headers={"Authorization": f"Bearer {token}", **headers})).status_code


async def test_a_token_is_a_member_of_the_scope_in_its_claims(web, provider, session):
    own = f"/sessions/{session.key.id}"
    assert await status(web, provider.token(), own) == 200
    assert await status(web, provider.token(aud=["other", "graphs"]), own) == 200
    assert await status(web, new_key(session.store), own) == 200
    for other in ({"sub": "colleague"}, {"tenant": "rival"}, {"sub": "-not/plain é"}):
        assert await status(web, provider.token(**other), own) == 404
    assert await status(web, provider.token(role="operator"), "/keys") == 403
    assert await status(web, provider.token(), **{"X-Scope-Tenant": "a", "X-Scope-User": "b"}) == 403
    async with listening(web_app(session)) as url, mcp_client(f"{url}/mcp", provider.token()) as client:
        assert (await answer(client, "list_jobs", session_id=session.key.id))["total"] == 0


async def test_any_other_token_is_refused(web, provider):
    for token in [
        provider.token(aud="another service"),
        provider.token(aud=None),
        provider.token(iss="http://127.0.0.1:1"),
        provider.token(iss=None),
        provider.token(exp=time.time() - 1),
        provider.token(exp=None),
        provider.token(nbf=time.time() + 999),
        provider.token("ES256"),
        provider.token("ES256", kid="RS256"),
        provider.token("HS256", secret="s" * 32, kid="RS256"),
        provider.token("none", kid="RS256"),
        provider.token(secret=rsa.generate_private_key(65537, 2048)),
        "not.a.token",
    ]:
        assert await status(web, token) == 401, token
    for claims in ({"tenant": None}, {"tenant": ["a"]}, {"sub": ""}, {"tenant": "default", "sub": "admin"}):
        assert await status(web, provider.token(**claims)) == 403, claims


async def test_keys_rotate_without_a_restart_and_outlast_an_outage(web, provider, monkeypatch):
    provider.is_down = True
    assert await status(web, provider.token()) == 503
    provider.is_down = False
    assert await status(web, provider.token()) == 200
    provider.published = ["RS256", "ES256"]
    assert await status(web, provider.token("ES256")) == 200

    before = provider.fetches
    unknown = [status(web, provider.token("ES256", kid=str(number))) for number in range(30)]
    assert set(await asyncio.gather(*unknown)) == {401}
    assert provider.fetches - before <= 3

    monkeypatch.setattr(oidc, "REFRESH_SECONDS", 0)
    provider.is_down, provider.published = True, ["ES256"]
    assert await status(web, provider.token(kid="unknown")) == 503
    assert await status(web, provider.token()) == 200
    provider.is_down = False
    async with asyncio.timeout(30):
        while await status(web, provider.token()) != 401:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    monkeypatch.setattr(oidc, "REFRESH_SECONDS", 300)
    assert await status(web, provider.token(kid="unknown")) == 401


async def test_a_refusal_leads_an_mcp_client_to_the_issuer(web, provider):
    challenge = (await web.post("/mcp")).headers["www-authenticate"]
    assert (
        challenge == 'Bearer resource_metadata="http://127.0.0.1:1/.well-known/oauth-protected-resource/mcp"'
    )
    metadata = (await web.get(challenge.split('"')[1])).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (
        "http://127.0.0.1:1/mcp",
        [provider.url],
    )


def test_an_issuer_needs_an_audience():
    with pytest.raises(CodedError, match="oidc_audience"):
        load_settings(oidc_issuer="http://127.0.0.1:1")
