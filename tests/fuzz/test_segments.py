"""Damaged segments through the whole collector, across a restart, and out of every outlet."""

import fcntl
import io

import msgspec
import trio

from telemetry.cli.display.terminal import Page
from telemetry.cli.summary.view import render_summary
from telemetry.collector import station
from telemetry.exporters.recording.encoder import Encoder, opening
from telemetry.exporters.recording.frames import Start
from telemetry.exporters.summary import SummaryBuilder
from tests.export.receiver import REQUESTS
from tests.fuzz import collecting
from tests.fuzz.collecting import emptied
from tests.fuzz.commands import refusal_of
from tests.fuzz.effort import fuzz
from tests.fuzz.segments import planted, segments_in
from tests.fuzz.vandal import Vandal

_PROCESSES = 8


async def look_at(running):
    def command(*words):
        return trio.to_thread.run_sync(refusal_of, *words)

    assert await running.ask(station.ACTIVITY_REQUEST)
    assert await command("status") is None
    await command("dump", "--output", running.directory / "trace")
    for accept in (b"text/plain", b"application/openmetrics-text"):
        page = await running.http(b"GET /metrics HTTP/1.0\r\nAccept: %b\r\n\r\n" % accept)
        assert page.startswith(b"HTTP/1.1 200")


async def collect_while_damaging(rng, directory, vandals):
    vandals = rng.choices(vandals, k=_PROCESSES)
    with (
        planted(directory, [vandal.contents for vandal in vandals]) as files,
        (directory / "recording").open("wb") as recording,
    ):
        for vandal, file in zip(vandals, files, strict=True):
            vandal.disguise(rng, file.fileno())
        encoder = Encoder()
        recording.write(opening(Start("fuzz", "node", 0, "0")))

        def damage():
            for index in rng.sample(range(_PROCESSES), _PROCESSES // 2):
                vandals[index].damage(rng, files[index].fileno())
            if rng.random() < 0.7:
                fcntl.flock(rng.choice(files), fcntl.LOCK_UN)

        def record(batch, tape):
            recording.writelines(encoder.frames(batch, tape))

        for recorder in (record, None):
            damage()
            options, left = collecting.random_settings(rng), len(segments_in(directory))
            async with collecting.collector(directory, record=recorder, **options) as running:
                await running.first_batches(left)
                for _ in range(2):
                    damage()
                    await running.beat()
                await look_at(running)
                damage()
            for request in running.receiver.requests:
                REQUESTS[request.signal].FromString(request.body)
    check_summary(running.batches)


def check_summary(batches):
    builder = SummaryBuilder()
    for batch in batches:
        builder.add(batch)
    summary = builder.finish(None)
    msgspec.json.encode(summary)
    render_summary(Page(io.StringIO()), summary, "job")


def test_no_segment_stops_the_collector_or_a_command(tmp_path, sound_segments, monkeypatch, caplog):
    vandals, directory = list(map(Vandal, sound_segments)), tmp_path / "d"
    monkeypatch.setenv("GPUTAP_DIR", str(directory))

    def trial(rng):
        caplog.clear()
        emptied(directory)
        collecting.run(collect_while_damaging, rng, directory, vandals)
        assert refusal_of("status") is None
        recording = directory / "recording"
        assert refusal_of("report", recording, "--output", directory / "page") is None
        assert refusal_of("dump", "--from", recording, "--output", directory / "trace") is None
        assert not [line for line in caplog.messages if "a bug in" in line or "its gputap" in line]

    fuzz(trial, quick=2)
