"""`gputap collect --listen`, as its user meets it."""

import gzip
import json
import re
import socket

import pytest
import trio

from telemetry.exporters.metrics.points import KERNEL_SLOTS
from tests.export import decode
from tests.export.batches import until
from tests.export.receiver import Reply
from tests.gauges.drivers import H100_ID
from tests.serve.scraper import LAUNCHES, fetch, listening, scrape, values
from tests.support.commands import synth, synthetic_program
from tests.testbed.programs import eventually
from tests.testbed.prometheus import promtool


def test_a_port_alone_is_on_loopback_and_a_segment_waits_for_the_scrape(nvml, gputap):
    collector = listening(gputap)
    assert collector.url.startswith("http://127.0.0.1:")
    assert (
        json.loads(gputap("status", "--json").stdout)["directories"][0]["listen"] == collector.url
    )
    gputap.finish(gputap.spawn(synth(300, "--names", 1)))
    assert "300 kernels" in next(line for line in collector.stderr if "ended" in line)
    assert fetch(f"{collector.url}/readyz").body == b"ok\n"
    assert list(gputap.directory.rglob("*.seg"))

    assert values(scrape(collector), LAUNCHES) == {"synthetic_kernel_0": 300}
    eventually(lambda: list(gputap.directory.rglob("*.seg")), [])
    eventually(lambda: values(scrape(collector), "hw_power_watts", "hw_id"), {H100_ID: 412.5})
    packed = fetch(f"{collector.url}/metrics", accept_encoding="gzip")
    assert promtool("check", "metrics", text=gzip.decompress(packed.body).decode()) == (0, "")
    plain = fetch(f"{collector.url}/metrics", accept_encoding="gzip;q=0", accept="*/*")
    assert plain.body.startswith(b"# HELP target_info")
    collector.terminate()
    assert gputap.finish(collector).returncode == 0


def test_a_taken_port_stops_the_start(gputap):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        done = gputap("collect", "--listen", port)
    assert (done.returncode, done.stderr) == (
        2,
        f"gputap: cannot listen on 127.0.0.1:{port}: Address already in use; "
        "stop the program that has the port, or choose another\n",
    )


def test_it_listens_on_ipv6(gputap):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    collector = listening(gputap, address="[::1]:0")
    assert collector.url.startswith("http://[::1]:")
    assert fetch(f"{collector.url}/healthz").status == 200


def test_after_a_kill_every_series_goes_on_from_its_last_scrape(gputap):
    workload = gputap.spawn(
        synthetic_program(f"""
            for group in ("early", "late", "late"):
                for index in range({KERNEL_SLOTS}):
                    launch(10, f"{{group}}{{index}}".encode(), 1000 if group == "early" else 9000)
                input()
        """)
    )

    def reach(groups):
        total = groups * 10 * KERNEL_SLOTS
        eventually(lambda: sum(values(scrape(collector), LAUNCHES).values()), total)
        return scrape(collector)

    collector = listening(gputap)
    reach(1)
    print(file=workload.stdin, flush=True)
    before = reach(2)
    collector.kill()
    collector.wait()
    print(file=workload.stdin, flush=True)
    collector = listening(gputap, address=collector.url.removeprefix("http://"))
    after = reach(3)

    assert values(after, LAUNCHES) == values(before, LAUNCHES) | {"_OTHER": 20 * KERNEL_SLOTS}
    then, now = (values(text, "gputap_kernel_time_seconds_total") for text in (before, after))
    assert all(now[name] >= seconds for name, seconds in then.items())
    instances = [values(text, "process_uptime_seconds", "instance") for text in (before, after)]
    assert instances[0].keys() == instances[1].keys()


async def test_with_only_spans_pushed_a_scrape_tells_of_them(gputap, receiver):
    variables = {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.url}/v1/traces",
        "GPUTAP_SPANS": "all",
    }
    receiver.script = [Reply(400)]

    def work():
        collector = listening(gputap, env=variables)
        workload = gputap.spawn(synthetic_program("launch(5); input(); launch(5); input()"))
        lost = "gputap_events_lost_total", "gputap_loss_cause"
        eventually(lambda: list(values(scrape(collector), *lost)), ["span_rejected"])
        print(file=workload.stdin, flush=True)

        def exemplars():
            text = fetch(f"{collector.url}/metrics", accept="application/openmetrics-text").body
            return set(re.findall(r'span_id="(\w+)"', text.decode()))

        eventually(lambda: bool(exemplars()))
        return exemplars()

    found = await trio.to_thread.run_sync(work)
    sent = [span for body in receiver.accepted("traces") for span in decode.spans(body)]
    assert found <= {span.span_id.hex() for span in sent}


def own_metrics(receiver):
    metrics = [metric for body in receiver.accepted("metrics") for metric in decode.metrics(body)]
    return {metric.name for metric in metrics if not metric.name.startswith("hw.")}


async def test_an_outage_shows_in_the_metrics_and_not_in_the_probes(gputap, receiver):
    receiver.default["metrics"] = Reply(503)
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}

    def during_the_outage():
        collector = listening(gputap, env=variables)
        requests = "gputap_collector_requests_total", "gputap_export_outcome"
        eventually(lambda: values(scrape(collector), *requests).get("retried", 0) > 0)
        return [fetch(f"{collector.url}/{probe}").status for probe in ("healthz", "readyz")]

    assert await trio.to_thread.run_sync(during_the_outage) == [200, 200]


async def test_collect_pushes_its_own_metrics_with_no_workload_and_run_does_not(gputap, receiver):
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
    await trio.to_thread.run_sync(lambda: gputap.run(synth(10), env=variables))
    assert "gputap.kernel.launches" in own_metrics(receiver)
    assert not any(b"gputap-collector" in body for body in receiver.accepted("metrics"))

    gputap.start("collect", env=variables)
    await until(lambda: {"process.cpu.time", "gputap.collector.lag"} <= own_metrics(receiver))


def test_a_restart_does_not_count_earlier_losses_as_its_own(gputap):
    program = synthetic_program("""
        for _ in range(2):
            launch(20_000)
            print()
            input()
    """)
    workload = gputap.spawn(program, env={"GPUTAP_SEGMENT_MIB": "1", "GPUTAP_LEVEL": "full"})

    def losses():
        workload.stdout.readline()
        collector = listening(gputap)
        eventually(lambda: bool(values(scrape(collector), LAUNCHES)))
        text = scrape(collector)
        collector.terminate()
        collector.wait()
        print(file=workload.stdin, flush=True)
        names = "gputap_events_lost_total", "gputap_collector_events_lost_total"
        return [values(text, name, "gputap_loss_cause")["ring_full"] for name in names]

    (_, first), (whole, second) = losses(), losses()
    assert 0 < first < whole == first + second
