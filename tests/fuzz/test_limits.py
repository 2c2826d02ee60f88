"""Input past each limit of docs/input-limits.md is turned away in little memory and time."""

import os
import re
import zlib
from pathlib import Path

import msgspec
import pytest

from telemetry import http_server
from telemetry.collector import station
from telemetry.collector.checkpoint import envelope
from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.origin import read_pod
from telemetry.collector.segment_file import SegmentFile
from telemetry.config import file, load_settings, pod_file
from telemetry.errors import RecordingError, SegmentError, SettingsError
from telemetry.exporters.otlp.backlog import frames as spool_frames
from telemetry.exporters.otlp.replies import MAX_REPLY_BYTES
from telemetry.exporters.otlp.wire import Part
from telemetry.exporters.recording import frames, reader
from telemetry.exporters.recording.encoder import opening
from telemetry.inject.webhook import server
from telemetry.native_hook.bindings import c
from tests.fuzz import collecting
from tests.fuzz.limits import MIB, capped
from tests.recording.made import read_recording

HUGE = 64 << 30
OPENING = opening(frames.Start("title", "host", 0, "0"))
DEEP = b"[" * 30_000


def huge(path, start=b""):
    """It takes no room on the disk."""
    path.write_bytes(start)
    os.truncate(path, HUGE)
    return path


