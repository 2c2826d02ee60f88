"""Real collectors, stopped and killed, and what real backends make of it."""

import os
import random
import shlex
import signal
import socket
import time

import pytest

from telemetry.collector.clock import boot_ns
from telemetry.collector.directory import segment_paths
from tests.restart.collectors import checkpoint_files
from tests.support import needs
from tests.support.commands import synth, synthetic_program
from tests.support.segment import SECOND
from tests.support.tracing import GPUTAP, wait_for
from tests.testbed.backends import running_victoria
from tests.testbed.programs import eventually, free_addresses
from tests.testbed.prometheus import running_prometheus, scraping

# Set it to try more than the one.
SEEDS = int(os.environ.get("RESTART_SEEDS", "1"))
# Three times as many names as have a series, and the busiest keep changing.
SHIFTING = """
import select
names, launched = [b"k%d" % n for n in range(90)], 0
while not select.select([0], [], [], 0.02)[0]:
    first = int(time.monotonic()) * 7
    for n in range(90):
        launch(10 if n < 10 else 1, names[(first + n) % 90])
    launched += 180
print(launched)
"""
FULL = {"GPUTAP_LEVEL": "full", "GPUTAP_SEGMENT_MIB": "32", "OTEL_SERVICE_NAME": "job"}
COUNTERS = '{__name__=~"gputap_(kernel|busy|traced|events|queue_delay).*(total|count|sum|bucket)"}'


def stop(gputap, collector):
    collector.terminate()
    return gputap.finish(collector).stderr


def final(store, metric):
    return round(sum(store.promql(f"max_over_time({metric}[1h])")), 9)


def drops(store):
    """Series that ever went down, however little. `resets` may overlook that."""
    found = store.api("query", query=f"{COUNTERS}[1h]")["result"]
    assert len(found) > 60
    histories = {str(each["metric"]): [float(v) for _, v in each["values"]] for each in found}
    return {name: values for name, values in histories.items() if values != sorted(values)}


@pytest.mark.parametrize("seed", range(1, SEEDS + 1))
def test_through_kills_and_stops_no_counter_drops_and_totals_end_exact(
    gputap, cleanup, tmp_path_factory, seed
):
    chance, (address,) = random.Random(seed), free_addresses(1)
    scratch = tmp_path_factory.mktemp("backends")
    config = scraping(address, scrape_interval="300ms")
    prometheus = cleanup.enter_context(running_prometheus(scratch, config))
    victoria = cleanup.enter_context(running_victoria(scratch))
    exporting = {
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{victoria.url}/opentelemetry/v1/metrics",
        "OTEL_METRIC_EXPORT_INTERVAL": "1000",
        "GPUTAP_LISTEN": address,
    }
    workload = gputap.spawn(synthetic_program(SHIFTING), FULL)
    collector = gputap.collector(env=exporting)
    wait_for(lambda: prometheus.promql("gputap_kernel_launches_total"), timeout=60)
    for how in (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        time.sleep(chance.uniform(0, 2))
        collector.send_signal(how)
        assert "checkpoint" not in gputap.finish(collector).stderr
        collector = gputap.collector(env=exporting)
    time.sleep(chance.uniform(0.2, 1))
    collector.kill()
    collector.wait()
    launched = int(gputap.finish(workload, "\n").stdout)
    gputap.start("collect", env=exporting)

    for store in (prometheus, victoria):
        eventually(lambda store=store: final(store, "gputap_kernel_launches_total"), launched)
        lost = final(store, 'gputap_events_lost_total{gputap_loss_cause="collector_restart"}')
        assert final(store, "gputap_events_lost_total") == lost > 0
        # The queue's creation is a record too.
        assert final(store, "gputap_kernel_timed_total") + lost - launched in (0, 1)
        assert final(store, "gputap_kernel_time_seconds_total") == pytest.approx(launched * 1e-6)
        assert drops(store) == {}
        assert store.promql("sum(resets(gputap_kernel_time_seconds_total[1h]))") == [0]
    wait_for(lambda: not segment_paths(gputap.directory) + checkpoint_files(gputap.directory))


def test_a_clean_stop_loses_nothing_and_leaves_nothing_behind(gputap):
    collector = gputap.collector()
    workload = gputap.spawn(synthetic_program(SHIFTING), FULL)
    for _ in range(2):
        wait_for(lambda: checkpoint_files(gputap.directory))
        time.sleep(0.2)
        assert stop(gputap, collector) == ""
        collector = gputap.collector()
    launched = int(gputap.finish(workload, "\n").stdout)

    assert f"ended: {launched:,} kernels, 0 events lost" in collector.stderr.readline()
    stop(gputap, collector)
    assert [path.name for path in gputap.directory.rglob("*") if not path.name.isdigit()] == []


def test_an_unanswered_final_export_is_made_again_by_the_next(gputap, cleanup, tmp_path_factory):
    victoria = cleanup.enter_context(running_victoria(tmp_path_factory.mktemp("victoria")))
    silent = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    variable = "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"
    gputap.finish(gputap.spawn(synthetic_program("launch(5000)"), FULL))
    collector = gputap.collector(env={variable: f"http://127.0.0.1:{silent.getsockname()[1]}"})
    with silent.accept()[0]:
        assert "ended: 5,000 kernels" in collector.stderr.readline()
        collector.kill()
        collector.wait()

    gputap.start("collect", env={variable: f"{victoria.url}/opentelemetry/v1/metrics"})

    eventually(lambda: final(victoria, "gputap_kernel_time_seconds_total"), 0.005)
    assert final(victoria, "gputap_kernel_duration_seconds_count") == 5000
    wait_for(lambda: not segment_paths(gputap.directory) + checkpoint_files(gputap.directory))


def test_a_hook_reclaims_a_dead_segment_and_the_next_collector_its_checkpoint(
    gputap, make_segment, start
):
    segment = make_segment()
    segment.header.heartbeat_ns = (boot_ns() - 7200 * SECOND) % 2**64
    life = start(segment)
    (orphan,) = checkpoint_files(gputap.directory)
    segment.die()
    life.export()

    gputap.finish(gputap.spawn(synth(1)))
    assert (segment.path.exists(), orphan.exists()) == (False, True)
    gputap.collector()
    assert not orphan.exists()


def test_run_writes_no_checkpoint(gputap):
    script = f"{shlex.join(synth(1000))}; sleep 0.3; find {gputap.directory} -name 'checkpoints-*'"
    result = gputap.run(["sh", "-ec", script])
    assert (result.returncode, result.stdout, gputap.summary()["kernels"]) == (0, "", 1000)


def test_on_a_full_filesystem_it_warns_once_and_collects(gputap):
    needs.root()
    script = f"""
        mount -t tmpfs -o size=8m none $GPUTAP_DIR
        {shlex.join(synth(1000))}; {shlex.join(synth(1000))}
        cat /dev/zero >$GPUTAP_DIR/filler 2>&- || exec {shlex.join(GPUTAP)} collect
    """
    unshare = needs.program("unshare", "util-linux")
    collector = gputap.spawn([unshare, "--mount", "sh", "-ec", script])

    lines = [collector.stderr.readline() for _ in range(4)]

    (warning,) = (line for line in lines if "checkpoint" in line)
    assert "No space left" in warning
    assert "make room" in warning
    assert sum("ended: 1,000 kernels, 0 events lost" in line for line in lines) == 2
    assert stop(gputap, collector) == ""
