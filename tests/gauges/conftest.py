import logging

import pytest

from tests.export.conftest import receiver  # noqa: F401
from tests.gauges.drivers import StubNvml


@pytest.fixture
def nvml(tmp_path_factory, monkeypatch):
    return StubNvml(tmp_path_factory.mktemp("nvml"), monkeypatch)


@pytest.fixture
def said(caplog):
    """Gives what has been logged, each line after its level."""
    caplog.set_level(logging.INFO, "gputap")
    return lambda: [f"{record.levelname} {record.message}" for record in caplog.records]
