"""Recordings whose frames are sound, so that what is in them reaches the commands."""

import zlib

import msgspec
import pytest

from telemetry.exporters.recording import frames
from telemetry.exporters.recording.encoder import Encoder, opening
from telemetry.exporters.recording.frames import End, Start
from tests.fuzz import collecting
from tests.fuzz.commands import refusal_of
from tests.fuzz.effort import fuzz
from tests.fuzz.mutation import mutate_bytes, mutate_tree, odd_number
from tests.fuzz.segments import FIXTURES, planted


async def record(directory, segments):
    encoder, pieces = Encoder(), [opening(Start("train", "node", 0, "0"))]

    def keep(batch, tape):
        pieces.extend(encoder.frames(batch, tape))

    with planted(directory, segments) as files:
        async with collecting.collector(directory, record=keep) as running:
            await running.first_batches(len(files))
            await running.beat()
            files[0].close()
    return b"".join([*pieces, frames.encode(End(running.batches[-1].time_ns, 1))])


@pytest.fixture(scope="module")
def recordings(tmp_path_factory, sound_segments):
    fresh = collecting.run(record, tmp_path_factory.mktemp("d"), sound_segments)
    return [taken_apart(fresh), taken_apart((FIXTURES / "recording-v1.gputap").read_bytes())]


def taken_apart(recording):
    rest, parts = recording.partition(b"\n")[2], []
    while rest:
        first, second, _ = frames.HEADING.unpack_from(rest)
        rest = rest[frames.HEADING.size :]
        records = frames.expand_records(rest[first : first + second])
        parts.append((msgspec.json.decode(zlib.decompress(rest[:first])), records))
        rest = rest[first + second :]
    return parts


def put_together(parts):
    return b"%b1\n%b" % (frames.MAGIC, b"".join(frames.encode(*part) for part in parts))


def mutated(rng, parts):
    parts = parts.copy()
    steps = [index for index, (frame, _) in enumerate(parts) if frame["type"] == "step"]
    index = rng.choice([rng.randrange(len(parts)), *rng.choices(steps, k=3)])
    frame, records = parts[index]
    chance = rng.random()
    if chance < 0.05:
        return mutate_bytes(rng, put_together(parts))
    if chance < 0.1:
        parts.insert(rng.randrange(len(parts)), parts[index])
    elif chance < 0.3 and records:
        at = rng.randrange(0, len(records), 8)
        word = (odd_number(rng) % 2**64).to_bytes(8, "little")
        parts[index] = frame, records[:at] + word + records[at + 8 :]
    else:
        parts[index] = mutate_tree(rng, frame), records
    return put_together(parts)


def test_a_recording_is_reported_compared_and_converted_or_else_refused(tmp_path, recordings):
    sound, odd, output = tmp_path / "sound", tmp_path / "odd", tmp_path / "output"
    refusals = []

    def trial(rng):
        parts = rng.choice(recordings)
        sound.write_bytes(put_together([(parts[0][0] | {"host": "other"}, b""), *parts[1:]]))
        odd.write_bytes(mutated(rng, parts))
        both = rng.sample([sound, odd], 2)
        commands = [
            ("report", *rng.choice([[odd], both]), "--output", output),
            ("diff", *both, *rng.choice([[], ["--json"]])),
            ("dump", "--from", odd, "--output", output),
        ]
        refusals.extend(refusal_of(*command) for command in commands)

    fuzz(trial, quick=60)

    assert all(str(odd) in refusal for refusal in filter(None, refusals))
    assert refusals.count(None) > len(refusals) / 4
