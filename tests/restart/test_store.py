"""Checkpoints that cannot be used, trusted or written."""

import os
import random
import shutil
import struct

import pytest

from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.events import Work
from tests.restart.collectors import checkpoint_files
from tests.support import needs

NOBODY = 65534
NARROW = ("device", "op_count", "device_count")


def flip_a_bit(path, _):
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)


def set_version(path, _):
    contents = path.read_bytes()
    path.write_bytes(contents[:4] + struct.pack("<I", 2) + contents[8:])


def drain_as_the_first_release_did(_, segment):
    segment.header.control.drains += 1


def put_a_link_for_the_file(path, _):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


def put_a_link_for_the_folder(path, _):
    path.parent.symlink_to(path.parent.rename(path.parent.with_name("elsewhere")))


def give_the_folder_away(path, _):
    needs.root()
    os.chown(path.parent, NOBODY, NOBODY)


@pytest.fixture
def exported(make_segment, start, tmp_path):
    """A segment with a launch before its checkpoint and one after, and that checkpoint."""
    segment = make_segment()
    segment.launch(segment.add_op(b"k"), 0, 100, weight=50)
    start(segment).export()
    segment.launch(0, 200, 230)
    (path,) = checkpoint_files(tmp_path)
    return segment, path


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path, _: path.unlink(), "is missing"),
        (lambda path, _: os.truncate(path, 0), "is damaged"),
        (lambda path, _: os.truncate(path, path.stat().st_size - 1), "is damaged"),
        (flip_a_bit, "is damaged"),
        (set_version, "has format 2, but this release reads 1"),
        (drain_as_the_first_release_did, "another collector came between"),
        (put_a_link_for_the_file, "cannot be read"),
        (put_a_link_for_the_folder, "is missing"),
        (lambda path, _: path.parent.chmod(0o777), "is missing"),
        (give_the_folder_away, "is missing"),
    ],
)
def test_a_bad_one_draws_one_warning_and_times_begin_anew(
    exported, start, caplog, spoil, complaint
):
    segment, path = exported
    spoil(path, segment)

    start(segment)  # This one is killed at once, and the next has nothing to warn of.
    batch = start(segment).export()

    (warning,) = caplog.messages
    assert str(segment.path) in warning
    assert complaint in warning
    assert batch.devices[0].kernels == {"k": Work(launches=51, timed=1, time_ns=30)}
    assert batch.process.started_ns < batch.anew_ns <= batch.time_ns
    segment.die()
    last = start(segment).batch()
    assert (last.devices, last.lost, last.anew_ns) == (batch.devices, {}, batch.anew_ns)


def test_another_processs_checkpoint_is_not_used(exported, make_segment, start, caplog):
    segment, path = exported
    start(make_segment()).export()
    (others,) = set(checkpoint_files(path.parents[1])) - {path}
    shutil.copy(others, path)

    assert start(segment).batch().anew_ns
    assert ["is another process's" in message for message in caplog.messages] == [True]


def test_many_missing_ones_draw_one_warning(make_segment, follow, tmp_path, start, caplog):
    segments = [make_segment() for _ in range(3)]
    for segment in segments:
        segment.launch(segment.add_op(b"k"), 0, 100)
        follow(segment).batch()
    store = Checkpoints(tmp_path)

    assert all(start(segment, checkpoints=store).batch().anew_ns for segment in segments)
    assert len(caplog.messages) == 1


def test_only_the_collectors_user_can_read_them(exported):
    _, path = exported
    assert (path.parent.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)


def test_swapping_the_folder_for_a_link_redirects_nothing(make_segment, start, tmp_path):
    life = start(make_segment())
    (path,) = checkpoint_files(tmp_path)
    moved, bait = path.parent.rename(tmp_path / "moved"), tmp_path / "bait"
    bait.mkdir(0o700)
    path.parent.symlink_to(bait)
    before = (moved / path.name).read_bytes()

    life.export()

    assert not list(bait.iterdir())
    assert (moved / path.name).read_bytes() != before


def test_a_folder_that_was_tidied_away_is_made_again(exported, start, caplog):
    segment, path = exported
    life = start(segment)
    shutil.rmtree(path.parent)
    life.export()

    assert start(segment).batch().devices[0].kernels["k"].time_ns == 5030
    assert not caplog.messages


@pytest.mark.parametrize("state", [random.Random(0).randbytes(100_000), 2**64], ids=["big", "huge"])
def test_one_that_cannot_be_written_takes_the_old_one_with_it(exported, start, caplog, state):
    segment, path = exported
    life = start(segment)
    life.checkpoints.keep(life.id, "mine.1", state)

    life.export()
    life.export()

    assert not path.exists()
    assert ["cannot write a checkpoint" in message for message in caplog.messages] == [True]


def test_orphans_and_drafts_go_and_other_files_stay(exported, tmp_path):
    segment, path = exported
    for name in ("draft", "spans.ledger"):
        path.with_name(name).touch()
    Checkpoints(tmp_path).close()
    assert {each.name for each in path.parent.iterdir()} == {path.name, "spans.ledger"}

    segment.path.unlink()
    Checkpoints(tmp_path).close()
    assert [each.name for each in path.parent.iterdir()] == ["spans.ledger"]


@pytest.mark.parametrize("seed", range(40))
def test_a_segment_that_lies_between_collectors_turns_no_time_back(make_segment, start, seed):
    chance, segment = random.Random(seed), make_segment()
    ops = [segment.add_op(b"k%d" % n) for n in range(3)]
    before = None
    for step in range(6):
        for n in range(10):
            segment.launch(chance.choice(ops), 100 * step, 100 * step + n, weight=n + 1)
        op = segment.ops[chance.choice(ops)]
        holder, field = chance.choice(
            [
                *((op, name) for name in ("launches", "promised", "dropped", "device")),
                *((segment.header, name) for name in ("started_ns", "heartbeat_ns", "off_ns")),
                *((segment.header, name) for name in ("op_count", "device_count")),
            ]
        )
        truth = getattr(holder, field)
        setattr(holder, field, chance.choice([0, 1, 2**32 - 1 if field in NARROW else 2**64 - 1]))
        batch = start(segment).export()
        setattr(holder, field, truth)
        if before and before.anew_ns == batch.anew_ns:
            earlier = {name: work for gpu in before.devices for name, work in gpu.kernels.items()}
            for name, work in (pair for gpu in batch.devices for pair in gpu.kernels.items()):
                assert (work.time_ns or 0) >= (earlier.get(name, Work()).time_ns or 0)
        before = batch
