"""What one collector leaves for the next: checkpoints, the spool and the books of spans.

Most changes are made beneath the checksums, which would catch any other.
"""

import shutil
import zlib
from contextlib import suppress

import msgspec
import pytest

from telemetry.collector.checkpoint import envelope
from telemetry.exporters.otlp.backlog import frames
from tests.export.receiver import Reply
from tests.fuzz import collecting
from tests.fuzz.effort import fuzz
from tests.fuzz.mutation import mutate_bytes, mutate_tree
from tests.fuzz.segments import planted, still_running

_SETTINGS = [
    {"spans": "all"},
    {"spans": "summary", "temporality": "delta", "histograms": "exponential"},
]
_OUTAGE = {"traces": Reply(503, headers={"retry-after": 600})}


async def one_life(directory, options, replies=None):
    spool = str(directory / "spool")
    async with collecting.collector(directory, replies=replies, spool_dir=spool, **options) as life:
        await life.first_batches(2)
        await life.http(b"GET /metrics HTTP/1.0\r\n\r\n")
        await life.beat()
    return life


@pytest.fixture(scope="module")
def remains(tmp_path_factory, sound_segments):
    """Directories as a collector left them in an outage, each with its settings."""
    found = []
    for options in _SETTINGS:
        directory = tmp_path_factory.mktemp("remains")
        with planted(directory, sound_segments):
            collecting.run(one_life, directory, options, _OUTAGE)
        found.append((directory, options))
    return found


def mutate_packed(rng, packed):
    """A state may hold another, packed in its turn."""
    with suppress(msgspec.DecodeError, UnicodeError):
        tree = msgspec.msgpack.decode(packed)
        if isinstance(tree, bytes):
            return msgspec.msgpack.encode(mutate_packed(rng, tree))
        if rng.random() < 0.9:
            return msgspec.msgpack.encode(mutate_tree(rng, tree))
    return mutate_bytes(rng, packed)


def mutate_checkpoint(rng, contents):
    parts = envelope.unseal(contents)
    name = rng.choice(["process", *parts])
    parts[name] = zlib.compress(mutate_packed(rng, zlib.decompress(parts[name])))
    return envelope.seal(parts)


def mutate_frames(rng, contents):
    found = [msgspec.msgpack.encode(each) for each in frames.unpack(contents, object)]
    index = rng.randrange(len(found))
    found[index] = mutate_packed(rng, found[index])
    return frames.pack(map(msgspec.Raw, found))


@pytest.mark.parametrize(
    ("pattern", "mutate"),
    [
        ("checkpoints-*/*-*", mutate_checkpoint),
        ("checkpoints-*/spans.*", mutate_frames),
        ("spool/*/*", mutate_frames),
    ],
    ids=["checkpoints", "books", "spool"],
)
def test_the_next_collector_carries_on_whatever_it_finds(tmp_path, remains, pattern, mutate):
    directory = tmp_path / "d"

    def trial(rng):
        source, options = rng.choice(remains)
        shutil.rmtree(directory, ignore_errors=True)
        shutil.copytree(source, directory)
        paths = sorted(directory.glob(pattern))
        assert paths
        for path in paths:
            change = mutate if rng.random() < 0.9 else mutate_bytes
            path.write_bytes(change(rng, path.read_bytes()))
        with still_running(directory):
            life = collecting.run(one_life, directory, options)
        assert life.receiver.accepted("metrics")

    fuzz(trial, quick=4)
