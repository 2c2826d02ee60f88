import errno
import os
import shutil
import threading
from pathlib import Path

import pytest
import trio

from telemetry.errors import SettingsError
from telemetry.exporters.otlp import endpoint
from telemetry.exporters.otlp.backlog import backlog, frames, spool
from telemetry.exporters.otlp.backlog.spool_folder import SpoolFolder
from tests.delivery.rig import Backend, Life, living, spool_files
from tests.export.batches import until

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def _no_lingering(monkeypatch):
    monkeypatch.setattr(backlog, "LINGER_S", 0.01)


async def spooled(directory, launches=600, **options):
    async with living(directory, Backend(up=False), **options) as life:
        life.launch("p", launches)
    return life


async def delivered(directory, **options):
    async with living(directory, backend := Backend(), **options) as life:
        pass
    return backend, life


async def test_a_backend_that_keeps_up_costs_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "LINGER_S", 60)
    monkeypatch.setattr(SpoolFolder, "write", None)
    async with living(tmp_path, Backend()) as life:
        life.launch("p", 5000)
    assert (life.delivery.spans_sent, len(life.exported)) == (5020, 20)


async def test_what_is_unsent_at_the_stop_is_sent_by_the_next_collector(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "LINGER_S", 60)
    first = await spooled(tmp_path, 5000)
    assert (first.delivery.spans_lost, first.delivery.spans.waiting) == (0, 5020)
    assert first.delivery.spool_bytes >= sum(file.stat().st_size for file in spool_files(tmp_path))
    backend, second = await delivered(tmp_path)
    assert (backend.numbers("p"), spool_files(tmp_path)) == ([*range(5000)], [])
    assert second.delivery.spans.since_ns == first.delivery.spans.since_ns
    assert (second.delivery.spans.produced, second.delivery.spool_bytes) == (5020, 0)


async def test_a_spool_outlasts_a_reboot_which_takes_the_ledger(tmp_path):
    await spooled(tmp_path)
    shutil.rmtree(tmp_path / "state")
    backend, life = await delivered(tmp_path)
    assert backend.numbers("p") == [*range(600)]
    assert (life.delivery.spans.produced, life.delivery.spans.sent) == (603, 603)


