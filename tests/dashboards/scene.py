"""Two nodes of real gputap processes, with one of each kind of trouble."""

import sys

from tests.serve.scraper import listening
from tests.support.commands import synth

GIB = 2**30
BRIEF_KERNELS, FLOOD_KERNELS = 5000, 200_000
HOST = "bare-metal"

_EXPONENTIAL = "base2_exponential_bucket_histogram"

_PRELUDE = """
import sys, time
from telemetry.cli.scenarios import _healthy, _memory, _steps
from telemetry.native_hook import synth_trouble
from telemetry.native_hook.synth import SyntheticGpu
gpu = SyntheticGpu.start(int(sys.argv[1]))
queue = gpu.open_queue()
"""
# Half busy: 6 ms of kernel and 4 ms of graph in each 20 ms. It holds 2 GiB.
_STEADY = """
gpu.allocate(1, 2 << 30)
step = [
    _steps.Call(gpu.copy_op("host_to_device", 1 << 20), 4000, 1000, 1 << 20),
    _steps.Call(gpu.op(b"decode"), 0, 6000),
    _steps.Call(gpu.op(b"7", "graph"), 5000, 4000, blocks=True),
]
_steps.repeat(gpu, queue, step, 120)
"""
_RANK = "_steps.train(gpu, queue, 120, 26_000 if _steps.rank() == 2 else 14_000)"
_IDLE = "_memory.Trainer(gpu).train(0.3); time.sleep(120)"
_STUCK = """
_healthy.work_for(gpu, queue, 0.5)
synth_trouble.begin(gpu.op(b"spin"), queue)
synth_trouble.stand_still(queue, 120)
"""
_OUT_OF_MEMORY = "-m gputap demo --scenario out-of-memory --be-the-workload 9"
_IMPATIENT = {"GPUTAP_STUCK_AFTER_S": "1", "GPUTAP_IDLE_AFTER_S": "2", "GPUTAP_SLOW_AFTER_S": "3"}


def _program(body, gpu):
    return [sys.executable, "-c", _PRELUDE + body, str(gpu)]


def _pod(workload, number=0, namespace="ml"):
    attributes = f"k8s.namespace.name={namespace},k8s.pod.name={workload}-{number}"
    return {"OTEL_RESOURCE_ATTRIBUTES": f"{attributes},gputap.workload={workload}"}


def play(gputap, endpoint, nvml):
    """Gives the addresses of the collectors, which push too, and a process to turn off."""
    export = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "OTEL_BSP_SCHEDULE_DELAY": "1000",
        **_IMPATIENT,
    }
    # Its ring overflows, and it has gone before any collector is there.
    flood = gputap.spawn(
        synth(FLOOD_KERNELS), _pod("flood") | {"GPUTAP_SEGMENT_MIB": "1", "GPUTAP_LEVEL": "full"}
    )
    assert flood.wait() == 0
    node = {"OTEL_RESOURCE_ATTRIBUTES": "k8s.node.name=node-1", **nvml}
    bare = {"GPUTAP_DIR": str(gputap.directory / "bare")}
    host = {"OTEL_RESOURCE_ATTRIBUTES": f"host.name={HOST}", "GPUTAP_PROFILE": "fleet"}
    host |= {"GPUTAP_DEVICE_GAUGES": "false"}
    collectors = [listening(gputap, env=export | each) for each in (node, bare | host)]

    paused = gputap.spawn(_program(_STEADY, 8), _pod("paused"))
    for rank in range(3):
        launcher = {"TORCHELASTIC_RUN_ID": "42", "RANK": str(rank), "WORLD_SIZE": "3"}
        gputap.spawn(_program(_RANK, 1 + rank), _pod("train", rank) | launcher)
    for replica in range(2):  # On one GPU.
        gputap.spawn(_program(_STEADY, 4), _pod("serve", replica, "web"))
    gputap.spawn(_program(_STUCK, 5), _pod("hung"))
    gputap.spawn(_program(_IDLE, 6), _pod("notebook"))
    gputap.spawn(_program(_STEADY, 7), bare | {"OTEL_SERVICE_NAME": "solver.v2"})
    gputap.spawn([sys.executable, *_OUT_OF_MEMORY.split()], _pod("greedy"))
    gputap.spawn(synth(BRIEF_KERNELS, "--names", 2), _pod("brief"))
    # With no collector of the node's, and with the other kind of histogram.
    alone = {"OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION": _EXPONENTIAL}
    alone |= {"OTEL_SERVICE_NAME": "alone", "GPUTAP_DEVICE_GAUGES": "false"}
    alone |= {"GPUTAP_DIR": str(gputap.directory / "alone")}
    gputap.start("demo", env=export | alone)
    return [each.url.removeprefix("http://") for each in collectors], paused
