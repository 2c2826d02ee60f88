import os
import tempfile
from pathlib import Path

import pytest

from tests.support import needs
from tests.tenants.rig import COLLECTOR, Users, make_folder, share_with


@pytest.fixture
def users(cleanup):
    """On a directory that every user can reach, and that is yet to be made."""
    needs.root()
    parent = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    os.chmod(parent, 0o755)
    return Users(parent / "gputap", cleanup)


@pytest.fixture
def volume(users):
    """One pod's, which it shares with its sidecar."""
    make_folder(users.directory, 0o1777)
    return users


@pytest.fixture
def node(users):
    make_folder(users.directory, 0o755, COLLECTOR)
    make_folder(users.directory / "pods", 0o755)
    return users


@pytest.fixture
def host(users):
    share_with(make_folder(users.directory, 0o1777, COLLECTOR), COLLECTOR)
    return users
