"""Two template kernels have 10 KB names that differ only at the end."""

import trio

from tests.export import decode
from tests.support.commands import synthetic_program

PROGRAM = """
arguments = b"".join(b"Li%dE" % number for number in range(10_000, 11_300))
launch(3, b"_Z4gemmI" + arguments + b"fEvv")
launch(5, b"_Z4gemmI" + arguments + b"dEvv")
"""


async def exported(gputap, receiver, hash_seed):
    """The launches by name in the last metrics, and the names in the spans."""
    receiver.requests.clear()
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "PYTHONHASHSEED": hash_seed}
    program = synthetic_program(PROGRAM)
    await trio.to_thread.run_sync(lambda: gputap.run(program, "--level", "full", env=variables))
    metrics, traces = (b"".join(receiver.accepted(signal)) for signal in ("metrics", "traces"))
    children = [span for span in decode.spans(traces) if span.parent_span_id]
    return (
        decode.counts(metrics, "gputap.kernel.launches", "gputap.kernel.name"),
        {span.name: decode.attributes(span)["gputap.kernel.name"] for span in children},
    )


async def test_they_stay_apart_readable_bounded_and_the_same_on_every_run(gputap, receiver):
    launches, span_names = first_run = await exported(gputap, receiver, "1")

    assert sorted(launches.values()) == [3, 5]
    assert set(span_names.values()) == launches.keys()
    for name in launches:
        assert name.startswith("void gemm<10000, 10001, ")
        assert len(name.encode()) <= 2048
    assert await exported(gputap, receiver, "2") == first_run
