import pytest

from tests.nvidia.rig import build_stub


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return build_stub(tmp_path_factory.mktemp("stub-driver"))
