"""The images that the tests run. `python -m tests.cluster.images` builds them, outside the cluster.

The Dockerfile takes a minute or two. So, except in CI, it is built only when it or the pins change,
and this checkout's packages are laid over the result as it is loaded.
"""

import compileall
import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cluster.layers import derive, import_archive
from tests.nvidia.rig import build_stub
from tests.testbed.programs import BIN

GPUTAP = "localhost/gputap:test"
GPUTAP_NEXT = "localhost/gputap:next"  # The same under another name, to upgrade to.
WORKLOAD = "localhost/workload:test"
WORKLOAD_WITH_OWN_LIBRARIES = "localhost/workload:own-libraries"
WORKLOAD_ON_NVIDIA = "localhost/workload:nvidia"
OWN_LIBRARIES = {
    "LD_PRELOAD": "/opt/sim/lib/libown_preload.so",
    "HSA_TOOLS_LIB": "/opt/sim/lib/libown_tool.so",
}

_BUILT = "localhost/gputap:built"
_ROOT = Path(__file__).parents[2]
_ARCHIVES = BIN.with_name("images")
_PACKAGES = ("gputap", "telemetry")
_SITE = "opt/gputap/lib/python3.11/site-packages"
_IN_CI = os.environ.get("CI") == "true"
_KEPT_OF_EACH = 4


def build():
    _ARCHIVES.mkdir(exist_ok=True)
    builder = _ROOT / "tests/testbed/cluster/build-image.sh"
    _build_once(_gputap_archive(), [builder, _BUILT, _ROOT])
    _build_once(_workload_archive(), [_ROOT / "tests/cluster/workload/build.sh"])


def load():
    """Into the running cluster, which has a store of its own."""
    import_archive(_gputap_archive())
    import_archive(_workload_archive())
    folders = {} if _IN_CI else {f"{_SITE}/{name}": _ROOT / name for name in _PACKAGES}
    for folder in folders.values():
        compileall.compile_dir(folder, quiet=2)  # A read-only root could not keep the result.
    derive(_BUILT, GPUTAP, folders=folders)
    derive(GPUTAP, GPUTAP_NEXT, env={"RELEASE": "next"})
    derive(WORKLOAD, WORKLOAD_WITH_OWN_LIBRARIES, env=OWN_LIBRARIES)
    with tempfile.TemporaryDirectory() as stub:
        env = build_stub(Path(stub)).env | {"LD_LIBRARY_PATH": "/opt/stub"}
        shutil.copy(_ROOT / "tests/nvidia/client.py", stub)
        derive(WORKLOAD, WORKLOAD_ON_NVIDIA, folders={"opt/stub": Path(stub)}, env=env)


def _gputap_archive():
    sources = ["pyproject.toml", "hatch_build.py", *_PACKAGES] if _IN_CI else []
    return _archive("gputap", ["Dockerfile", ".dockerignore", "constraints.txt", *sources])


def _workload_archive():
    sources = ["cluster/workload", "rocm_sim/sim", "rocm_sim/clients/kernels.cl"]
    return _archive("workload", [f"tests/{name}" for name in sources])


def _archive(name, sources):
    """Named for what it is made from, since checkouts share the cache."""
    digest = hashlib.sha256()
    for source in sources:
        for path in sorted([_ROOT / source, *(_ROOT / source).rglob("*")]):
            if path.is_file() and path.suffix not in (".pyc", ".so"):
                digest.update(path.read_bytes())
    return _ARCHIVES / f"{name}-{digest.hexdigest()[:16]}.tar"


def _build_once(archive, command):
    kind = archive.name.partition("-")[0]
    with (_ARCHIVES / f"{kind}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            subprocess.run([*command, archive], check=True)
        archive.touch()
        by_last_use = sorted(_ARCHIVES.glob(f"{kind}-*.tar"), key=os.path.getmtime)
        for old in by_last_use[:-_KEPT_OF_EACH]:
            old.unlink()


if __name__ == "__main__":
    build()