async def test_a_full_spool_drops_a_floods_oldest_and_spares_a_quiet_process(tmp_path):
    async with living(tmp_path, backend := Backend(up=False), GPUTAP_SPOOL_MIB="1") as life:
        for name, count in [("stuck", 1), ("quiet", 10), *[("flood", 1000)] * 12]:
            life.launch(name, count)
            await until(lambda: not life.delivery.queue_bytes)
            assert life.delivery.spool_bytes <= 2**20
        backend.up = True
    kept = backend.numbers("flood")
    assert (backend.numbers("quiet"), kept) == ([*range(10)], [*range(kept[0], 12_000)])
    assert life.lost == {"flood": {"span_queue_full": kept[0] // 1000 * 1004}}


@pytest.mark.parametrize("from_spool", [False, True])
async def test_a_request_that_may_have_arrived_is_never_dropped_as_lost(
    tmp_path, monkeypatch, from_spool
):
    if from_spool:
        await spooled(tmp_path, lasting=False)
    backend = Backend(silent=True)
    async with living(tmp_path, backend, GPUTAP_SHUTDOWN_TIMEOUT_S="0.6") as life:
        life.launch("p", 0 if from_spool else 600)
        await until(lambda: backend.requests)
    monkeypatch.setattr(spool, "MAX_FILES", 1)
    backend.up = backend.silent = False
    async with living(tmp_path, backend) as life:
        life.launched["p"] = 1000
        life.launch("p", 8000)
        await until(lambda: "span_queue_full" in life.delivery.spans.lost)
        backend.up = True
    assert (life.delivery.spans.sent, spool_files(tmp_path)) == (len(backend.ids()), [])


async def test_a_spell_of_refusals_does_not_burn_through_the_spool(tmp_path, monkeypatch):
    await spooled(tmp_path, 20_000)
    monkeypatch.setattr(endpoint, "FIRST_BACKOFF_S", 600)
    backend = Backend()
    backend.rejects = 10**6
    async with living(tmp_path, backend) as life:
        await until(lambda: backend.requests)
        await trio.sleep(0.3)
        assert len(backend.requests) <= 2  # The second was read before the first was answered.
        backend.rejects = 0
        life.launch("fresh", 1)
    assert life.delivery.spans.waiting == 0
    assert life.delivery.spans_sent > 16_000


async def test_memory_is_bounded_in_bytes_even_by_traces_of_one_event(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_MEMORY_BYTES", 100_000)
    async with living(tmp_path, Backend(up=False), spool=False) as life:
        for _ in range(200):
            life.launch("p", 1)
        assert 90_000 < life.delivery.queue_bytes <= 100_000
        assert life.delivery.spans_lost > 200


@pytest.mark.parametrize("damage", ["cut", "flipped"])
async def test_a_damaged_file_is_read_up_to_the_damage(tmp_path, caplog, damage):
    await spooled(tmp_path, lasting=False)
    (file,) = spool_files(tmp_path)
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data[: len(data) // 2] if damage == "cut" else data)
    backend, life = await delivered(tmp_path)
    assert backend.numbers("p") == [*range(256)]
    assert life.delivery.spans.lost == {"span_unreadable": 603 - 257}
    assert (len(caplog.messages), spool_files(tmp_path)) == (1, [])


async def test_files_that_are_not_ours_are_left_alone(tmp_path):
    await spooled(tmp_path)
    stranger = spool_files(tmp_path)[0].with_name("notes.spans")
    stranger.write_text("mine")
    await delivered(tmp_path)
    assert spool_files(tmp_path) == [stranger]


async def test_a_full_disk_draws_one_warning_and_is_tried_again(tmp_path, monkeypatch, caplog):
    write, failures = frames.write, []

    def fill_up(path, data, folder=None):
        write(path, data, folder)
        if folder and len(failures) < 3:
            failures.append(path)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(frames, "write", fill_up)
    monkeypatch.setattr(spool, "REST_S", 0.01)
    async with living(tmp_path, backend := Backend(up=False)) as life:
        life.launch("p", 3000)
        await until(lambda: life.delivery.spool_bytes)
        backend.up = True
    assert (backend.numbers("p"), life.delivery.spans_sent) == ([*range(3000)], 3012)
    (warning,) = caplog.messages
    assert "No space left" in warning
    assert spool_files(tmp_path) == []


async def test_a_disk_that_hangs_holds_up_neither_sending_nor_the_exit(tmp_path, monkeypatch):
    hung, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(SpoolFolder, "write", lambda *_: (hung.set(), freed.wait()))
    options = {"GPUTAP_SHUTDOWN_TIMEOUT_S": "0.2"}
    with trio.fail_after(20):
        async with living(tmp_path, backend := Backend(up=False), **options) as life:
            life.launch("p", 2048)
            await until(hung.is_set)
            backend.up = True
            life.launch("later", 3)
            await until(lambda: backend.numbers("later"))
    freed.set()
    assert (life.delivery.spans.waiting, life.lost) == (0, {"p": {"span_unsent": 257}})


async def test_it_is_private_and_holds_no_secret(tmp_path):
    (tmp_path / "spool").mkdir()
    (tmp_path / "spool").chmod(0o777)
    await spooled(tmp_path, OTEL_EXPORTER_OTLP_HEADERS="authorization=hunter2")
    files = [*spool_files(tmp_path), tmp_path / "state/spans.ledger"]
    assert [path.stat().st_mode & 0o777 for path in (files[0].parent, *files)] == [
        0o700,
        0o600,
        0o600,
    ]
    assert not any(b"hunter2" in file.read_bytes() for file in files)


async def test_a_second_collector_is_refused_but_a_run_goes_on_without(tmp_path, caplog):
    async with living(tmp_path, Backend()):
        with pytest.raises(SettingsError, match="another collector uses the spool"):
            Life(tmp_path)
        run = await spooled(tmp_path, lasting=False)
    assert (run.delivery.spans_lost, len(caplog.messages)) == (603, 1)


def test_a_spool_that_cannot_be_made_stops_the_start_with_one_line(gputap, tmp_path):
    variables = {
        "GPUTAP_SPOOL_DIR": str(tmp_path / "no/such"),
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9",
    }
    done = gputap("collect", env=variables)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "set spool_dir to a writable directory" in line) == (2, True)


@pytest.mark.parametrize("version", range(1, frames.VERSION + 1))
async def test_what_each_earlier_release_stored_is_delivered(tmp_path, version):
    stored = FIXTURES / f"spans-v{version}"
    shutil.copytree(stored / "state", tmp_path / "state")
    shutil.copytree(stored / "spool", tmp_path / f"spool/spans-{os.geteuid()}")
    async with living(tmp_path, backend := Backend()) as life:
        life.launched["p"] = 9
        life.launch("p", 0, ended=True)
    assert backend.numbers("p") == [2, 3, 4, 5, 6]
    assert life.lost == {"p": {"span_rejected": 3, "span_unsent": 2}}
    assert (life.delivery.spans.produced, life.delivery.spans.sent) == (12, 7)
