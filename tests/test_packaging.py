"""The wheel, built from the source archive with no compiler in reach."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import files

import pytest

from tests.support import needs


@pytest.fixture(scope="module")
def installed(tmp_path_factory, request):
    """The unpacked wheel, under a name that LD_PRELOAD cannot hold."""
    scratch = tmp_path_factory.mktemp("packaging")

    def build(target, source):
        command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", scratch]
        subprocess.run(command, cwd=source, env=os.environ | {"PATH": ""}, check=True)

    build("sdist", request.config.rootpath)
    shutil.unpack_archive(*scratch.glob("*.tar.gz"), scratch / "source")
    build("wheel", *(scratch / "source").iterdir())
    (wheel,) = scratch.glob("gputap-*-py3-none-manylinux_2_17_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch / "my packages")
    return scratch / "my packages"


@pytest.mark.slow
def test_the_demo_runs_from_the_wheel_with_the_hooks_loaded(installed, gputap, tmp_path):
    elsewhere = {"env": {"PYTHONPATH": str(installed)}, "cwd": "/"}

    recording, page = tmp_path / "demo.rec", tmp_path / "demo.html"
    demo = gputap("demo", "--record", recording, **elsewhere)
    gputap("report", recording, "--output", page, **elsewhere)
    maps = gputap("run", "cat", "/proc/self/maps", **elsewhere)

    assert demo.returncode == 0
    assert "13,600" in demo.stderr
    assert "DecompressionStream" in page.read_text()
    assert f"{installed}/telemetry/native_hook/lib/libgputap_cuda.so" in maps.stdout


@pytest.mark.slow
def test_an_application_can_link_its_spans_from_the_wheel(installed):
    source = "import gputap; gputap.link_spans(); print(open('/proc/self/maps').read())"
    environment = os.environ | {"PYTHONPATH": str(installed)}

    maps = subprocess.check_output([sys.executable, "-c", source], env=environment, cwd="/")

    assert f"{installed}/telemetry/native_hook/lib/libgputap_publisher.so" in maps.decode()
    (entry_points,) = installed.glob("*.dist-info/entry_points.txt")
    assert "[opentelemetry_instrumentor]" in entry_points.read_text()


def test_the_dependencies_are_what_the_collector_imports(request):
    root = request.config.rootpath
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["grpc"]
    source = "\n".join(path.read_text() for path in (root / "telemetry").rglob("*.py"))
    pattern = r"(?m)^ *(?:from ([\w.]+) import |import ([\w.]+)(?: as |$))"
    imported = {"".join(groups) for groups in re.findall(pattern, source)}
    ours = {"gputap", "telemetry", *sys.stdlib_module_names}
    needed = {name.replace(".", "/") for name in imported if name.split(".")[0] not in ours}

    provided = {}
    for package in (each.partition(">")[0] for each in declared):
        paths = {str(path) for path in files(package)}
        provided[package] = {
            name for name in needed if {f"{name}.py", f"{name}/__init__.py"} & paths
        }
    assert [package for package, modules in provided.items() if not modules] == []
    assert needed.difference(*provided.values()) == set()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cuda", "hsa", "reader", "synth"])
def test_a_library_needs_only_glibc_2_17_and_is_never_unloaded(installed, name):
    library = installed / f"telemetry/native_hook/lib/libgputap_{name}.so"
    readelf = [needs.program("readelf", "binutils"), "--dynamic", "--version-info", library]
    report = subprocess.check_output(readelf, text=True)

    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", report))) <= 17
    needed = set(re.findall(r"Shared library: \[(.*?)\]", report))
    assert needed <= {"libc.so.6", "libpthread.so.0", "libdl.so.2", "libm.so.6"}
    assert "NODELETE" in report
