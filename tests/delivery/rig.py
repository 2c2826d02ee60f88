"""A span sender in this process, with its files, and a backend that is only a list."""

import math
from collections import Counter
from contextlib import asynccontextmanager

import trio

from telemetry.config import load_settings
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.keeper import Forgetful
from telemetry.exporters.otlp.endpoint import GaveUpError
from telemetry.exporters.otlp.span_sender import SpanSender
from tests.export import decode
from tests.export.batches import batch, launch


class Backend:
    """Stands for an Endpoint. While it is down, a request waits."""

    def __init__(self, *, up=True, silent=False):
        self.silent = silent  # It stores a request, and never answers.
        self.up, self.closing, self.rejects, self.requests = up, False, 0, []

    async def deliver(self, parts, on_answer):
        while not self.up:
            if self.closing:
                raise GaveUpError
            await trio.sleep(0.002)
        self.receive(parts)
        await trio.sleep(math.inf if self.silent else 0)
        on_answer(parts, min(self.rejects, sum(part.items for part in parts)))

    def receive(self, parts):
        self.requests.append(parts)

    def report_cut_short(self):
        pass

    def ids(self):
        bodies = (part.body for parts in self.requests for part in parts)
        return {(span.trace_id, span.span_id) for span in decode.spans(b"".join(bodies))}

    def numbers(self, name):
        """Of that process's launches; see `Life.launch`."""
        body = b"".join(p.body for parts in self.requests for p in parts if p.instance_id == name)
        children = (span for span in decode.spans(body) if span.parent_span_id)
        return sorted(span.end_time_unix_nano - span.start_time_unix_nano for span in children)


class Life:
    def __init__(self, directory, *, spool=True, lasting=True, keeper=None, **variables):
        state_dir = directory / "state" if lasting else None
        if state_dir:
            state_dir.mkdir(parents=True, exist_ok=True)
        defaults = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9",
            "GPUTAP_SPANS": "all",
            "GPUTAP_SHUTDOWN_TIMEOUT_S": "60",
            "GPUTAP_SPOOL_DIR": str(directory / "spool") if spool else "",
        }
        self.delivery, self.lost, self.launched, self.exported = Delivery(""), {}, Counter(), []
        self.sender = SpanSender(
            load_settings({}, defaults | variables),
            self.delivery,
            keeper or Forgetful(),
            state_dir,
            lambda name, _, total: self.lost.update({name: dict(total)}),
            self.exported.append,
        )

    def launch(self, name, count, **fields):
        """A batch. Each launch lasts as many nanoseconds as there were launches before it."""
        before = self.launched[name]
        self.launched[name] += count
        events = [launch(number) for number in range(before, before + count)]
        self.sender.put(
            batch(name=name, at_s=1 + before, events=events, events_before=before, **fields)
        )


@asynccontextmanager
async def living(directory, backend, **options):
    life, backend.closing = Life(directory, **options), False
    async with trio.open_nursery() as nursery:
        nursery.start_soon(life.sender.run, backend)
        yield life
        life.sender.close()
        backend.closing = True


def spool_files(directory):
    return sorted(directory.glob("spool/*/*"))
