"""Fixtures for the tests of `audit` that need no node."""

import pytest

from auditing import FileAudit


@pytest.fixture
def audit(tmp_path):
    return FileAudit(tmp_path)
