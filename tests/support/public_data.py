"""Public data sets, which are not part of the project. Tests that need one skip when it is absent."""

import os
from pathlib import Path

import pytest


def public_file(name):
    folder = os.environ.get("GRAPHRAY_TEST_DATA")
    path = Path(folder or "") / name
    if not folder or not path.exists():
        pytest.skip(f"set GRAPHRAY_TEST_DATA to a folder that holds {name}")
    return path


def public_graph(filename):
    return public_file(f"graphs/{filename}")
