import shlex
from pathlib import Path

import pytest

from telemetry.config import Settings
from telemetry.inject.environment import V1_TOOLS, hook_variables
from telemetry.inject.tool_list import with_tool
from telemetry.native_hook import LIBRARIES
from tests.rocm_sim import rig
from tests.support.compiler import compile_c

CUDA, HSA = LIBRARIES / "libgputap_cuda.so", LIBRARIES / "libgputap_hsa.so"


def test_lists_gain_our_entry_once_and_keep_the_rest():
    existing = {
        "LD_PRELOAD": "/a.so /old/libgputap_cuda.so:/b.so",
        "HSA_TOOLS_LIB": "/tool.so",
        "ASAN_OPTIONS": "detect_leaks=0",
    }

    merged = hook_variables(Settings(), existing)

    assert merged == {
        "LD_PRELOAD": f"/a.so:/b.so:{CUDA}",
        "HSA_TOOLS_LIB": f"/tool.so {HSA}",
        "HSA_TOOLS_ROCPROFILER_V1_TOOLS": "1",
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
    }
    assert hook_variables(Settings(), merged) == merged


def test_a_shell_can_eval_the_output_whatever_is_in_it(gputap):
    tricky = "/it's/$(exit 1).so"
    exports = gputap("env", "--level", "FULL", env={"HSA_TOOLS_LIB": tricky}).stdout

    shown = gputap.finish(
        gputap.spawn(["sh", "-c", f"{exports} printenv HSA_TOOLS_LIB GPUTAP_LEVEL"])
    )

    assert (shown.stdout.splitlines(), shown.stderr) == ([f"{tricky} {HSA}", "full"], "")


def test_container_arguments_mount_what_their_variables_name(gputap):
    inherited = {"HSA_TOOLS_LIB": "/tool.so"}
    docker = gputap("env", "--format", "docker", env=inherited).stdout
    apptainer = shlex.split(gputap("env", "--format", "apptainer", env=inherited).stdout)

    assert docker.split() == [
        *("--volume", f"{LIBRARIES}:/opt/gputap/lib:ro"),
        *("--volume", f"{gputap.directory}:/opt/gputap/segments"),
        *("--env", "LD_PRELOAD=/opt/gputap/lib/libgputap_cuda.so"),
        *("--env", "HSA_TOOLS_LIB=/opt/gputap/lib/libgputap_hsa.so"),
        *("--env", "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1"),
        *("--env", "ASAN_OPTIONS=verify_asan_link_order=0"),
        *("--env", "GPUTAP_DIR=/opt/gputap/segments"),
    ]
    assert apptainer[0] == "--bind"
    assert "HSA_TOOLS_LIB=/tool.so /opt/gputap/lib/libgputap_hsa.so" in apptainer


@pytest.mark.parametrize(
    ("tools", "kept"),
    [
        ('"/my  tools/a.so"  /b.so', '"/my  tools/a.so" /b.so'),
        (r"/my\ \ tools/a.so /tab" + "\t.so", r"/my\ \ tools/a.so /tab" + "\t.so"),
        (r'"/old one/libgputap_hsa.so" /b.so /old\ two/libgputap_hsa.so', "/b.so"),
        ('"/a.so""/b.so"', '"/a.so" "/b.so"'),
        ('"/left open.so', '"/left open.so"'),
        ("/a.so\\", "/a.so"),
    ],
)
def test_other_tools_keep_their_quotes_and_escapes(tools, kept):
    merged = with_tool(tools, Path('/a"b/libgputap_hsa.so'))

    assert merged == rf"{kept} /a\"b/libgputap_hsa.so"
    assert with_tool(merged, Path('/a"b/libgputap_hsa.so')) == merged


@pytest.mark.parametrize("spelling", ['"{}/a  b.so"', r"{}/a\ \ b.so", '"{}/a  b.so'])
def test_the_real_runtime_loads_both_the_users_tool_and_ours(gputap, tmp_path, spelling):
    rig.require()
    source = tmp_path / "tool.c"
    source.write_text('#include <stdio.h>\nint OnLoad(void) { puts("loaded"); return 1; }\n')
    compile_c(tmp_path / "a  b.so", "-shared", "-fPIC", source)

    tools = {"HSA_TOOLS_LIB": spelling.format(tmp_path)}
    result = gputap.run(rig.command("hip-client", "kernels"), env=tools)

    assert "loaded" in result.stdout
    assert gputap.summary()["kernels"] == 4


@pytest.mark.parametrize(
    ("value", "warnings"),
    [("0", 1), ("00", 1), ("OFF", 1), ("n", 1), ("f", 1), ("", 0), ("10", 0), ("nope", 0)],
)
def test_the_users_choice_on_rocprofiler_is_kept_with_a_warning_if_false(caplog, value, warnings):
    assert hook_variables(Settings(), {V1_TOOLS: value})[V1_TOOLS] == value
    assert [message.split()[0] for message in caplog.messages] == [V1_TOOLS] * warnings


def test_the_files_switch_and_a_flags_counters_reach_the_program(gputap, tmp_path):
    file = tmp_path / "gputap.yaml"
    file.write_text("enabled: No\ncounters: [GRBM_COUNT]")
    show = ["printenv", "GPUTAP_ENABLED", "GPUTAP_COUNTERS", V1_TOOLS]

    result = gputap.run(show, "--config", file, "--counters", "SQ_WAVES, TCC:3")

    assert result.stdout.split() == ["false", "SQ_WAVES,TCC:3", "1"]