def zlib_bomb(mib):
    deflater = zlib.compressobj()
    first, again = (deflater.compress(bytes(MIB)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    return first + again * (mib - 1)


def frame(first, second=b""):
    return frames.HEADING.pack(len(first), len(second), zlib.crc32(first + second)) + first + second


def step(patch):
    """Padded, so that it expands no more than is allowed."""
    text = b'{"type":"step","process":0,"patch":{"0":%b}}' % patch
    return frame(zlib.compress(text, 1).ljust(len(text) // 60, b"\0"))


def test_the_cap_holds():
    with pytest.raises(MemoryError), capped():
        bytes(100 * MIB)


def test_a_huge_segment_is_not_mapped(make_segment):
    segment = make_segment()
    segment.header.size = HUGE
    os.truncate(segment.path, HUGE)
    with capped(), pytest.raises(SegmentError, match="is damaged"):
        SegmentFile(segment.path, "all")


@pytest.mark.parametrize(
    ("make", "phrase"),
    [
        (lambda: frame(zlib_bomb(4096)), "expands to more"),
        (lambda: frame(zlib.compress(b'{"type":"step","process":0}'), zlib_bomb(4096)), "expands"),
        (lambda: step(DEEP), "does not understand"),
        (lambda: step(b"[[%b{}]]" % (b"{}," * 5_000_000)), "expands to more"),
    ],
    ids=["text bomb", "record bomb", "nesting", "tiny values"],
)
def test_a_recording_that_asks_for_too_much_is_refused(tmp_path, make, phrase):
    (path := tmp_path / "r").write_bytes(OPENING + frames.encode(frames.Words(0, ["a"])) + make())
    with capped(), pytest.raises(RecordingError, match=phrase):
        read_recording(path)


@pytest.mark.parametrize("lengths", [(2**32 - 1, 0), (1, 2**32 - 1)])
def test_a_huge_frame_of_a_recording_is_not_read(tmp_path, lengths):
    path = huge(tmp_path / "r", OPENING + frames.HEADING.pack(*lengths, 0))
    with capped():
        assert "is damaged" in read_recording(path)[0].cut


def aliases(key, entry):
    text = ",".join(["a"] * 10_000)
    return f"{key}\n  {entry(0)} &a {text}\n" + "".join(
        f"  {entry(n)} *a\n" for n in range(1, 3000)
    )


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (f"level: {DEEP.decode()}", "nested too deeply"),
        ("otlp: &a {metrics: *a}", "unknown key"),
        (
            "counters: [&0 [a]" + "".join(f",&{n + 1} [*{n},*{n}]" for n in range(99)) + "]",
            "holds a list",
        ),
        (aliases("counters:", lambda n: "-"), "larger than 64 KiB"),
        (aliases("otlp:\n headers:", lambda n: f"h{n}:"), "larger than 64 KiB"),
    ],
    ids=["nesting", "cycle", "doubling aliases", "aliases in a list", "aliases in headers"],
)
def test_a_settings_file_that_asks_for_too_much_is_refused(tmp_path, text, phrase):
    (path := tmp_path / "s.yaml").write_text(text)
    assert len(text) < 64 << 10
    with capped(), pytest.raises(SettingsError, match=phrase):
        load_settings({}, {}, str(path))


def test_a_huge_settings_file_is_not_read(tmp_path):
    with capped(), pytest.raises(SettingsError, match="larger than 64 KiB"):
        load_settings({}, {}, str(huge(tmp_path / "s.yaml")))


def test_a_huge_or_deep_pod_file_is_refused(tmp_path):
    huge(tmp_path / "pod.json", b'{"version": 1, "later": ' + DEEP)
    with capped(), pytest.raises(SegmentError, match="is damaged"):
        read_pod(tmp_path)


def test_a_huge_checkpoint_or_a_bomb_in_one_is_damage(tmp_path):
    (folder := tmp_path / "checkpoints-00000000").mkdir(0o700)
    huge(folder / "0-a", envelope.seal({}))
    checkpoints, bomb = Checkpoints(tmp_path), zlib_bomb(4096)
    with capped(), pytest.raises(envelope.UnusableError, match="is damaged"):
        checkpoints.read(tmp_path / "0/a.seg", 8 * MIB)
    with capped(192), pytest.raises(envelope.UnusableError, match="is damaged"):
        envelope.decode_part(bomb, bytes)
    checkpoints.close()


@pytest.mark.parametrize(
    "content",
    [b"\x81\xa1a" + b"\x91" * 30_000, b"\x81\xa4body\xc6\xff\xff\xff\xff", b"\xdf\xff\xff\xff\xff"],
    ids=["nesting", "long bytes", "long map"],
)
def test_a_huge_spool_file_is_read_as_far_as_it_is_sound(tmp_path, content):
    sound = Part("p", 1, b"span")
    path = huge(tmp_path / "spans", spool_frames.pack([sound, msgspec.Raw(content)]))
    with capped():
        assert spool_frames.read(path, Part) == [sound]


def test_a_collector_turns_huge_requests_away_and_goes_on(tmp_path):
    endless = b"a" * 8 * MIB

    async def send():
        async with collecting.collector(tmp_path) as running:
            with capped():
                assert await running.ask(b"level " + endless + b"\n") == b""
                assert b"cannot read" in await running.ask(b'level {"level":' + DEEP + b"\n")
                too_long = await running.http(b"GET / HTTP/1.0\r\nA: " + endless + b"\r\n\r\n")
                assert too_long[9:12] in (b"431", b"")  # The answer may be lost to a reset.
                claim = b"GET /healthz HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % HUGE
                assert (await running.http(claim))[9:12] == b"200"
            assert await running.ask(station.STATUS_REQUEST)

    collecting.run(send)


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs/input-limits.md").read_text()
    rows = {row.split(" | ")[0][2:]: row.split(" | ")[1] for row in re.findall(r"\| .*", manual)}
    limits = {
        "A segment": [
            *(c.GT_MAX_SEGMENT_BYTES, c.GT_MAX_OPS, c.GT_MAX_STRING_TABLE_BYTES),
            *(c.GT_MAX_COUNTERS, c.GT_MAX_PARENTS, c.GT_MAX_QUEUES, c.GT_MAX_LANES),
        ],
        "The settings file": [file.MAX_FILE_BYTES, file._MAX_OPEN_BRACKETS],
        "The same, expanded": [
            *(frames._MAX_EXPANSION, frames.MAX_JSON_BYTES, reader._MAX_MARKS, frames.MAX_RECORDS)
        ],
        "A file of the spool": [spool_frames.MAX_FILE_BYTES],
        "A request on the collector's socket": [station._MAX_REQUEST_BYTES],
        "An HTTP request's line and headers": [http_server.MAX_REQUEST_BYTES],
        "A backend's answer": [MAX_REPLY_BYTES],
        "An admission review": [server.MAX_REVIEW_BYTES, server.MAX_REVIEW_MARKS],
        "`pod.json`": [pod_file.MAX_BYTES],
    }
    units = {"": 1, " KiB": 1024, " MiB": MIB}
    for name, values in limits.items():
        found = re.findall(r"(\d[\d,]*)( [KM]iB)?", rows[name])
        stated = [int(number.replace(",", "")) * units[unit] for number, unit in found]
        assert stated[: len(values)] == values, name
