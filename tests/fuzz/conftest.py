import logging

import pytest

from tests.fuzz import effort, segments


def pytest_itemcollected(item):
    if effort.SECONDS:
        item.add_marker(pytest.mark.timeout(effort.SECONDS + 180))


@pytest.fixture(scope="session")
def sound_segments(tmp_path_factory):
    makers = (segments.produced, segments.hand_made)
    return [make(tmp_path_factory.mktemp("seed")) for make in makers]


@pytest.fixture(autouse=True)
def _log_level_as_before(caplog):
    """A command that runs in this process sets it."""
    caplog.set_level(logging.getLogger("gputap").level, "gputap")
