import pytest

from runtime.config import Settings
from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.settings = Settings(job_memory_bytes=2**34)
    return bench
