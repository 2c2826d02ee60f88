"""A recording gives back what it was given, and copes with whatever else a file may hold."""

import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from telemetry.errors import RecordingError
from telemetry.events import Exponential, Histogram, Memory, MemoryCall, QueueCall, Sharing, Work
from telemetry.exporters.recording import frames, reader
from telemetry.exporters.recording.encoder import opening
from telemetry.exporters.recording.frames import Start, Step, Words
from telemetry.findings import Finding
from tests.export.batches import GPU, SECOND, START_NS, batch, busy_device, device, launch, timed
from tests.recording.made import read_recording, write_recording

FIXTURE = Path(__file__).parents[1] / "fixtures/recording-v1.gputap"
OPENING = opening(Start("title", "node", 0, "0"))


def first_release_batches():
    """What the fixture holds. Later fields take their defaults here, as they must there."""
    stuck = Finding("stuck", "ERROR", GPU, START_NS, "It is stuck.", "Look.", {"age": 1.5}, ("λ",))
    histogram = Histogram((1000,), (1, 2), 5.5, Exponential(3, 0, {-80: 3}, 5.5))
    first = device(
        kernels={"gemm": timed(1, 1000), "allreduce": Work(5)},
        graphs={"g1": timed(1, 9)},
        memory={"device": Memory(300, 300, 1, 0, {"out_of_memory": 1})},
        kernel_duration=histogram,
    )
    second = replace(
        first,
        kernels=first.kernels | {"gemm": timed(2, 2_001_000)},
        memory={"device": Memory(0, 300, 1, 1, {})},
        busy_ns=None,
        sharing=Sharing(5, kernels=frozenset({"gemm"})),
    )
    when = (GPU, START_NS, START_NS + 5)
    events = [
        launch(weight=7),
        launch(9, "graph", "g1", dispatch_ns=0),
        launch(9, "copy", "host_to_device", size=2**40),
        MemoryCall("alloc", *when, "pinned", 64, ("fine_grained",), "out_of_memory"),
        QueueCall("create", *when, 3),
    ]
    return [
        batch(first, events=events, findings=(stuck,), collectives=frozenset({"allreduce"})),
        batch(name="other", level="off"),
        batch(
            second,
            at_s=2,
            ended=True,
            events=[launch(2_000_000, upper_bound=True)],
            events_before=5,
            lost={"ring_full": 2**64 + 1},
            cleared=(stuck.key,),
        ),
    ]


def test_a_recording_of_the_first_release_still_opens():
    recording, batches = read_recording(FIXTURE)

    assert batches == first_release_batches()
    assert (recording.start.title, recording.start.host) == ("python train.py …", "node")
    assert (recording.end.exit_status, recording.cut) == (-9, "")


def test_every_format_version_has_a_fixture():
    kept = {path.name for path in FIXTURE.parent.glob("recording-v*")}
    assert kept == {f"recording-v{version}.gputap" for version in range(1, frames.VERSION + 1)}


def test_batches_come_back_as_they_went(tmp_path):
    growing = [batch(replace(busy_device(n), sharing=Sharing()), name="q") for n in (1, 3, 3)]
    written = [*first_release_batches(), *growing]
    path = write_recording(tmp_path / "r", written)

    assert read_recording(path)[1] == written


def test_fields_of_a_later_release_are_passed_over(tmp_path):
    path = write_recording(tmp_path / "r", [batch()], exit_status=None)
    known = read_recording(path)[1]
    with reader.open_recording(path) as recording:
        list(recording.batches())
        number = len(recording._replays[0]._words)
    later = frames.encode(Words(0, ["later"])) + frames.encode(Step(0, {number: {number: 5}}))
    path.write_bytes(path.read_bytes() + later)

    assert read_recording(path)[1] == known * 2


