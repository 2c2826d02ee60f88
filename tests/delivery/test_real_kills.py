"""Whatever the backend does, and whenever the collector is killed, the sums come out exact."""

import json
import os
import random
import signal
import zlib
from contextlib import ExitStack
from itertools import cycle

import pytest
import trio

from telemetry.collector.directory import segment_paths
from tests.delivery.drill import Drill, audit, totals, until
from tests.export import decode
from tests.export.receiver import (
    FINAL,
    HANG,
    HANG_UP,
    RETRYABLE,
    Receiver,
    Reply,
    from_json,
    partial,
)
from tests.testbed.collector import running_collector
from tests.testbed.programs import free_addresses

# For a longer hunt: DRILL_SEEDS=1-20 DRILL_SECONDS=30 pytest tests/delivery/test_real_kills.py
FIRST_SEED, _, LAST_SEED = os.environ.get("DRILL_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1)
SECONDS = float(os.environ.get("DRILL_SECONDS", "4"))


class Moody(Receiver):
    """While it is unwell, it gives each kind of answer in turn.

    It stores what it fails to answer. What it refuses of some spans, it would refuse again.
    """

    def __init__(self, chance):
        super().__init__()
        self.unwell, self.stored = True, []
        passing = [*RETRYABLE, HANG, HANG_UP, *[Reply()] * 14]
        final = [reply for reply in FINAL if reply.status != 413]
        self._moods = {"traces": passing, "metrics": passing + final}
        for signal_name, moods in self._moods.items():
            self._moods[signal_name] = cycle(chance.sample(moods, len(moods)))
        self._verdicts = cycle([partial(1), *chance.sample(final, len(final))])
        self._judged = {}

    def reply_to(self, signal, headers, body):
        reply = next(self._moods[signal]) if self.unwell else Reply()
        if signal == "metrics":
            self.default["metrics"] = reply
            return super().reply_to(signal, headers, body)
        if reply in RETRYABLE:
            return reply
        spans = decode.spans(body)
        fresh = not any(span.span_id in self._judged for span in spans)
        if fresh and self.unwell and reply == Reply() and zlib.crc32(body) % 2:
            verdict = next(self._verdicts)
            refused = spans[:1] if verdict.status == 200 else spans
            self._judged |= {span.span_id: False for span in refused}
            reply = verdict
        taken = [span for span in spans if self._judged.setdefault(span.span_id, True)]
        self.stored += taken
        return partial(len(spans) - len(taken)) if reply == Reply() else reply


async def through_kills(drill, ways=(signal.SIGKILL,)):
    """A flood, a trickle and some short jobs, with one collector after another."""
    async with trio.open_nursery() as jobs:

        async def short_jobs():
            for _ in range(round(SECONDS / 2)):
                await drill.work(700, 0.5)

        async with drill.collecting():
            jobs.start_soon(drill.work, int(3000 * SECONDS), SECONDS)
            jobs.start_soon(drill.work, int(20 * SECONDS), SECONDS)
            jobs.start_soon(short_jobs)
            await trio.sleep(2.5)
        while jobs.child_tasks:
            async with drill.collecting(drill.chance.choice(ways)):
                await trio.sleep(drill.chance.uniform(0, drill.chance.choice([0.3, 3])))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spool", [False, True])
async def test_with_each_answer_in_turn(tmp_path, nursery, seed, spool):
    chance = random.Random(seed)
    backend = Moody(chance)
    await nursery.start(backend.serve)
    drill = Drill(tmp_path, backend.url, chance, spool=spool, GPUTAP_SHUTDOWN_TIMEOUT_S="1")
    await through_kills(drill, (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM))
    backend.unwell = False
    await drill.finish()
    audit(drill, backend.accepted("metrics"), backend.stored)


async def test_what_a_stop_loses_to_a_silent_trace_backend_still_reaches_the_metrics(
    tmp_path, nursery
):
    backend = Receiver()
    backend.default["traces"] = HANG
    await nursery.start(backend.serve)
    drill = Drill(tmp_path, backend.url, None, spool=False, OTEL_METRIC_EXPORT_INTERVAL="600000")
    async with drill.collecting(signal.SIGTERM, GPUTAP_SPANS="all"):
        await drill.work(3000, 0.1)
        await until(lambda: not segment_paths(drill.segments))
    sums = totals(backend.accepted("metrics"))
    on_their_way = len(decode.spans(next(r.body for r in backend.requests if r.reply == HANG)))
    assert sums["spans.lost", "span_unsent"] == sums["spans.produced"] - on_their_way > 0
    assert f"not delivered: {sums['spans.lost']:,} spans" in drill.log.read_text()


@pytest.mark.parametrize("seed", SEEDS)
async def test_with_the_real_collector_down_and_then_back(tmp_path, seed):
    addresses, chance = free_addresses(2), random.Random(seed)
    protocol, address = [("http/protobuf", addresses[0]), ("grpc", addresses[1])][seed % 2]
    drill = Drill(
        tmp_path, f"http://{address}", chance, spool=True, OTEL_EXPORTER_OTLP_PROTOCOL=protocol
    )
    async with drill.collecting():
        await drill.work(1000, 0.5)
        await drill.work(1000, 0.1)
        await until(lambda: list(tmp_path.glob("spool/*/*")))
    with ExitStack() as stack:
        starting = running_collector(tmp_path, addresses=addresses)
        backend = await trio.to_thread.run_sync(stack.enter_context, starting)
        await through_kills(drill)
        await drill.finish()
    metrics, traces = (
        [from_json(name, json.dumps(request)) for request in backend.requests(name)]
        for name in ("metrics", "traces")
    )
    audit(drill, metrics, decode.spans(b"".join(traces)))
