"""Fixtures for the tests of `audit` that need no node."""

import pytest

from auditing import FileAudit
from private_host import PrivateHost


@pytest.fixture
def audit(tmp_path):
    return FileAudit(tmp_path)


@pytest.fixture
def host(tmp_path):
    with PrivateHost(tmp_path / "host") as private:
        yield private
