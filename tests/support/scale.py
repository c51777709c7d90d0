"""`make verify` multiplies the number of generated cases and crashes by this."""

import os

import pytest

SCALE = int(os.environ.get("GRAPHRAY_TEST_SCALE", "1"))


def long_case(value):
    return pytest.param(value, marks=pytest.mark.long)
