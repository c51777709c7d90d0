import shutil
from functools import cache

import pytest

from runtime.config import Settings
from runtime.store.blobs import Blobs
from runtime.store.database import Database, database_url
from runtime.store.migrate import prepare_store
from tests.support.local import LocalSession


class Store:
    def __init__(self, settings, blobs=None):
        self.settings = settings
        self.blobs = blobs or prepare_store(settings)
        self.database = Database(database_url(settings))

    def run(self, change, *args, **kwargs):
        with self.database.transaction(writes=True) as connection:
            return change(connection, *args, **kwargs)


@cache
def _empty_store(folder):
    folder.mkdir()
    return prepare_store(Settings(data_dir=folder))


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Settings(data_dir=tmp_path, database_url=url, graph_version_history_limit=3)


@pytest.fixture
def store(settings, tmp_path_factory):
    blobs = None
    if not (settings.database_url or settings.storage_url):
        # Migrating takes longer than most tests.
        empty = _empty_store(tmp_path_factory.getbasetemp() / "empty")
        shutil.copytree(empty.root.parent, settings.data_dir, dirs_exist_ok=True)
        blobs = Blobs(settings.data_dir / empty.root.name, settings.data_dir / empty.cache.name)
    store = Store(settings, blobs)
    yield store
    store.database.engine.dispose()


@pytest.fixture
async def session(store):
    session = LocalSession(store)
    yield session
    if session.live:
        await session.live.close()
