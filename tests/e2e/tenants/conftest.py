"""Fixtures for the tests of terminated pods, evictions and what the guard writes to the API."""

import pytest

from harness.guard import Guard
from harness.tenants import Tenants


@pytest.fixture(scope="module")
def cluster(start_cluster):
    return start_cluster()


@pytest.fixture(scope="module")
def _visits():
    return []


@pytest.fixture
def tenants(cluster, _visits):
    """An empty cluster. It is emptied before a test, so a file's last test need not wait."""
    if _visits:
        _visits.pop().leave()
    _visits.append(Tenants(cluster))
    return _visits[0]


@pytest.fixture
def on_node(cluster):
    """The guard on the cluster's node, where it finds the kubelet's own credential."""
    return Guard(node=cluster)
