"""What `gputap thread-trace` saves is what the simulator's GPU wrote, and what it had loaded."""

import shutil

import pytest

from tests.amd.support import HOOK
from tests.amd.thread_tracing import BUFFER_MIB, BUILD, KERNELS, Program
from tests.rocm_sim import rig
from tests.rocm_sim.aqlprofile import double
from tests.support.tracing import GPUTAP, wait_for

REDUCE = "_ZN4demo15sim_busy_reduceIfLi256EEEvm"
PROFILING = {"profiler_enable", "trace_start", "trace_marker", "trace_stop", "dispatch"}


def markers(entries):
    return [(entry["id"], entry["address"], entry["size"]) for entry in entries]


def traced_kernels(program, manifest):
    """The names and addresses that the GPU wrote."""
    data = (program.output / manifest["shader_engines"][0]["file"]).read_bytes()
    lines = bytes(byte for byte in data if byte < 0x80).decode().splitlines()
    return [(words[1], int(words[2])) for words in map(str.split, lines) if words[0] == "kernel"]


def code_of_the_kernel(program, manifest):
    ((_, address),) = traced_kernels(program, manifest)
    (code,) = (c for c in manifest["code_objects"] if 0 <= address - c["address"] < c["size"])
    return code


@pytest.mark.parametrize("intercept", ["1", "doorbell"])
def test_one_launch_is_traced_with_its_code(gputap, tmp_path, intercept):
    program = Program(gputap, tmp_path, ["noop", REDUCE], GPUTAP_HSA_INTERCEPT=intercept)
    command = program.arm("--cu", 3, "--simd-mask", "0x5", kernel="reduce<float")
    program.do("launch noop 0", f"start {REDUCE} 2", f"launch {REDUCE} 0")
    manifest = program.saved(command)
    log = program.log

    assert [entry["event"] for entry in log if entry["event"] in PROFILING] == [
        *("dispatch", "dispatch", "dispatch"),
        *("profiler_enable", "trace_start", "trace_marker", "dispatch", "trace_stop"),
        "dispatch",
    ]
    assert log.events("trace_start", cu=3, simd_mask=5, bytes=BUFFER_MIB << 20, place="gpu0")
    assert manifest["parameters"] == {"cu": 3, "simd_mask": 5, "buffer_mib": BUFFER_MIB}
    assert manifest["kernel"] == "void demo::sim_busy_reduce<float, 256>(unsigned long)"
    assert (manifest["gpu_id"], manifest["buffer_filled"]) == (rig.GPU_UUIDS[0], False)
    assert log.events("dispatch", grid=manifest["grid"], workgroup=manifest["workgroup"])
    assert markers(manifest["code_objects"]) == markers(log.events("trace_marker"))
    code = code_of_the_kernel(program, manifest)
    assert (program.output / code["file"]).read_bytes() == KERNELS.read_bytes()

    (stop,) = log.events("trace_stop")
    assert [engine["id"] for engine in manifest["shader_engines"]] == [0, 1]
    for engine in manifest["shader_engines"]:
        data = (program.output / engine["file"]).read_bytes()
        marker, kernel, padding = data.split(b"\n")
        assert len(data) == engine["bytes"] == stop["engine_bytes"] > 100_000
        assert (marker, kernel.split()[1]) == (b"marker 1", REDUCE.encode())
        assert padding == bytes(0x80 | (i + engine["id"]) % 127 for i in range(len(padding)))
    assert len(list(program.output.iterdir())) == 4
    assert "2 shader engines, 1 code object" in program.printed
    assert [path.suffix for path in gputap.directory.glob("[0-9]*/*")] == [".seg"]
    program.finish()


