import trio

from telemetry.exporters.otlp import wire
from telemetry.exporters.otlp.halving import halve
from telemetry.exporters.otlp.wire import Part
from tests.export import decode
from tests.export.batches import batch, busy_device, exporting
from tests.export.delivering import deliver, endpoint_at, some_spans
from tests.export.grpc_receiver import Status
from tests.export.receiver import HANG, Reply

SPANS = some_spans(400, name="k" * 300)


def ids(*bodies):
    return [span.span_id for span in decode.spans(b"".join(bodies))]


async def test_a_part_over_our_own_limit_is_never_sent_whole(receiver, monkeypatch):
    monkeypatch.setattr(wire, "MAX_REQUEST_BYTES", 50_000)
    assert await deliver(receiver.url, [SPANS], signal="spans") == 0
    assert max(len(request.body) for request in receiver.requests) <= 50_000
    assert ids(*receiver.accepted("traces")) == ids(SPANS.body)


async def test_the_backends_limit_is_remembered_for_a_while(receiver, mock_clock):
    def refusals():
        return sum(request.reply == receiver.too_large for request in receiver.requests)

    receiver.max_bytes = len(SPANS.body) // 3
    async with endpoint_at(receiver.url, "spans") as endpoint:
        for wait_s, expected in [(0, 2), (60, 2), (600, 4)]:
            mock_clock.jump(wait_s)
            assert await endpoint.deliver([SPANS]) == 0
            assert refusals() == expected
    assert ids(*receiver.accepted("traces")) == ids(SPANS.body) * 3


async def test_a_backend_that_finds_everything_too_large_is_not_flooded(receiver):
    receiver.max_bytes = 0
    assert await deliver(receiver.url, [SPANS], signal="spans") == SPANS.items
    assert len(receiver.requests) < 40


async def test_a_quota_is_not_taken_for_a_limit_on_size(grpc_receiver):
    grpc_receiver.script = [Status("RESOURCE_EXHAUSTED", "ingestion rate limit exceeded")]
    assert await deliver(grpc_receiver.url, [SPANS], signal="spans", protocol="grpc") == SPANS.items
    assert len(grpc_receiver.requests) == 1


async def test_each_piece_is_accounted_for_though_the_last_is_cut_short(receiver, monkeypatch):
    monkeypatch.setattr(wire, "MAX_REQUEST_BYTES", len(SPANS.body))
    receiver.script = [Reply(), Reply(400), HANG]
    answers = []

    def on_answer(parts, rejected):
        answers.append(([part.instance_id for part in parts], rejected))
        if rejected:
            scope.cancel()

    async with endpoint_at(receiver.url, "spans") as endpoint:
        with trio.CancelScope() as scope:
            await endpoint.deliver([Part(n, SPANS.items, SPANS.body) for n in "abc"], on_answer)
    assert answers == [(["a"], 0), (["b"], SPANS.items)]


async def test_halved_metrics_keep_every_point_under_its_metric(receiver):
    def points(body):
        found = decode.metrics(body)
        assert all(map(decode.points, found))
        return [(m.name, m.unit, point) for m in found for point in decode.points(m)]

    async with exporting(receiver.url) as exporter:
        await exporter.send(batch(busy_device(), ended=True))
    body = b"".join(receiver.accepted("metrics"))
    (first,), (second,) = halve("metrics", [Part("p", len(points(body)), body)])
    assert points(first.body) + points(second.body) == points(body)
    assert [len(points(part.body)) for part in (first, second)] == [first.items, second.items]
