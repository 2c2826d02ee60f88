import os
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from telemetry import faults
from tests.support import needs
from tests.support.commands import Commands
from tests.support.compiler import keep_builds_in
from tests.support.segment import Follower, HandMadeSegment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Workers take a file at a time. These take longest, and would leave one worker going on alone.
LONGEST_FIRST = (
    "tests/dashboards/test_real_data.py",
    "tests/hosts/",
    "tests/restart/test_real_restarts.py",
    "tests/delivery/test_real_kills.py",
    "tests/diagnosis/",
    "tests/native/test_stress.py",
    "tests/model/",
    "tests/amd/",
    "tests/cli/",
)


def pytest_configure(config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        keep_builds_in(config.cache.mkdir("builds"))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in LONGEST_FIRST])


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_outside(tmp_path_factory):
    """No test may reach the user's own collector, directory or backend."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GPUTAP_", "OTEL_")):
                patch.delenv(name)
        # Or each of a thousand commands would compile its sources anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv(faults.STRICT_VARIABLE, "1")
        patch.setenv("GPUTAP_DIR", str(tmp_path_factory.mktemp("segments")))
        yield


@pytest.fixture
def outliving_faults(monkeypatch):
    """As outside the tests, where a fault is logged and not raised."""
    monkeypatch.delenv(faults.STRICT_VARIABLE)
    monkeypatch.setattr(faults, "_counts", Counter())


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def with_mounts(gputap):
    """Runs a script whose mounts nobody else sees."""
    needs.root()
    unshare = needs.program("unshare", "util-linux")
    return lambda script: gputap.finish(gputap.spawn([unshare, "--mount", "sh", "-ec", script]))


@pytest.fixture
def make_segment(tmp_path, cleanup):
    return lambda **options: cleanup.enter_context(closing(HandMadeSegment(tmp_path, **options)))


@pytest.fixture
def follow(cleanup):
    return lambda segment, *options: cleanup.enter_context(
        closing(Follower(segment.path, *options))
    )


@pytest.fixture
def gputap(tmp_path, cleanup):
    """The real commands, on the segment directory `tmp_path`."""
    return Commands(tmp_path, cleanup)
