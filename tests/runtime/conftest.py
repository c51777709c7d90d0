import pytest

from runtime.config import Settings
from runtime.store.database import Database, database_url
from runtime.store.migrate import prepare_store
from tests.support.local import LocalSession


class Store:
    def __init__(self, settings):
        self.settings = settings
        self.blobs = prepare_store(settings)
        self.database = Database(database_url(settings))

    def run(self, change, *args, **kwargs):
        with self.database.transaction(writes=True) as connection:
            return change(connection, *args, **kwargs)


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Settings(data_dir=tmp_path, database_url=url, graph_version_history_limit=3)


@pytest.fixture
def store(settings):
    store = Store(settings)
    yield store
    store.database.engine.dispose()


@pytest.fixture
async def session(store):
    session = LocalSession(store)
    yield session
    if session.live:
        await session.live.close()
