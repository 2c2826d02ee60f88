"""A process that holds a GPU and has no segment reads as not traced, never as idle."""

import json
import shlex
import subprocess
import sys

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.config import Settings
from telemetry.inject import procfs, untraced
from telemetry.inject.environment import V1_TOOLS, hook_variables
from tests.rocm_sim import rig
from tests.support import needs
from tests.support.commands import synthetic_program
from tests.support.compiler import compile_c

HOOKS = hook_variables(Settings(), {})
HIP = rig.command("hip-client", "on-demand")
# A file by the device's name, since no test may need a GPU.
OPEN_NVIDIA = "import os, sys, time; device = os.memfd_create('/dev/nvidia0')\n"


def start_hip(gputap, env=None, before=()):
    rig.require()
    process = gputap.spawn([*before, *HIP], env=env)
    print("noop 1", file=process.stdin, flush=True)
    assert process.stdout.readline()
    return process


def start_python(gputap, body, env=None):
    script = f"{body}\nprint(); sys.stdin.read()"
    process = gputap.spawn([sys.executable, "-uc", script], env=env)
    assert process.stdout.readline()
    return process


def listed(gputap):
    """By PID. Other tests' processes may be among them."""
    return {each["pid"]: each for each in json.loads(gputap("status", "--json").stdout)["untraced"]}


def test_each_amd_holder_gets_its_reason_and_nothing_else_of_its_environment(gputap, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (tmp_path / "empty.c").write_text("int nothing;\n")
    profiler = compile_c(tmp_path / "librocprofiler-sdk.so", "-shared", tmp_path / "empty.c")
    missing = {"HSA_TOOLS_LIB": "/hunter2/libgputap_hsa.so"}
    cases = {
        "its HSA_TOOLS_LIB lacks the hook": {"GPUTAP_TOKEN": "hunter2"},
        "names the hook, which is not loaded": missing,
        f"set {V1_TOOLS}=1": missing | {"LD_PRELOAD": str(profiler)},
        "GPUTAP_ENABLED": HOOKS | {"GPUTAP_ENABLED": "No"},
        f"another GPUTAP_DIR, which it sees as {elsewhere}": HOOKS | {"GPUTAP_DIR": str(elsewhere)},
        "another GPUTAP_DIR, and no segment": HOOKS | {"GPUTAP_DIR": "/proc/hunter2"},
        "made no segment": HOOKS | {"GPUTAP_DIR": str(tmp_path / "hunter2")},
    }
    pids = {reason: start_hip(gputap, env).pid for reason, env in cases.items()}
    traced = start_hip(gputap, HOOKS)

    found, screen = listed(gputap), gputap("status", env={"COLUMNS": "80"}).stdout

    for reason, pid in pids.items():
        assert reason in found[pid]["reason"]
        assert (found[pid]["vendor"], found[pid]["executable"]) == ("amd", "hip-client")
    assert traced.pid not in found
    assert f"{pids['made no segment']} (hip-client)" in " ".join(screen.split())
    assert "hunter2" not in f"{found}{screen}"
    assert max(map(len, screen.splitlines()[1:])) <= 80


def test_a_process_in_another_pid_namespace_is_known_by_its_segment(gputap):
    needs.root()
    unshare = [needs.program("unshare", "util-linux"), "--pid", "--kill-child"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs the right to make a PID namespace")
    outside = start_hip(gputap, HOOKS, unshare)
    (pid,) = (each for each in procfs.pids() if procfs.parent_of(each) == outside.pid)

    assert [process["pid"] for process in gputap.processes()] == [1]
    assert pid not in listed(gputap)
    segment_paths(gputap.directory)[0].unlink()
    assert "its segment was removed" in listed(gputap)[pid]["reason"]


def test_an_nvidia_device_counts_whether_open_or_only_mapped(gputap):
    opened = start_python(gputap, OPEN_NVIDIA, HOOKS)
    mapping = "import ctypes; ctypes.CDLL(None).mmap(None, 4096, 1, 1, device, None)"
    mapped = start_python(gputap, f"{OPEN_NVIDIA}{mapping}; os.close(device)")
    control = start_python(gputap, OPEN_NVIDIA.replace("nvidia0", "nvidiactl"))

    found = listed(gputap)

    assert (found[opened.pid]["vendor"], found[opened.pid]["reason"]) == (
        "nvidia",
        untraced.NO_CUDA_WORK,
    )
    assert "LD_PRELOAD lacks the hook" in found[mapped.pid]["reason"]
    assert control.pid not in found


def test_a_forked_child_of_a_traced_process_is_no_holder(gputap):
    fork = "if os.fork() == 0: print(os.getpid())\nsys.stdin.read()"
    parent = gputap.spawn(synthetic_program(OPEN_NVIDIA + fork))
    child = int(parent.stdout.readline())

    assert procfs.opened_gpu(child)
    assert not {parent.pid, child} & listed(gputap).keys()


def test_a_user_is_shown_only_their_own_holders(gputap, monkeypatch):
    process = start_python(gputap, OPEN_NVIDIA)
    assert process.pid in [holder.pid for holder in untraced.holders()]

    monkeypatch.setattr(untraced.os, "geteuid", lambda: 54321)

    assert list(untraced.holders()) == []


def hip_for_a_while(prefix):
    return f"(echo noop 1; sleep 2) | {prefix} {shlex.join(HIP)}"


def test_run_does_not_call_a_descendant_that_escaped_the_hooks_idle(gputap):
    rig.require()
    bystander = start_hip(gputap)

    result = gputap.run(["sh", "-c", hip_for_a_while("env -u HSA_TOOLS_LIB")])

    (line,) = result.stderr.splitlines()
    (holder,) = gputap.summary()["untraced"]
    assert line == f"gputap: nothing was traced: {gputap.summary()['untraced_because']}"
    assert f"hip-client (PID {holder['pid']}) held a GPU, but its HSA_TOOLS_LIB lacks" in line
    assert (result.returncode, holder["pid"] == bystander.pid) == (0, False)


def test_run_names_what_its_summary_leaves_out_and_not_a_launcher(gputap):
    rig.require()
    workers = f"{hip_for_a_while('')} & {hip_for_a_while('GPUTAP_ENABLED=0')}; wait"
    launcher = [sys.executable, "-c", f"{OPEN_NVIDIA}os.system({workers!r})"]

    result = gputap.run(launcher)

    summary = gputap.summary()
    assert (summary["kernels"], summary["untraced_because"]) == (1, None)
    assert [holder["reason"] for holder in summary["untraced"]] == [untraced.DISABLED]
    assert "Not traced: hip-client" in result.stderr
    assert "Nothing was lost" not in result.stderr


def test_run_says_that_the_switch_is_off(gputap):
    rig.require()

    result = gputap.run(rig.command("hip-client", "kernels"), env={"GPUTAP_ENABLED": "off"})

    assert (result.returncode, gputap.summary()["processes"]) == (0, [])
    assert result.stderr == f"gputap: nothing was traced: {untraced.DISABLED}\n"
