import uuid

import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory, model):
    """Shared by all the tests that need Ray. Its pool is small, so sessions are often passivated."""
    settings = {
        "cores": 2,
        "gpus": 2,
        "model": "openai:scripted",
        "model_base_url": model.url,
        "max_session_actors": 4,
        "graph_version_history_limit": 5,
        "allowed_hosts": "graphs.example",
        "allowed_origins": "https://app.example",
    }
    with Server(tmp_path_factory.mktemp("server"), replicas=2, **settings) as server:
        yield server


@pytest.fixture
def tenant():
    return f"tenant-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def api(server, tenant):
    with server.admin.as_user(tenant) as api:
        yield api


@pytest.fixture
def session(api):
    return api.new_session("a b 2\na b 5\nb c 1\nc a 4\nc d 1\ne e 1", directed=True)
