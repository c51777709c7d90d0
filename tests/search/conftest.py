import pytest

from runtime.config import Settings
from runtime.tools.search.models import meaning_of
from tests.support.embedding_server import EmbeddingServer
from tests.support.hub_models import need_model
from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.settings = Settings(embedding_provider="lexical")
    return bench


@pytest.fixture
def endpoint(bench):
    with EmbeddingServer() as server:
        bench.settings = Settings(
            embedding_provider="openai", embedding_base_url=server.url, embedding_api_key="secret"
        )
        yield server


@pytest.fixture
def local_model(bench):
    need_model()
    bench.settings = Settings(embedding_provider="local")
    return meaning_of(bench.settings, []).embedder
