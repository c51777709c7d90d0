import pytest

from tests.support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
