"""Gauges beside the rest of the collector, through the real commands."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
import trio

from tests.export import decode
from tests.export.batches import until
from tests.export.receiver import Reply
from tests.support.commands import synth

WAIT = [sys.executable, "-c", "input()"]


def exporting(receiver):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_METRIC_EXPORT_INTERVAL": "1000"}


def received(receiver, name):
    metrics = [metric for body in receiver.accepted("metrics") for metric in decode.metrics(body)]
    return [point for metric in metrics if metric.name == name for point in decode.points(metric)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


async def test_a_stuck_driver_holds_up_neither_exports_nor_the_exit(nvml, gputap, receiver):
    nvml.set(0, degrees="hang")
    collector = gputap.start("collect", env=exporting(receiver))
    await until(lambda: nvml.pids("hang"))
    gputap.spawn(synth(300, "--names", 1))
    launches = "gputap.kernel.launches"
    await until(lambda: 300 in [point.as_int for point in received(receiver, launches)])
    collector.terminate()
    done = await trio.to_thread.run_sync(gputap.finish, collector)

    assert done.returncode == 0
    assert "gauges" not in done.stderr  # So it did not wait for the deadline.
    await until(lambda: not is_running(*nvml.pids("hang")))


async def test_the_reader_ends_with_a_collector_that_is_killed(nvml, gputap, receiver):
    collector = gputap.start("collect", env=exporting(receiver))
    await until(lambda: received(receiver, "hw.power"))
    os.kill(collector.pid, signal.SIGKILL)
    await until(lambda: not is_running(*nvml.pids("load")))


async def test_the_latest_gauges_are_sent_after_an_outage(nvml, gputap, receiver):
    receiver.default["metrics"] = Reply(503)
    gputap.start("collect", env=exporting(receiver))
    await until(lambda: receiver.requests)
    nvml.set(0, milliwatts=70_000)
    receiver.default["metrics"] = Reply()
    await until(lambda: [p.as_double for p in received(receiver, "hw.power")][-1:] == [70])


async def test_the_reader_is_not_taken_for_an_untraced_workload(nvml, gputap, receiver):
    run = gputap.start_run(WAIT, env=exporting(receiver))
    await until(lambda: len(received(receiver, "hw.power")) >= 2)
    status = await trio.to_thread.run_sync(gputap, "status", "--json")
    await trio.to_thread.run_sync(gputap.finish, run, "\n")

    assert set(nvml.pids("load")).isdisjoint(
        holder["pid"] for holder in json.loads(status.stdout)["untraced"]
    )
    assert gputap.summary()["untraced"] == []


@pytest.mark.parametrize(
    "variables",
    [
        {"GPUTAP_DEVICE_GAUGES": "false"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": ""},
        {"OTEL_METRICS_EXPORTER": "none"},
    ],
)
async def test_nvml_is_not_loaded_unless_gauges_are_exported(nvml, gputap, receiver, variables):
    run = gputap.start_run(["sleep", "2"], env=exporting(receiver) | variables)
    assert (await trio.to_thread.run_sync(gputap.finish, run)).returncode == 0
    assert nvml.pids("load") == []


async def test_an_interval_of_zero_does_not_hammer_the_driver(nvml, gputap, receiver):
    gputap.start("collect", env=exporting(receiver) | {"OTEL_METRIC_EXPORT_INTERVAL": "0"})
    await until(lambda: len(received(receiver, "hw.power")) >= 4)
    first, *_, last = received(receiver, "hw.power")
    assert last.time_unix_nano - first.time_unix_nano > 10**9
