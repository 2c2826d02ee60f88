"""What the long runs have found, since a quick one may not find it again."""

import zlib

import msgspec
import pytest
import trio
from msgspec.structs import replace

from telemetry.collector.checkpoint.envelope import UnusableError, decode_part
from telemetry.collector.checkpoint.saved import SavedHistogram
from telemetry.config import load_settings
from telemetry.errors import SettingsError
from telemetry.events import Work
from telemetry.exporters.metrics.series import SeriesBudget
from telemetry.exporters.otlp.backlog import frames
from telemetry.exporters.otlp.backlog.journal import Books, Journal
from telemetry.exporters.otlp.wire import Part
from tests.export.batches import batch
from tests.fuzz.commands import answered_with, refusal_of
from tests.recording.made import write_recording


@pytest.mark.parametrize("escape", [r"\UFFFFFFFF", r"\U00110000"])
def test_an_escape_beyond_unicode_is_an_error_with_its_line(tmp_path, escape):
    (path := tmp_path / "s.yaml").write_text(f'level: full\ndir: "{escape}"\n')
    with pytest.raises(SettingsError, match="line 2: not valid YAML"):
        load_settings({}, {}, str(path))


def test_a_recorded_rank_with_collectives_and_no_gpu_is_reported(tmp_path):
    odd = replace(batch(), collectives=frozenset({"nccl"}), devices=[])
    rank = {"gputap.rank": 0, "gputap.job.id": "job"}
    odd = replace(odd, process=replace(odd.process, resource=rank))
    files = [write_recording(tmp_path / host, [odd], host=host) for host in "ab"]

    assert refusal_of("report", *files, "--output", tmp_path / "page") is None


def test_an_answer_that_is_nested_too_deeply_counts_as_none(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUTAP_DIR", str(tmp_path))

    assert trio.run(answered_with, b'{"x":' + b"[" * 30_000, tmp_path, ["status"]) is None


@pytest.mark.parametrize(
    "histogram",
    [([-1] * 16, 0, None), ([0] * 16, 0, (3, -1, {}, 0)), ([0] * 16, 0, (3, 0, {2**63: 1}, 0))],
)
def test_a_histogram_that_cannot_be_exported_is_a_damaged_checkpoint(histogram):
    with pytest.raises(UnusableError):
        decode_part(zlib.compress(msgspec.msgpack.encode(histogram)), SavedHistogram)


def test_a_restored_series_with_no_score_gives_way():
    budget = SeriesBudget(1, holders={"gone"})

    assert budget.update({"k": Work(1)}) == {"k": Work(1)}


def test_counts_of_spans_that_would_overflow_the_books_are_damage(tmp_path):
    Journal(tmp_path).write_books(Books(0, produced=2**64 - 1))

    assert Journal(tmp_path).read_books() is None
    assert not list(frames.unpack(frames.pack([Part("p", -(2**63), b"")]), Part))
