"""Device gauges through the real Collector into VictoriaMetrics, and docs/device-gauges.md."""

import os
import re
from pathlib import Path
from typing import get_args

from telemetry.device_gauges import Gauge, GpuGauges
from telemetry.exporters.metrics.gauge_points import gauge_points
from tests.gauges.drivers import GIB, H100_ID
from tests.testbed.backends import eventually, running_backends

MANUAL = (Path(__file__).parents[2] / "docs/device-gauges.md").read_text()


def test_the_table_is_what_is_exported():
    values = dict.fromkeys(get_args(Gauge), 1)
    points = list(gauge_points(GpuGauges("id", "vendor", "model", values, {"die": 1}, "parent")))
    rows = re.findall(r"(?m)^\| `(\S+)` \| (.+?) \| `(\S+)` \|", MANUAL)
    assert sorted(rows) == sorted(
        (point.instrument.name, point.instrument.kind, point.instrument.unit) for point in points
    )
    assert [key for point in points for key in point.attributes if f"`{key}`" not in MANUAL] == []


def test_gauges_are_stored_for_the_host_and_the_example_queries_work(
    nvml, gputap, tmp_path_factory
):
    nvml.set(0, metric2=15)
    stored = {
        "hw_gpu_utilization_ratio": 0.91,
        "hw_gpu_memory_usage_bytes": 20 * GIB,
        "hw_gpu_memory_limit_bytes": 80 * GIB,
        "hw_gpu_memory_utilization_ratio": 0.25,
        "hw_power_watts": 412.5,
        "hw_energy_joules_total": 0,
        "hw_temperature_celsius": 61,
        "gputap_device_memory_activity_ratio": 0.4,
        "gputap_device_memory_bandwidth_ratio": 0.12,
        "gputap_device_sm_activity_ratio": 0.15,
        "gputap_device_sm_occupancy_ratio": 0.25,
        "gputap_device_tensor_activity_ratio": 0.5,
        "gputap_device_processes": 2,
    }
    host = f'host_name="{os.uname().nodename}",k8s_node_name="n1",service_name="gputap"'
    own = f'{{{host},hw_id="{H100_ID}",hw_type="gpu",hw_vendor="NVIDIA",hw_model="NVIDIA H100"}}'
    # Backends of its own, since the queries take in every host.
    with running_backends(tmp_path_factory.mktemp("backends")) as backends:
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": backends.otlp,
            "OTEL_SERVICE_NAME": "the-workload",
            "OTEL_RESOURCE_ATTRIBUTES": "k8s.node.name=n1",
        }
        gputap.collector(env=variables)
        eventually(lambda: backends.promql(own, "__name__"), stored)
        queries = re.findall(r"(?m)^# .*\n(\w.*[)\d])$", MANUAL)
        for query, answer in zip(queries, (412.5, 0.15), strict=True):
            eventually(lambda q=query: backends.promql(q, "hw_id"), {H100_ID: answer})
