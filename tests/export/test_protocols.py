"""The real commands, over each protocol."""

import socket
import sys
import time
from functools import partial

import pytest
import trio

from tests.export import decode
from tests.export.batches import until
from tests.export.delivering import log_records
from tests.export.gateway import PROTOCOLS
from tests.export.grpc_receiver import Status
from tests.export.receiver import HANG, REQUESTS, Reply
from tests.support.commands import synth, synthetic_program


def to(url, protocol, **more):
    own = {"ENDPOINT": url, "PROTOCOL": protocol} | more
    return {f"OTEL_EXPORTER_OTLP_{name.upper()}": value for name, value in own.items()}


def launches(body):
    return sum(decode.counts(body, "gputap.kernel.launches", "gputap.kernel.name").values())


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_run_delivers_all_three_signals_over_mutual_tls(gputap, gateway, protocol):
    variables = to(gateway.url("mtls", protocol), protocol, **gateway.files())
    done = gputap.run(synth(300), "--spans", "all", env=variables | {"OTEL_SERVICE_NAME": "job"})
    assert (done.returncode, "gputap: " in done.stderr) == (0, False), done.stderr
    assert launches(gateway.received("metrics")) == 300
    spans = decode.spans(gateway.received("traces"))
    assert sum("gputap.kernel.name" in decode.attributes(span) for span in spans) == 300
    logs = gateway.received("logs")
    start, end = log_records(logs)
    assert decode.attributes(end)["gputap.kernel.launches"] == 300
    assert time.time() - 90 < start.time_unix_nano / 1e9 <= end.time_unix_nano / 1e9 < time.time()
    for each in REQUESTS["logs"].FromString(logs).resource_logs:
        assert decode.attributes(each.resource)["service.name"] == "job"


def test_each_signal_may_go_its_own_way(gputap, gateway):
    variables = to(
        gateway.url("no_logs", "grpc"),
        "grpc",
        traces_endpoint=f"{gateway.url('tls', 'http')}/v1/traces",
        traces_protocol="http/json",
        traces_certificate=gateway.certificate,
    )
    done = gputap.run(synth(300), env=variables)
    assert launches(gateway.received("metrics")) == 300
    assert decode.spans(gateway.received("traces"))
    # That this receiver has no route for logs is nothing to speak of.
    assert "gputap: " not in done.stderr
    assert "Nothing was lost" in done.stderr


def test_grpc_leaves_the_commands_variables_and_streams_alone(gputap, gateway):
    url = gateway.url("tls", "grpc")  # We do not trust it, and grpcio would say so at length.
    variables = to(url, "grpc") | {"GRPC_VERBOSITY": "DEBUG", "GRPC_TRACE": "all"}
    variables |= {"GRPC_ENABLE_FORK_SUPPORT": "1"}
    body = """
        launch(5)
        print(*(os.environ[f"GRPC_{n}"] for n in ("VERBOSITY", "TRACE", "ENABLE_FORK_SUPPORT")))
        sys.exit(7)
    """
    done = gputap.run(synthetic_program(body), env=variables)
    assert (done.returncode, done.stdout) == (7, "DEBUG all 1\n")
    assert done.stderr.startswith(f"gputap: cannot export to {url}: its certificate is not trusted")
    assert ".cc:" not in done.stderr


def test_without_grpcio_the_command_still_runs(gputap, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['grpc'] = None")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        variables = to(f"http://127.0.0.1:{unused.getsockname()[1]}", "grpc")
        variables["PYTHONPATH"] = ":".join([str(tmp_path), *sys.path])
        done = gputap.run(synthetic_program("launch(5); sys.exit(7)"), env=variables)
    assert (done.returncode, gputap.summary()["kernels"]) == (7, 5)
    (warning,) = [line for line in done.stderr.splitlines() if line.startswith("gputap: ")]
    assert "pip install grpcio" in warning


@pytest.mark.parametrize("fault", ["never answers", "asks for a long wait"])
@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
async def test_a_collector_that_is_told_to_stop_does_not_wait_for_its_backend(
    gputap, receiver, grpc_receiver, protocol, fault
):
    backend, wait = receiver, Reply(503, headers={"Retry-After": "600"})
    if protocol == "grpc":
        backend, wait = grpc_receiver, Status("UNAVAILABLE", retry_after_s=600)
    backend.default = dict.fromkeys(REQUESTS, HANG if fault == "never answers" else wait)
    # Nothing but the shutdown deadline can end either wait.
    variables = to(backend.url, protocol, timeout="0", logs_endpoint=f"{backend.url}/v1/logs")
    if protocol == "grpc":
        variables["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"] = backend.url
    variables |= {"GPUTAP_SHUTDOWN_TIMEOUT_S": "0.3", "OTEL_BLRP_SCHEDULE_DELAY": "0"}
    await trio.to_thread.run_sync(gputap, "synth", "--kernels", 5)
    collector = await trio.to_thread.run_sync(partial(gputap.collector, env=variables))
    await until(lambda: {request.signal for request in backend.requests} == {*REQUESTS})
    collector.terminate()
    with trio.fail_after(20):
        done = await trio.to_thread.run_sync(gputap.finish, collector, abandon_on_cancel=True)
    assert done.returncode == 0
    report = done.stderr.splitlines()[-1]
    assert "sent 0 metric points and 0 spans" in report
    assert "not delivered: 2 log records, the latest totals of 1 process" in report
    assert "still to send: 6 spans" in report  # The next collector has the request on its way.
