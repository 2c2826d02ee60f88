import pytest

from tests.amd.sanitizers import build_hook
from tests.rocm_sim import rig


@pytest.fixture(scope="session")
def sanitized(tmp_path_factory):
    """Variables that load the hook under AddressSanitizer and UBSan: `run(..., **sanitized)`."""
    rig.require()
    return build_hook(tmp_path_factory.mktemp("sanitized"), "address,undefined")
