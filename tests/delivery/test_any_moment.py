"""A kill between any two steps that leave a trace, on disk or at the backend."""

import os
import shutil
import threading
from pathlib import Path

import pytest

from telemetry.exporters.otlp.backlog import backlog, frames, spool
from tests.delivery.rig import Backend, living, spool_files
from tests.export.batches import until


class Moments:
    """Copies all that would outlive a kill, after each step."""

    def __init__(self, directory, backend, patch):
        self.directory, self.backend, self.life = directory, backend, None
        self.taken, self._lock = [], threading.RLock()
        write = frames.write

        def write_in_two_steps(path, data, folder=None):
            self._step(write)(path, data[: len(data) // 2], folder)
            self._step(write)(path, data, folder)

        patch.setattr(frames, "write", write_in_two_steps)
        patch.setattr(Path, "replace", self._step(Path.replace))
        patch.setattr(os, "unlink", self._step(os.unlink))
        patch.setattr(backend, "receive", self._step(backend.receive))

    def _step(self, action):
        def step(*arguments, **options):
            with self._lock:
                action(*arguments, **options)
                if life := self.life:
                    copy = self.directory.with_name(f"moment-{len(self.taken)}")
                    shutil.copytree(self.directory, copy)
                    seen = (life.launched.copy(), self.backend.requests.copy(), life.delivery.spans)
                    self.taken.append((copy, *seen))

        return step


@pytest.mark.parametrize("spooled", [False, True])
async def test_the_next_collector_makes_the_sums_exact(tmp_path, monkeypatch, spooled):
    monkeypatch.setattr(backlog, "LINGER_S", 0)
    monkeypatch.setattr(spool, "MAX_FILES", 3)
    options = {"spool": spooled, "OTEL_BSP_MAX_QUEUE_SIZE": "300"}
    directory, backend = tmp_path / "first", Backend()
    async with living(directory, backend, **options) as earlier:
        earlier.launch("a", 400)  # More than fits, so that there are losses to carry over.
    with monkeypatch.context() as patch:
        moments = Moments(directory, backend, patch)
        async with living(directory, backend, **options) as life:
            moments.life, life.launched = life, earlier.launched

            async def launch(name, count):
                life.launch(name, count)
                produced = sum(life.launched.values())
                await until(lambda: (s := life.delivery.spans).produced - s.traces == produced)
                await until(lambda: not (spooled and life.delivery.queue_bytes))

            backend.up = False
            for name, count in [("a", 5), ("b", 5), *[("a", 120)] * 4]:
                await launch(name, count)
            await until(lambda: life.delivery.spans_lost)
            backend.up = True
            await until(lambda: not life.delivery.spans.waiting)
            backend.up = False
            await launch("b", 5)
            life.launch("a", 5)
    assert len(moments.taken) > 30

    for copy, launched, requests, shown in moments.taken:
        backend = Backend()
        backend.requests = requests
        async with living(copy, backend, **options) as life:
            life.launched = launched
            for name in "ab":
                life.launch(name, 0, ended=True)
        totals = life.delivery.spans
        assert (totals.waiting, totals.sent) == (0, len(backend.ids())), copy
        assert totals.produced - totals.traces == launched.total(), copy
        assert sum(sum(lost.values()) for lost in life.lost.values()) == sum(totals.lost.values())
        assert totals.produced >= shown.produced
        assert all(totals.lost[cause] >= count for cause, count in shown.lost.items())
        assert spool_files(copy) == []
