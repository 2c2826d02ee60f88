"""`gputap dump`, and the traces that findings leave."""

import sys
import time

import msgspec
import pytest
import trio
from msgspec.structs import replace

from telemetry.collector import recent_tapes
from telemetry.collector.recent_tapes import RecentTapes
from telemetry.config import Settings
from telemetry.events import Memory
from telemetry.exporters.flight_recorder import FlightRecorder
from telemetry.exporters.perfetto.dump_folder import DumpFolder
from telemetry.exporters.perfetto.trace import Trace
from telemetry.findings import Finding
from telemetry.native_hook.tape import Tape
from tests.export.batches import GPU, SECOND, START_NS, batch, device, launch
from tests.recording.made import Taper, read_recording, write_recording
from tests.recording.perfetto_trace import PerfettoTrace
from tests.support import needs
from tests.support.commands import synthetic_program
from tests.support.tracing import wait_for

STUCK = Finding("stuck", "ERROR", GPU, START_NS + SECOND, "It is stuck.", "Look.")


def dump(gputap, *arguments):
    result = gputap("dump", "--output", gputap.directory / "trace", *arguments)
    return result.returncode == 0 and (PerfettoTrace(gputap.directory / "trace"), result.stderr)


def launches_shown(gputap, count, *arguments):
    dumped = dump(gputap, *arguments)
    return dumped and len(dumped[0].on("Queue 1")) == count and dumped


def test_it_has_running_and_ended_processes_and_only_the_users_own(gputap):
    began_ns, full = time.time_ns(), {"GPUTAP_LEVEL": "full"}
    gputap.collector()
    program = synthetic_program("gpu.allocate(1, 4096); launch(20, b'<b>'); input()")
    running, ended = gputap.spawn(program, env=full), gputap.spawn(program, env=full)
    gputap.finish(ended, "\n")

    trace, said = wait_for(lambda: launches_shown(gputap, 40))

    for each in trace.on("Queue 1"):
        assert (each.name, each.end_ns - each.begin_ns) == ("<b>", 1000)
        assert began_ns < each.begin_ns < time.time_ns()
        assert each.path[1] == "Synthetic GPU (GPU-synthetic-0)"
    assert {int(path[0].split()[-1]) for path in trace.counters} == {running.pid, ended.pid}
    assert [values[-1] for values in trace.counters.values()] == [4096, 4096]
    assert "sample" not in said
    assert launches_shown(gputap, 20, ended.pid)

    needs.root()
    gputap.directory.chmod(0o755)
    as_nobody = """
import os, socket
os.chdir(os.environ["GPUTAP_DIR"]); os.setuid(65534)
connection = socket.socket(socket.AF_UNIX); connection.connect("collector.sock")
connection.sendall(b"dump\\n"); print(connection.makefile("rb").read().hex())
"""
    answer = gputap.finish(gputap.spawn([sys.executable, "-c", as_nobody])).stdout
    assert msgspec.msgpack.decode(bytes.fromhex(answer)) == []


def test_it_reaches_the_collector_of_a_run_and_says_that_light_is_a_sample(gputap):
    assert "no collector answers" in gputap("dump").stderr
    run = gputap.start_run(synthetic_program("launch(50_000); print(); input()"))
    run.stdout.readline()

    trace, said = wait_for(lambda: (got := dump(gputap)) and "only a sample" in got[1] and got)

    assert any("only a sample" in each.name for each in trace.on("Tracing"))
    assert "gputap level full" in said


def test_a_finding_leaves_a_trace_and_a_recording_becomes_the_same_one(gputap, tmp_path):
    env, path = {"GPUTAP_DUMP_DIR": str(tmp_path / "dumps")}, tmp_path / "r"
    result = gputap("demo", "--scenario", "out_of_memory", "--record", path, env=env)

    (left,) = (tmp_path / "dumps").iterdir()
    assert (str(left) in result.stderr, left.stat().st_mode & 0o077) == (True, 0)
    converted, _ = dump(gputap, "--from", path)
    found = next(each.findings[0] for each in read_recording(path)[1] if each.findings)
    assert PerfettoTrace(left).on("Findings")[0].details["finding"] == found.sentence
    assert PerfettoTrace(left).on("Queue 1") == converted.on("Queue 1") != []
    assert gputap("dump", "--from", path, "--output", path).returncode == 2


def trace_of(tmp_path, batches, tape, last_s=10):
    flight = FlightRecorder(lambda _: tape)
    for each in batches:
        flight.add(each)
    with (tmp_path / "trace").open("wb") as file:
        trace = Trace(file)
        for history in flight.histories(lambda _: True):
            trace.add_history(history, last_s)
    return PerfettoTrace(tmp_path / "trace")


def at(second, **fields):
    begin_ns = START_NS + second * SECOND
    return launch(begin_ns=begin_ns, end_ns=begin_ns + 1000, dispatch_ns=0, **fields)


def test_it_shows_the_last_seconds_but_of_a_stuck_process_its_last_work(tmp_path):
    tape = Taper().tape([at(1, name="early"), at(30, name="late")])
    stuck = device(oldest_age_ns=70 * SECOND, oldest_suspects=("spin",))

    def names(*batches):
        return [each.name for each in trace_of(tmp_path, batches, tape).on("Queue 3")]

    assert names(batch(device(), at_s=35)) == ["late"]
    assert names(batch(device(), at_s=100)) == []
    assert names(batch(stuck, at_s=100)) == ["late"]
    (unfinished,) = PerfettoTrace(tmp_path / "trace").on("Unfinished")
    assert unfinished[2:] == (START_NS + 30 * SECOND, START_NS + 100 * SECOND, {"may be": "spin"})


