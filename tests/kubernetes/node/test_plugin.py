"""The plugin's decisions, with real mounts and a pretend API server."""

import ctypes
import json
import os
from pathlib import Path

import pytest
import trio

from telemetry.errors import DirectoryError
from telemetry.inject.nri import folders, tmpfs
from telemetry.inject.nri.cluster import ConfigMap


def described(node, pod):
    return json.loads((node.folder(pod) / "pod.json").read_text())


async def test_a_gpu_container_gets_hooks_that_load_and_a_folder_that_names_it(node):
    libraries, segments = (Path(mount.source) for mount in (await node.run_pod("a")).mounts)

    ctypes.CDLL(str(libraries / "libgputap_hsa.so"))
    with pytest.raises(OSError, match="Read-only"):
        (libraries / "libgputap_cuda.so").unlink()
    assert segments == node.folder("a") / "segments"
    assert described(node, "a")["attributes"]["k8s.pod.name"] == "a"
    assert not (await node.create("a", "proxy")).mounts


async def test_a_folder_holds_only_so_many_bytes_and_files(node):
    await node.run_pod("a")
    room = os.statvfs(node.folder("a") / "segments")

    assert (room.f_blocks * room.f_frsize, room.f_files) == (1 << 20, 1024)


async def test_a_restart_keeps_the_segments_and_makes_again_whatever_vanished(node):
    first = await node.run_pod("a")
    (left := node.folder("a") / "segments/left").touch()
    assert (await node.create("a")).mounts == first.mounts
    assert left.exists()

    tmpfs.remove(node.directory / "pods")
    tmpfs.remove(node.directory / "lib")

    assert (await node.create("a")).mounts == first.mounts
    assert all(map(os.path.ismount, (mount.source for mount in first.mounts)))


async def test_a_folder_that_cannot_be_made_leaves_the_container_untraced(node, caplog):
    tmpfs.seal(node.directory / "pods")

    assert not (await node.run_pod("a")).mounts
    assert "team/a/main starts untraced: [Errno 30]" in caplog.text


async def test_it_waits_a_moment_for_a_pod_that_the_kubelet_saw_first(
    node, autojump_clock, nursery
):
    async def tell_late():
        await trio.sleep(0.2)
        node.api.put_pod("a")

    nursery.start_soon(tell_late)

    assert (await node.create("a")).mounts


@pytest.mark.parametrize(("trouble", "most_s"), [("down", 0), ("silent", 0.5)])
async def test_without_the_api_server_known_pods_are_traced_and_others_start_in_time(
    node, autojump_clock, trouble, most_s
):
    await node.run_pod("known")
    node.api.trouble = trouble
    began = trio.current_time()

    assert not (await node.run_pod("new")).mounts
    assert (await node.create("known")).mounts
    assert trio.current_time() - began <= most_s


async def test_it_is_ready_only_with_both_the_runtime_and_the_api_server(node, autojump_clock):
    node.api.trouble = "down"
    await node.start_plugin()
    assert not node.plugin.is_ready

    node.api.trouble = None
    await trio.sleep(60)
    assert node.plugin.is_ready

    node.api.trouble = "down"  # As when its token is no longer good.
    node.api.put_pod("unheard-of")
    await trio.sleep(60)
    assert not node.plugin.is_ready

    node.api.trouble = None
    await trio.sleep(60)
    assert node.plugin.is_ready
    node.plugin.disconnected()
    assert not node.plugin.is_ready


async def test_a_static_pod_is_not_waited_for(node, autojump_clock):
    began = trio.current_time()

    assert not (await node.create("a", annotations={"kubernetes.io/config.source": "file"})).mounts
    assert trio.current_time() == began


async def test_the_annotation_and_the_switch_reach_a_pod_from_before_a_restart(
    node, autojump_clock
):
    async def level():
        await trio.sleep(1)
        return described(node, "a")["level"]

    await node.start_plugin([await node.run_pod("a")])
    assert await level() == "light"
    node.api.put_pod("a", {"gputap.io/level": "full"})
    assert await level() == "full"
    node.api.put_policy(enabled=False)
    assert await level() == "off"
    assert not (await node.run_pod("b")).mounts
    node.api.put_policy(maxLevel="light")
    assert await level() == "light"


async def test_a_spoiled_policy_leaves_the_last_in_force(node, caplog):
    node.api.put(ConfigMap, "policy", data={"policy": "{"})

    assert (await node.run_pod("a")).mounts
    assert "cannot read the ConfigMap policy" in caplog.text


def test_a_directory_with_other_files_is_not_taken_over(tmp_path):
    (tmp_path / "systemd").mkdir()
    before = tmp_path.stat()

    with pytest.raises(DirectoryError, match=r"set node\.dir"):
        folders.prepare(tmp_path)

    assert tmp_path.stat() == before


def test_a_link_in_place_of_its_own_folder_is_not_followed(directory, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    tmpfs.remove(directory / "pods")
    (directory / "pods").symlink_to(tmp_path / "elsewhere")

    with pytest.raises(OSError, match="a link"):
        folders.prepare(directory)
