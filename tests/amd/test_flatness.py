"""A short run of the benchmark that looks for growth in memory and signals."""

from benchmarks.amd import contenders, flatness, programs
from tests.rocm_sim import rig
from tests.support import needs

OWN_SIGNALS = 256


def test_memory_and_signals_do_not_grow_with_dispatches(tmp_path):
    rig.require()
    needs.program("c++", "g++")
    client, counter = programs.hsa_client(tmp_path), programs.signal_counter(tmp_path)
    hooks = contenders.hooks(["light", "full"], contenders.ROUTES)

    found = flatness.usages(client, counter, hooks, marks=(50_000, 600_000))

    for hook, (early, late) in zip(hooks, found, strict=True):
        assert flatness.what_grew(early, late) == {}, hook.name
        assert late.signals > OWN_SIGNALS, "the counter does not see the hook's signals"