def test_what_was_not_traced_or_not_kept_does_not_look_idle(tmp_path):
    def holding(size):
        return device(memory={"device": Memory(size, 9, 1, 0, {})})

    batches = [
        batch(holding(5), level="off"),
        batch(holding(9), at_s=3, level="full", findings=(STUCK,)),
        batch(holding(2), at_s=6, level="full", lost={"ring_full": 4}),
    ]

    trace = trace_of(tmp_path, batches, replace(Taper().tape([at(5)]), missed=1))

    assert [(each.name, (each.end_ns - START_NS) // SECOND) for each in trace.on("Tracing")] == [
        ("these events are no longer kept", 5),
        ("not traced: level off", 3),
        ("level full", 6),
        ("4 events were lost", 6),
    ]
    assert [each[1:4] for each in trace.on("Findings")] == [
        ("Stuck", STUCK.since_ns, START_NS + 6 * SECOND)
    ]
    assert list(trace.counters.values()) == [[5, 9, 2, 2]]


def test_launches_that_overlap_and_processes_of_one_pid_stay_apart(gputap, tmp_path):
    events = [launch(1000 + n) for n in range(70)]
    batches = [batch(device(), name=name, events=events) for name in "ab"]

    trace, _ = dump(gputap, "--from", write_recording(tmp_path / "r", batches))

    durations = [
        s.details.get("duration, ns") or s.end_ns - s.begin_ns for s in trace.on("Queue 3")
    ]
    assert sorted(durations) == sorted([*range(1000, 1070)] * 2)


def test_processes_share_the_memory_and_each_keeps_its_latest(make_segment, follow, monkeypatch):
    monkeypatch.setattr(recent_tapes, "_ALL_RECORDS", 256)
    recent, segment = RecentTapes(), make_segment(lane_records=512)
    op, unnamed = segment.add_op(b"k"), segment.add_op(b"new")
    reader = follow(segment).file.reader

    def name(records):
        return Tape(records, {op: ("kernel", "k", GPU)}, [], 0)

    def kept():
        tape = recent.tape_of("a")
        return tape.missed, [each.end_ns - each.begin_ns for each in tape.events()]

    def launch_more(durations, op=op):
        for ns in durations:
            segment.launch(op, 0, ns)
        reader.drain()

    recent.add("a", reader, name)
    launch_more(range(200))
    assert kept() == (0, [*range(200)])
    launch_more(range(200, 300))
    assert kept() == (1, [*range(44, 300)])
    recent.add("b", follow(make_segment()).file.reader, name)
    assert kept() == (1, [*range(172, 300)])
    recent.retire("b")
    launch_more([1], unnamed)
    launch_more([2])
    recent.retire("a")
    assert kept() == (1, [*range(172, 300)])

    monkeypatch.setattr(recent_tapes, "_ENDED_BYTES", 5000)
    recent.add("c", follow(make_segment()).file.reader, name)
    recent.retire("c")
    assert (recent.tape_of("a"), bool(recent.tape_of("c"))) == (None, True)


def test_a_process_takes_only_the_room_that_its_last_seconds_need(make_segment, follow):
    segment = make_segment(lane_records=2048)
    segment.header.started_ns = segment.started_ns = segment.started_ns - 20 * SECOND
    op, reader = segment.add_op(b"k"), follow(segment).file.reader
    reader.keep_recent(4096)

    def kept_after(count, second):
        for _ in range(count):
            segment.launch(op, second * SECOND, second * SECOND)
        while not reader.drain():
            pass
        tape = Tape(reader.recent(4096)[0], {op: ("kernel", "k", GPU)}, [], -segment.started_ns)
        return [each.end_ns // SECOND for each in tape.events()]

    assert kept_after(1000, 1) == [1] * 1000
    assert kept_after(500, 20) == [1] * 524 + [20] * 500
    assert kept_after(1500, 21) == [20] * 476 + [21] * 1500


async def test_the_folder_is_bounded_and_a_flapping_finding_leaves_one_trace(tmp_path):
    old = [f"gputap-20200101T0000{n:02}Z-stuck-1-00000000.pftrace" for n in range(40)]
    for name in [*old, "mine.pftrace"]:
        (tmp_path / name).touch()
    flight = FlightRecorder(lambda _: Taper().tape([at(1)]))
    folder = DumpFolder(Settings(dump_dir=str(tmp_path), shutdown_timeout_s=60), flight)
    other, advice = (
        replace(STUCK, kind="stopped"),
        replace(STUCK, kind="idle_holder", severity="INFO"),
    )

    for findings in [(advice,), (STUCK,), (), (STUCK,), (other,)]:
        flight.add(each := batch(name="0123abcd", findings=findings))
        folder.add(each)
    assert len(folder._waiting) == 2
    folder.close()
    await folder.run()

    names = {path.name for path in await trio.Path(tmp_path).iterdir()}
    assert names > {*old[10:], "mine.pftrace"}
    assert sorted(name.split("-")[2] for name in names - {*old[10:], "mine.pftrace"}) == [
        "stopped",
        "stuck",
    ]


@pytest.mark.parametrize("command", [["run", "echo", "ran"], ["collect"]])
def test_a_folder_that_cannot_be_made_is_refused_at_the_start(gputap, command):
    result = gputap(*command, env={"GPUTAP_DUMP_DIR": "/proc/none/dumps"})

    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout, "set dump_dir" in line) == (2, "", True)
