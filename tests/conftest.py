import gc
import os
import signal
import uuid

import pytest
import sqlalchemy as sa
from hypothesis import settings

from tests.support.object_store import object_store
from tests.support.scale import SCALE
from tests.support.scripted_model import ScriptedModel

# Otherwise importing the A2A client warns that its tracing is deprecated.
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"

# A shell starts a background job with Ctrl-C ignored, which the programs that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25 * SCALE)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("bucket")) as bucket:
        yield bucket


@pytest.fixture
def storage_url(bucket):
    """A new, empty prefix."""
    return f"{bucket[0]}/{uuid.uuid4().hex}?{bucket[1]}"


@pytest.fixture
def postgres_url():
    """A new, empty database."""
    if not (server := os.environ.get("GRAPHRAY_TEST_POSTGRES")):
        pytest.skip("set GRAPHRAY_TEST_POSTGRES to the URL of a PostgreSQL server")
    url = sa.make_url(server).set(drivername="postgresql+psycopg")
    name = f"graphray_test_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


# The modules that test transactions. `make verify` runs every test of the store on PostgreSQL.
_ALWAYS_ON_POSTGRES = {"test_assets", "test_callbacks", "test_retention", "test_session", "test_store"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_long(item):
        on_postgres = hasattr(item, "callspec") and item.callspec.params.get("settings") == "postgres"
        return item.get_closest_marker("long") or (on_postgres and item.path.stem not in _ALWAYS_ON_POSTGRES)

    if SCALE == 1:
        config.hook.pytest_deselected(items=list(filter(is_long, items)))
        items[:] = [item for item in items if not is_long(item)]
    for item in items:
        if item.path.parent.name == "server":
            item.add_marker(pytest.mark.xdist_group("server"))


def pytest_collection_finish():
    # Otherwise each full collection walks torch and every other import.
    gc.freeze()
