import pytest

from tests.nvidia.cupti_rig import add_stub_cupti
from tests.nvidia.rig import build_stub


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return build_stub(tmp_path_factory.mktemp("stub-driver"))


@pytest.fixture(scope="session")
def cupti(rig, tmp_path_factory):
    """A rig in which the stub CUPTI is the system's."""
    return add_stub_cupti(rig, tmp_path_factory.mktemp("stub-cupti"))
