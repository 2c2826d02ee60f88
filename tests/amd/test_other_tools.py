"""The hook and another tool each see all that they would alone, whichever is loaded first."""

from pathlib import Path

import pytest

from tests.amd.support import HOOK, run
from tests.rocm_sim import rig
from tests.support.compiler import compile_c


def build(folder, *flags):
    rig.require()
    source = Path(__file__).with_name("other_tool.c")
    return compile_c(
        folder / "other_tool.so", source, "-shared", "-fPIC", "-Wl,-z,nodelete", *flags
    )


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    return build(tmp_path_factory.mktemp("tool"))


def assert_both_saw_everything(done, kind, *, tool_came_second):
    seen, kernels = done.printed[-1], done.logged.total()
    assert seen["came_second"] == tool_came_second
    assert seen["queues"] == done.result.gpu.queues_created
    assert seen["kernels"] == (kernels if kind == "interceptor" else 0)
    assert done.counted == done.logged != {}
    assert len(done.launches()) == kernels
    assert (done.result.batch.state, done.result.stderr) == ("tracing", "")


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", ["wrapper", "interceptor"])
@pytest.mark.parametrize("second", [False, True], ids=["before", "after"])
def test_two_tools_that_are_named(tool, kind, second):
    tools = f"{HOOK} {tool}" if second else f"{tool} {HOOK}"

    done = run("hip-client graph 10 5", HSA_TOOLS_LIB=tools, OTHER_TOOL=kind)

    assert_both_saw_everything(done, kind, tool_came_second=second)


@pytest.mark.parametrize(("priority", "second"), [(25, False), (3000, True)])
def test_preloaded_tools_load_in_order_of_priority(tmp_path, priority, second):
    preload = f"{HOOK} {build(tmp_path, f'-DPRIORITY={priority}')}"

    done = run(
        "hip-client kernels", HSA_TOOLS_LIB="", ROCM_SIM_PRELOAD=preload, OTHER_TOOL="interceptor"
    )

    assert_both_saw_everything(done, "interceptor", tool_came_second=second)


def test_a_hook_that_is_both_named_and_preloaded_counts_once():
    done = run("hsa-client restart", ROCM_SIM_PRELOAD=str(HOOK))

    assert done.counted == done.logged != {}


def test_proxies_outlive_a_queue_that_another_tool_keeps_alive(tool, sanitized):
    tools = f"{tool} {sanitized['HSA_TOOLS_LIB']}"

    done = run(
        "hsa-queues-client forsake",
        **sanitized | {"HSA_TOOLS_LIB": tools},
        OTHER_TOOL="interceptor",
    )

    assert done.logged == {"sim_busy": 1, "noop": 3000}


@pytest.mark.parametrize("setting", ["false", "0", "OFF"])
def test_a_disabled_hook_leaves_the_tables_alone(tool, setting):
    tools = f"{HOOK} {tool}"

    done = run(
        "hip-client kernels", HSA_TOOLS_LIB=tools, OTHER_TOOL="wrapper", GPUTAP_ENABLED=setting
    )

    assert not done.printed[-1]["came_second"]
    assert (done.result.batches, done.result.stderr) == ([], "")
