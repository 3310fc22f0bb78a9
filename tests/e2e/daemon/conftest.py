"""Fixtures for the tests of `run` and of its configuration."""

from contextlib import closing

import pytest

from harness.moody_api import MoodyApi


@pytest.fixture
def api(tmp_path):
    with closing(MoodyApi(tmp_path / "api")) as fake:
        yield fake


@pytest.fixture
def quick(guard):
    """The guard, for `run` with little time between cycles."""
    return guard.using(interval="100ms")


@pytest.fixture
def eagerly():
    """Flags under which a single pod is too much, so that whatever is removable goes."""
    return {"interval": "100ms", "message_limit": 10_000, "high_threshold": 2, "low_threshold": 1}


@pytest.fixture
def eager(guard, eagerly):
    return guard.using(**eagerly)
