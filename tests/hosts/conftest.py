import pytest

from tests.hosts.machine import CACHE, booted
from tests.nvidia.rig import PROGRAMS, build_stub, compile_c


@pytest.fixture(scope="session")
def stub_driver(tmp_path_factory):
    """With `cuda-program`, which launches five kernels on it; and the same as `plugin.so`."""
    folder = tmp_path_factory.mktemp("driver")
    folder.chmod(0o755)
    sources = PROGRAMS / "linked.c", build_stub(folder).library
    compile_c(folder / "cuda-program", *sources)
    compile_c(folder / "plugin.so", "-shared", "-fPIC", *sources)
    return folder


@pytest.fixture(scope="module")
def machine(tmp_path_factory, stub_driver):
    places = {stub_driver: "/opt/driver"} | {each: each for each in CACHE.glob("rocm-sim")}
    with booted(tmp_path_factory.mktemp("machine"), places) as machine:
        yield machine
