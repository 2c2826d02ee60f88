"""What is removed from a node, and when."""

import os

import pytest
import trio

from telemetry.cli.pod import nri
from telemetry.inject.nri import libraries, upkeep
from telemetry.inject.nri.messages import Sandbox
from telemetry.inject.nri.turn import as_only_plugin
from telemetry.inject.nri.upkeep import GRACE_S

A_WHILE_S = 30


def leave_a_segment(node, pod):
    (user := node.folder(pod) / "segments/1000").mkdir()
    (user / "a.seg").touch()
    return user / "a.seg"


async def test_an_ended_pods_folder_stays_until_its_segments_are_delivered(node, autojump_clock):
    await node.run_pod("running")
    await node.run_pod("ended")
    segment = leave_a_segment(node, "ended")

    node.plugin.sandbox_ended("sandbox-ended")
    await trio.sleep(A_WHILE_S)
    segment.unlink()
    await trio.sleep(A_WHILE_S)

    assert list((node.directory / "pods").iterdir()) == [node.folder("running")]


async def test_segments_that_nobody_takes_are_dropped_after_the_grace_period(
    node, autojump_clock, caplog
):
    container = await node.run_pod("a")
    segment = leave_a_segment(node, "a")

    node.plugin.container_removed(container.id)
    await trio.sleep(GRACE_S - 1)
    assert segment.exists()
    await trio.sleep(A_WHILE_S)

    assert not node.folder("a").exists()
    assert "dropping the last segments of uid-a_main" in caplog.text


async def test_when_ended_pods_hold_too_much_the_largest_go_first(
    node, autojump_clock, monkeypatch
):
    monkeypatch.setattr(upkeep, "MAX_WAITING_BYTES", 1 << 20)
    for name, kib in {"a": 1000, "b": 100, "c": 100}.items():
        await node.run_pod(name)
        leave_a_segment(node, name).write_bytes(bytes(kib << 10))
        node.plugin.sandbox_ended(f"sandbox-{name}")

    await trio.sleep(A_WHILE_S)

    assert [node.folder(name).exists() for name in "abc"] == [False, True, True]


async def test_links_pipes_and_open_files_neither_hold_a_folder_nor_lead_out_of_it(
    node, autojump_clock, tmp_path
):
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious.seg").touch()
    await node.run_pod("a")
    (user := node.folder("a") / "segments/1000").mkdir()
    (user.parent / "0").symlink_to(outside)
    (user / "link.seg").symlink_to(outside / "precious.seg")
    os.mkfifo(user.parent / "1")
    os.mkfifo(user / "pipe.seg")
    held = os.open(user, os.O_RDONLY)

    node.plugin.sandbox_ended("sandbox-a")
    await trio.sleep(A_WHILE_S)

    os.close(held)
    assert not node.folder("a").exists()
    assert (outside / "precious.seg").exists()


async def test_a_new_plugin_adopts_what_runs_and_removes_what_ended_meanwhile(node, autojump_clock):
    running = await node.run_pod("running")
    await node.run_pod("ended")

    await node.start_plugin([running])
    await trio.sleep(A_WHILE_S)
    assert list((node.directory / "pods").iterdir()) == [node.folder("running")]

    node.plugin.sandbox_ended(running.sandbox_id)
    await trio.sleep(A_WHILE_S)
    assert not node.folder("running").exists()


async def test_nothing_is_removed_while_the_runtime_is_away(node, autojump_clock):
    await node.run_pod("a")

    node.plugin.disconnected()
    await trio.sleep(2 * GRACE_S)

    assert node.folder("a").exists()


@pytest.fixture
def upgrade(monkeypatch, tmp_path):
    def next_library(name):
        (path := tmp_path / f"libgputap_{name}.so").write_text("the next release")
        return path

    return lambda: monkeypatch.setattr(libraries, "library_path", next_library)


async def test_old_libraries_go_with_their_last_container(node, autojump_clock, upgrade):
    old = await node.run_pod("old")
    upgrade()
    await node.start_plugin([old])
    new = await node.run_pod("new")
    await trio.sleep(A_WHILE_S)
    assert len(os.listdir(node.directory / "lib")) == 2

    node.plugin.sandbox_ended(old.sandbox_id)
    await trio.sleep(A_WHILE_S)

    assert list(map(str, (node.directory / "lib").iterdir())) == [new.mounts[0].source]


async def test_a_container_that_the_runtime_is_still_creating_has_time_to_start(
    node, autojump_clock
):
    await trio.sleep(A_WHILE_S)
    await node.run_pod("unlisted")

    node.plugin.disconnected()
    node.plugin.synchronize([])
    await trio.sleep(5)

    assert node.folder("unlisted").exists()


async def test_a_second_plugin_waits_until_the_first_has_ended(directory, autojump_clock, caplog):
    async def start_another():
        with trio.move_on_after(A_WHILE_S):
            async with as_only_plugin(directory, lambda: True):
                return "started"

    async with as_only_plugin(directory, lambda: True):
        assert not await start_another()
    assert await start_another()
    assert caplog.text.count("waiting for another plugin") == 1


async def test_a_plugin_that_can_trace_nothing_makes_way_only_for_another(
    directory, autojump_clock, nursery
):
    turns = []

    async def serve(name, is_working):
        while True:
            async with as_only_plugin(directory, lambda: is_working):
                turns.append(name)
                await trio.sleep_forever()

    nursery.start_soon(serve, "orphan", False)
    await trio.sleep(10 * A_WHILE_S)
    nursery.start_soon(serve, "new", True)
    await trio.sleep(10 * A_WHILE_S)

    assert turns == ["orphan", "new"]


async def test_a_plugin_ends_once_the_runtimes_folder_is_another(tmp_path, autojump_clock, nursery):
    (folder := tmp_path / "nri").mkdir()
    mounted = os.open(folder, os.O_PATH)  # It holds on to the old one, as a mount does.
    serving = trio.CancelScope()
    nursery.start_soon(nri._end_if_removed, f"/proc/self/fd/{mounted}", serving)
    await trio.sleep(A_WHILE_S)
    assert not serving.cancel_called

    folder.rmdir()
    folder.mkdir()
    await trio.sleep(A_WHILE_S)

    assert serving.cancel_called
    os.close(mounted)


async def test_a_folder_that_an_earlier_plugin_gave_a_container_stays(node, autojump_clock):
    equipped = await node.run_pod("a")
    await node.start_plugin([])

    assert not await node.plugin.create(Sandbox("id", "a", "uid-a", "team", {}, ""), equipped)
    await trio.sleep(A_WHILE_S)

    assert node.folder("a").exists()
