import pytest

from tests.amd.sanitizers import build_hook
from tests.rocm_sim import rig


@pytest.fixture(scope="session")
def sanitized(tmp_path_factory):
    """Variables that load the hook under AddressSanitizer and UBSan: `run(..., **sanitized)`."""
    rig.require()
    return build_hook(tmp_path_factory.mktemp("sanitized"), "address,undefined")


@pytest.fixture(params=["intercept", "doorbell"])
def route(request, monkeypatch):
    """Runs a test on each of the two ways to a queue's packets."""
    if request.param == "doorbell":
        monkeypatch.setenv("GPUTAP_HSA_INTERCEPT", "doorbell")
    return request.param