def test_a_full_buffer_is_saved_and_said_to_be(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    command = program.arm()
    program.do("launch sim_busy_gemm 60")
    manifest = program.saved(command)

    assert program.log.events("trace_stop", full=True)
    assert manifest["buffer_filled"]
    assert sum(engine["bytes"] for engine in manifest["shader_engines"]) == BUFFER_MIB << 20
    assert "The buffer filled" in program.printed


def test_the_gpu_is_the_one_that_launches_it_most(gputap, tmp_path):
    program = Program(gputap, tmp_path, SIMKFD_GPUS="2")
    program.do("gpu 1", "launch sim_busy_gemm 0", "launch sim_busy_gemm 0")
    command = program.arm()
    program.do("gpu 0", "launch sim_busy_gemm 0", "gpu 1", "launch sim_busy_gemm 0")
    manifest = program.saved(command)

    assert [(e["gpu"], e["place"]) for e in program.log.events("trace_start")] == [(1, "gpu1")]
    assert manifest["gpu_id"] == rig.GPU_UUIDS[1]
    assert manifest["code_objects"] == [code_of_the_kernel(program, manifest)]


def launch_until_traced(program, command):
    wait_for(lambda: program.do("launch sim_busy_gemm 0") or program.log.events("trace_start"))
    return program.saved(command)


def test_code_that_changes_while_the_trace_waits_is_marked_as_it_is_now(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    copy = shutil.copy(KERNELS, tmp_path / "100%é.hsaco")
    command = program.arm()
    program.do("unload", f"load {BUILD}/renamed.hsaco 1", f"load {copy} 1")
    manifest = launch_until_traced(program, command)

    assert markers(manifest["code_objects"]) == markers(program.log.events("trace_marker"))
    assert [(program.output / code["file"]).read_bytes() for code in manifest["code_objects"]] == [
        (BUILD / "renamed.hsaco").read_bytes(),
        KERNELS.read_bytes(),
    ]
    assert code_of_the_kernel(program, manifest)["id"] == 2


def test_code_whose_bytes_are_gone_is_listed_but_not_saved(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    replaced, deleted = (shutil.copy(KERNELS, tmp_path / name) for name in "ab")
    program.do(f"load {replaced} 1", f"load {deleted} 1", "load-memory lose", "load-memory keep")
    shutil.copy(BUILD / "renamed.hsaco", replaced)
    deleted.unlink()
    command = program.arm()
    program.do("launch sim_busy_gemm 0")
    files = [code["file"] for code in program.saved(command)["code_objects"]]

    assert [bool(name) for name in files] == [True, False, False, False, True]
    assert (program.output / files[-1]).read_bytes() == KERNELS.read_bytes()
    assert len(list(program.output.glob("*.out"))) == 2
    assert "3 code objects could not be saved" in program.printed
    program.finish()


def test_code_that_is_unloaded_during_the_trace_is_not_saved(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    program.do(f"load {BUILD}/renamed.hsaco 1", "swap")
    command = program.arm()
    program.do("close-gate", "start sim_busy_gemm 0")
    program.do("swap", "unload", f"load {BUILD}/renamed.hsaco 1", "open-gate")

    assert [bool(code["file"]) for code in program.saved(command)["code_objects"]] == [True, False]
    program.finish()


def test_every_code_object_has_a_marker(gputap, tmp_path):
    program = Program(gputap, tmp_path)
    program.do(f"load {KERNELS} 20")
    manifest = launch_until_traced(program, program.arm())

    assert markers(manifest["code_objects"]) == markers(program.log.events("trace_marker"))
    assert len(list(program.output.glob("*.out"))) == 21


@pytest.mark.parametrize("intercept", ["1", "doorbell"])
def test_with_no_room_for_every_marker_the_kernels_own_is_enough(gputap, tmp_path, intercept):
    program = Program(gputap, tmp_path, GPUTAP_HSA_INTERCEPT=intercept)
    program.do(f"load {KERNELS} 150")
    manifest = launch_until_traced(program, program.arm())

    assert manifest["own_code_only"]
    assert manifest["code_objects"] == [code_of_the_kernel(program, manifest)]


def test_counters_give_way_to_a_trace_and_then_resume(gputap, tmp_path):
    program = Program(gputap, tmp_path, GPUTAP_COUNTERS="SQ_WAVES", GPUTAP_LEVEL="full")

    def count_once_more():
        before = len(program.log.events("counters_stop"))
        wait_for(
            lambda: program.do("launch noop 0") or program.log.events("counters_stop")[before:]
        )

    count_once_more()
    launch_until_traced(program, program.arm())
    count_once_more()

    events = [entry["event"] for entry in program.log]
    assert "counters_start" not in events[events.index("trace_start") : events.index("trace_stop")]
    assert events.count("profiler_enable") == 1
    program.finish()


def test_a_process_under_run_is_traced_and_its_summary_is_whole(gputap, tmp_path):
    run = *GPUTAP, "run", "--level", "full", "--summary", gputap.summary_file, "--"
    program = Program(gputap, tmp_path, prefix=run)
    command = program.arm()
    program.do("launch sim_busy_gemm 1")
    program.saved(command)

    assert gputap.finish(program.process).returncode == 0
    (row,) = gputap.summary()["by_kernel"]
    assert (row["launches"], row["timed"]) == (2, 2)
    assert not gputap.summary()["copies"]
    assert list(gputap.directory.glob("[0-9]*/*")) == []


def test_a_hip_kernel_is_traced(gputap, tmp_path):
    rig.require()
    env = {"HSA_TOOLS_LIB": str(HOOK), "LD_LIBRARY_PATH": double.folder()}
    client = gputap.spawn(rig.command("hip-client", "dispatch", "sim_busy", 10**5, 10**7), env)
    wait_for(lambda: any(process["kernels"] for process in gputap.processes()))
    done = gputap("thread-trace", client.pid, "--kernel", "busy", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    (output,) = tmp_path.glob(f"thread-trace-{client.pid}-*")
    assert b"\nkernel sim_busy " in next(output.glob("*_shader_engine_0_*.att")).read_bytes()
    assert KERNELS.read_bytes() in [path.read_bytes() for path in output.glob("*.out")]
    assert client.poll() is None
