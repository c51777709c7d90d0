import pytest

from runtime.agents import model_step
from tests.runtime.conftest import session, store  # noqa: F401
from tests.runtime.conftest import settings as plain_settings  # noqa: F401
from tests.support.local_agent import LocalAgent


@pytest.fixture
def settings(plain_settings, model):  # noqa: F811
    chosen = {"model": "openai:scripted", "model_base_url": model.url, "model_api_key": "hidden-key"}
    chosen["allowed_outbound_hosts"] = ["127.0.0.1"]
    return type(plain_settings)(**plain_settings.model_dump() | chosen)


@pytest.fixture
async def agent(session, monkeypatch):  # noqa: F811
    monkeypatch.setattr(model_step, "FIRST_PAUSE_SECONDS", 0.001)
    agent = LocalAgent(session)
    agent.become("analyst")
    yield agent
    await agent.runner.close()


@pytest.fixture
def direct(agent):
    agent.become("direct")
    return agent
