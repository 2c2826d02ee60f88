"""The driver's rarer entry points, against what the program says that it did."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.nvidia.headers import rows_of
from tests.nvidia.rig import HOOK, launches
from tests.support.tracing import trace


@pytest.fixture(scope="module", params=["legacy", "per-thread"])
def program(request, build):
    return build("entry_points", "-w", f"--default-stream={request.param}", "-lcuda")


@pytest.mark.parametrize("level", ["light", "full"])
def test_what_is_counted_is_what_the_program_did(program, level):
    alone = subprocess.run([program], capture_output=True, text=True, check=True)
    result = trace([program], level)
    assert (result.returncode, result.stdout, result.stderr) == (0, alone.stdout, alone.stderr)
    # A driver may have dropped the launch on several devices, but nothing else.
    assert [line for line in alone.stderr.splitlines() if "MultiDevice" not in line] == []

    gpu, memory = result.gpu, result.gpu.memory["device"]
    seen = launches(gpu.kernels)
    seen |= {"allocation": memory.allocations, "allocation bytes": memory.peak_bytes}
    seen |= {"free": memory.frees}
    for name, work in (gpu.copies | {"fill": gpu.fills}).items():
        seen |= {name: work.launches, f"{name} bytes": work.bytes}
    assert seen == {what: total for what, total in json.loads(alone.stdout).items() if total}
    assert gpu.fills.timed
    assert not gpu.graph_nodes_inexact


ASK_FOR_EACH_ROW = """
import ctypes, json, sys
driver, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
driver.cuDriverGetVersion(ctypes.byref(version))
files = {}
for name, since, per_thread in json.loads(sys.argv[1]):
    for asked in (since, version.value) if since <= version.value else ():
        found, where = ctypes.c_void_p(), (ctypes.c_char_p * 4)()
        flags = ctypes.c_uint64(2 if per_thread else 1)
        driver.cuGetProcAddress_v2(name.encode(), ctypes.byref(found), asked, flags, None)
        ctypes.CDLL(None).dladdr(found, where)
        files[f"{name} {asked} {per_thread}"] = (where[0] or b"").decode()
print(json.dumps(files))
"""


def test_every_look_up_of_a_wrapped_name_gives_a_wrapper():
    rows = [(row.name, row.since, row.stream_suffix) for row in rows_of("entry_points.h")]
    files = json.loads(trace([sys.executable, "-c", ASK_FOR_EACH_ROW, json.dumps(rows)]).stdout)
    assert len(files) > len(rows)
    assert {asked: file for asked, file in files.items() if Path(file).name != HOOK.name} == {}