def test_names_are_written_once(tmp_path):
    names = [f"{n}{zlib.crc32(b'%d' % n):x}" * 100 for n in range(100)]

    def size_after(seconds):
        batches = (
            batch(device(kernels=dict.fromkeys(names, timed(s * 30, s * 999))), at_s=s)
            for s in range(1, seconds + 1)
        )
        return write_recording(tmp_path / "r", batches).stat().st_size

    assert (size_after(21) - size_after(1)) / 20 < 8 * len(names)


def test_a_large_batch_comes_in_parts_and_ends_once(tmp_path):
    events = [launch()] * (frames.MAX_RECORDS + 1)  # Also as compressible as can be.
    _, parts = read_recording(write_recording(tmp_path / "r", [batch(events=events, ended=True)]))

    assert [(len(part.events), part.ended) for part in parts] == [(32768, False), (1, True)]


def test_it_is_read_up_to_any_cut(tmp_path):
    whole, path, counts = FIXTURE.read_bytes(), tmp_path / "r", set()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        try:
            recording, batches = read_recording(path)
        except RecordingError:
            assert not counts
            continue
        assert batches == first_release_batches()[: len(batches)]
        assert (recording.end, "cut short" in recording.cut) == (None, True)
        counts.add(len(batches))

    assert counts == {0, 1, 2, 3}


@pytest.mark.parametrize("tail", [bytes(100), b"\xff" * 100, None], ids=["zeros", "ones", "a bit"])
def test_it_is_read_up_to_damage(tmp_path, tail):
    path = write_recording(tmp_path / "r", [batch(), batch(at_s=2)], exit_status=None)
    whole = path.read_bytes()
    path.write_bytes(whole + tail if tail else whole[:-1] + bytes([whole[-1] ^ 1]))

    recording, batches = read_recording(path)

    assert (len(batches), "damaged from byte" in recording.cut) == (2 if tail else 1, True)


def raw_frame(text, records=b""):
    first, second = zlib.compress(text), records and zlib.compress(records)
    return frames.HEADING.pack(len(first), len(second), zlib.crc32(first + second)) + first + second


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "is empty"),
        (b'{"version": 1}', "not a gputap recording"),
        (b"gputap recording 2\n", "format 2, but this release reads 1; upgrade"),
        (OPENING + raw_frame(bytes(10**7)), "expands to more"),
        (OPENING + raw_frame(b'{"type":"step","process":0}', bytes(10**6)), "expands to more"),
        (OPENING + raw_frame(b'{"type":"step","process":0}'), "does not understand"),
        (OPENING + frames.encode(Step(0, {0: 1})), "does not understand"),
    ],
    ids=range(7),
)
def test_anything_else_is_refused(tmp_path, content, phrase):
    (tmp_path / "r").write_bytes(content)

    with pytest.raises(RecordingError, match=phrase):
        read_recording(tmp_path / "r")


def test_what_a_reader_holds_is_bounded_but_ended_processes_are_let_go(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_MAX_HELD_BYTES", 200_000)

    def with_processes(*, ended):
        batches = [batch(device(), name=str(n), at_s=SECOND, ended=ended) for n in range(100)]
        return read_recording(write_recording(tmp_path / "r", batches))[1]

    assert len(with_processes(ended=True)) == 100
    with pytest.raises(RecordingError, match="expands to more"):
        with_processes(ended=False)


_KEYS = st.integers(-2, 70)
_PATCHES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
)


@given(st.dictionaries(_KEYS, _PATCHES, max_size=3), st.binary(min_size=64, max_size=64))
def test_no_patch_or_record_gets_past_the_reader_as_a_crash(tmp_path_factory, patch, record):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    write_recording(path, first_release_batches()[:1], exit_status=None)
    record = bytes([record[0] % 9, 0, record[2] % 2, 0]) + record[4:]
    path.write_bytes(path.read_bytes() + frames.encode(Step(0, patch), record))

    try:
        assert len(read_recording(path)[1]) == 2
    except RecordingError as error:
        refusal = str(error)
    else:
        return
    assert "does not understand" in refusal
