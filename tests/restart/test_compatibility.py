"""The checkpoints of earlier releases must open, whole."""

import os
import shutil
from pathlib import Path

from telemetry.collector.checkpoint.envelope import VERSION
from telemetry.events import Work
from telemetry.native_hook.bindings import c

FIXTURES = Path(__file__).parents[1] / "fixtures"
US = 1000


def play_the_past(segment):
    """What the hook had done when the fixture was written."""
    segment.header.instance_id = list(range(16))
    segment.header.source = segment.string(b"cuda")
    kernel, graph = segment.add_op(b"k"), segment.add_op(b"g", c.GT_OP_GRAPH)
    segment.launch(kernel, 0, 2 * US, weight=5, dispatch_ns=-US)
    segment.launch(kernel, 9, 1)
    segment.launch(graph, 9_990_000 * US, 9_995_000 * US)


def test_a_version_1_checkpoint_is_carried_on(make_segment, start, tmp_path, caplog):
    segment = make_segment()
    play_the_past(segment)
    segment.read_positions[0], segment.header.control.drains = 3, 1
    segment.ops[0].name = segment.string(b"spelt otherwise")
    folder = tmp_path / "checkpoints-00000000"
    folder.mkdir(0o700)
    shutil.copy(FIXTURES / "checkpoint-v1", folder / f"{os.geteuid()}-{segment.path.stem}")
    segment.launch(0, 9_994_000 * US, 9_996_000 * US)

    life = start(segment)
    batch = life.batch()

    (gpu,) = batch.devices
    assert (batch.lost, batch.events_before, caplog.messages) == ({"invalid": 1}, 2, [])
    assert batch.process.started_ns == 1798209843963194878
    assert batch.process.resource["k8s.node.name"] == "fixture"
    assert gpu.kernels == {"k": Work(7, timed=2, estimated=5, time_ns=2012 * US)}
    assert gpu.graphs == {"g": Work(1, timed=1, time_ns=5000 * US)}
    assert (gpu.busy_ns, gpu.sharing.graphs) == (6012 * US, {"g"})
    durations = gpu.kernel_duration
    bounds = zip(durations.bounds_ns, durations.counts, strict=False)
    assert {bound: count for bound, count in bounds if count} == {3 * US: 5, 3000 * US: 1}
    assert durations.exponential.counts == {-152: 5, -72: 1}
    assert (sum(gpu.queue_delay.counts), gpu.queue_delay.sum_ns) == (5, 5 * US)
    assert life.checkpoints.restored(life.id, "mine.1", dict[str, int]) == {"sent": 7}


def test_every_format_version_has_a_fixture():
    kept = {path.name for path in FIXTURES.glob("checkpoint-v*")}
    assert kept == {f"checkpoint-v{version}" for version in range(1, VERSION + 1)}
