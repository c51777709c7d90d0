"""Models are opened on servers that these tests run on loopback."""

import asyncio
import json
import threading

import pytest
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelRequest

from graph_kernels.errors import CodedError
from runtime.config import Settings, load_settings
from runtime.registry.definitions import Profile, Provider
from runtime.registry.models import Models
from runtime.registry.resolution import ResolvedAgent, ResolvedModel, resolve_agent
from runtime.sealing import seal
from tests.support.local import SCOPE
from tests.support.loopback import Recorder

pytestmark = pytest.mark.anyio

OPERATORS_VARIABLES = [
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
]


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path, allowed_outbound_hosts=["127.0.0.1"])


def hello(received):
    """One body that both vendors' clients can read."""
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "hello"}}
    openai = {"object": "chat.completion", "created": 1, "choices": [choice]}
    anthropic = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "hello"}]}
    usage = dict.fromkeys(
        ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens", "total_tokens"), 1
    )
    return 200, {}, {"id": "1", "model": "m", "usage": usage, **openai, **anthropic}


def tenants_model(settings, url, kind="openai", secrets=None, **profile):
    return ResolvedModel(
        provider=Provider(type=kind, base_url=url),
        profile=Profile(model="m", **{"max_output_tokens": 77, **profile}),
        sealed=secrets and seal(settings, secrets),
        is_trusted=False,
    )


async def ask(models, resolved):
    return (
        await model_request(await models.open(SCOPE, resolved), [ModelRequest.user_text_prompt("hi")])
    ).text


@pytest.mark.parametrize(("named", "sent"), [("openai:small", "small"), ("llama3:8b", "llama3:8b")])
async def test_the_analyst_uses_the_model_of_the_settings(store, named, sent):
    with Recorder(hello) as server:
        settings = Settings(
            data_dir=store.settings.data_dir,
            model=named,
            model_base_url=f"{server.url}/v1",
            model_api_key="sk-own",
        )
        stored = store.run(resolve_agent, settings, SCOPE, "analyst").model_dump_json()
        assert "sk-own" not in stored
        assert await ask(Models(settings), ResolvedAgent.model_validate_json(stored).model) == "hello"
    (request,) = server.received
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-own")
    assert json.loads(request.body)["model"] == sent


async def test_without_a_model_or_its_key_the_refusal_says_what_to_set(store, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    for model, advice in [(None, "GRAPHRAY_MODEL "), ("anthropic:any", "ANTHROPIC_API_KEY")]:
        settings = store.settings.model_copy(update={"model": model})
        with pytest.raises(CodedError, match=advice):
            await Models(settings).open(SCOPE, store.run(resolve_agent, settings, SCOPE, "analyst").model)
    with pytest.raises(CodedError, match="openai:NAME"):
        load_settings(model="llama3")


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
@pytest.mark.parametrize("secrets", [None, {"api_key": "mine", "headers": {"X-Team": "blue"}}])
async def test_a_tenants_server_gets_nothing_of_the_operators_environment(store, monkeypatch, kind, secrets):
    for variable in OPERATORS_VARIABLES:
        monkeypatch.setenv(variable, "operators")
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", "Authorization: operators\nX-Gateway: operators")
    with Recorder(hello) as server:
        resolved = tenants_model(store.settings, server.url, kind, secrets)
        assert await ask(Models(store.settings), resolved) == "hello"
    (request,) = server.received
    assert "operators" not in repr(request)
    sent = request.headers.get("authorization"), request.headers.get("x-team")
    assert sent == (("Bearer mine", "blue") if secrets else (None, None))
    assert 77 in json.loads(request.body).values()


@pytest.mark.parametrize("status", [307, 429, 500])
async def test_a_request_is_neither_retried_nor_redirected(store, status):
    with Recorder(lambda received: (status, {"Location": "/elsewhere"}, {})) as server:
        resolved = tenants_model(store.settings, server.url, temperature=0.25)
        with pytest.raises(Exception, match=str(status)) as raised:
            await ask(Models(store.settings), resolved)
    assert status == 307 or isinstance(raised.value, ModelHTTPError)
    (request,) = server.received
    assert json.loads(request.body)["temperature"] == 0.25


async def test_a_tenants_private_url_is_refused(store):
    settings = store.settings.model_copy(update={"allowed_outbound_hosts": []})
    with Recorder(hello) as server, pytest.raises(CodedError, match="GRAPHRAY_ALLOWED_OUTBOUND_HOSTS"):
        await ask(Models(settings), tenants_model(settings, server.url))
    assert not server.received


async def test_more_requests_are_open_at_once_than_a_default_pool_allows(store):
    everyone = threading.Barrier(120, timeout=100)

    def answer_together(received):
        everyone.wait()
        return hello(received)

    with Recorder(answer_together) as server:
        models, resolved = Models(store.settings), tenants_model(store.settings, server.url)
        assert set(await asyncio.gather(*(ask(models, resolved) for _ in range(120)))) == {"hello"}
