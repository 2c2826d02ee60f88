"""`--record`, through the real commands."""

import os
import resource
import socket
import sys
from collections import Counter

import pytest

from telemetry.errors import SettingsError
from telemetry.events import Launch
from telemetry.exporters.recording import recorder
from telemetry.exporters.recording.claim import claim
from telemetry.exporters.recording.title import title_without_secrets
from telemetry.native_hook.tape import Tape
from tests.export import decode
from tests.export.batches import batch, launch
from tests.export.gateway import running_gateway
from tests.recording.made import Taper, read_recording, write_recording
from tests.support.commands import synth, synthetic_program
from tests.support.tracing import wait_for


def launches_in(batches):
    return Counter(e.name for each in batches for e in each.events if isinstance(e, Launch))


def test_it_holds_every_timed_event_the_totals_and_the_exit_status(gputap, tmp_path):
    program = synthetic_program("launch(3000, b'a'); launch(5, b'b'); gpu.allocate(1, 64); exit(7)")

    result = gputap.run(program, "--level", "full", "--record", tmp_path / "%h-%p-%%")

    (path,) = tmp_path.glob(f"{socket.gethostname()}-[0-9]*-%")
    recording, batches = read_recording(path)
    assert launches_in(batches) == {"a": 3000, "b": 5}
    assert batches[-1].devices[0].memory["device"].live_bytes == 64
    assert (batches[-1].ended, batches[-1].devices[0].kernels["a"].launches) == (True, 3000)
    assert (result.returncode, recording.end.exit_status, recording.cut) == (7, 7, "")
    assert recording.start.title == f"{os.path.basename(sys.executable)} …"
    assert f"recorded 3,007 events to {path}" in result.stderr


def test_it_changes_nothing_that_is_exported(gputap, tmp_path_factory):
    with running_gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": gateway.url("plain", "http")}
        flags = ("--record", gputap.directory / "r")
        gputap.run(synth(500), "--spans", "all", *flags, env=env)
        everything = decode.spans(gateway.received("traces"))
        assert launches_in(read_recording(flags[1])[1]).total() == 500
        gputap.run(synth(500), *flags, env=env)
        summary = decode.spans(gateway.received("traces"))

    assert len([span for span in everything if span.parent_span_id]) == 502
    assert 0 < len(summary) < 50
    assert gputap.summary()["export"]["spans"]["produced"] == len(summary)
    assert launches_in(read_recording(flags[1])[1]).total() == 500


def test_a_second_writer_is_refused_and_a_killed_one_leaves_what_it_had(gputap, tmp_path):
    path = tmp_path / "r"
    program = synthetic_program("launch(9); print(); input()")
    first = gputap.start_run(program, "--level", "full", "--record", path)
    first.stdout.readline()
    wait_for(lambda: launches_in(read_recording(path)[1]) == {"k": 9})

    second = gputap("run", "--record", path, "--", "echo", "ran")
    first.kill()

    assert (second.returncode, second.stdout, "%h" in second.stderr) == (2, "", True)
    recording, batches = read_recording(path)
    assert (launches_in(batches), "cut short" in recording.cut) == ({"k": 9}, True)


def test_a_disk_that_fills_does_not_harm_the_command(gputap, tmp_path):
    full = gputap.run(synth(10), "--record", "/dev/full")

    assert (full.returncode, gputap.summary()["kernels"]) == (0, 10)
    assert "stopped recording to /dev/full (No space left" in full.stderr


def test_a_write_that_fails_midway_leaves_what_came_before(gputap, tmp_path):
    program = synthetic_program("launch(9); print(); input(); launch(5000); exit(3)")
    run = gputap.start("run", "--level", "full", "--record", tmp_path / "r", "--", *program)
    run.stdout.readline()
    wait_for(lambda: launches_in(read_recording(tmp_path / "r")[1]))
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, [(tmp_path / "r").stat().st_size + 50] * 2)

    result = gputap.finish(run, "\n")

    assert (result.returncode, result.stderr.count("stopped recording")) == (3, 1)
    assert "5,009" in result.stderr
    assert "cut short" in read_recording(tmp_path / "r")[0].cut


def test_the_last_of_the_disk_is_left_to_the_command(tmp_path, monkeypatch, caplog):
    writer = recorder.Recorder(str(tmp_path / "r"), "", "")
    nearly_full = os.statvfs_result((4096, 4096, 10**9, 1000, 1000, 0, 0, 0, 0, 255))
    monkeypatch.setattr(os, "fstatvfs", lambda _: nearly_full)

    writer.add(batch(), Tape(b"", {}, [], 0))
    writer.finish(0)

    assert (writer.is_whole, "nearly full" in caplog.text) == (False, True)


def test_a_stalled_disk_holds_nothing_up_and_what_it_cost_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MAX_WAITING_BYTES", 1 << 20)
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as stalled:
        writer, taper = recorder.Recorder(str(pipe), "", ""), Taper()
        noise = [launch(size=int.from_bytes(os.urandom(8))) for _ in range(12_000)]
        for second in (1, 2, 3):
            writer.add(batch(at_s=second, ended=second == 3), taper.tape(noise))
        monkeypatch.setattr(recorder, "_STALLED_S", 0.05)
        writer.finish(0)
        os.set_blocking(stalled.fileno(), True)
        (tmp_path / "r").write_bytes(stalled.read())

    recording, batches = read_recording(tmp_path / "r")
    assert (launches_in(batches).total(), batches[-1].lost) == (12_000, {"not_recorded": 24_000})
    assert (writer.is_whole, bool(recording.cut)) == (False, True)


def test_only_a_recording_that_nobody_is_writing_is_replaced(tmp_path):
    (script := tmp_path / "train.py").write_text("print()")
    elsewhere = write_recording(tmp_path / "r", [], host="another node")

    for name, phrase in [
        (script, "not a recording"),
        (elsewhere, "another gputap"),
        (tmp_path, "Is a directory"),
        (tmp_path / "none/r", "No such file"),
    ]:
        with pytest.raises(SettingsError, match=phrase):
            claim(str(name))
    os.utime(elsewhere, (0, 0))
    os.close(claim(str(elsewhere)))

    assert (script.read_text(), elsewhere.read_bytes()) == ("print()", b"")


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("/usr/bin/python3 train.py --token hunter2 -phunter2", "python3 train.py …"),
        ("env KEY=hunter2 torchrun --nproc=8 ./train.py hunter2.py", "env … train.py …"),
        ("python -m vllm.serve -m hunter2", "python -m vllm.serve …"),
        ("a.out", "a.out"),
    ],
)
def test_its_title_has_no_word_that_could_be_a_secret(tmp_path, monkeypatch, command, title):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").touch()

    assert title_without_secrets(command.split()) == title
