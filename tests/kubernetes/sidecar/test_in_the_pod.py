"""What runs in a traced pod: the delivered library's start-up, and the sidecar's steering."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest
import trio

from telemetry.cli.pod import deliver
from telemetry.collector.levels import LevelRequest
from telemetry.collector.station import LEVEL_REQUEST, ask
from telemetry.inject.webhook.steering import Steering
from telemetry.inject.webhook.switch import Switch
from telemetry.native_hook import library_path

SWITCHED_OFF = Path(__file__).parents[2] / "fixtures/switch-v1.json"


def environment_under(preload, **variables):
    given = {"LD_PRELOAD": str(preload), **variables}
    done = subprocess.run(["/usr/bin/env"], env=given, capture_output=True, text=True, check=True)
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "{}"), ("a.so", "a.so {}"), ('"open', '{} "open'), ("/x/libgputap_hsa.so",) * 2],
)
def test_the_delivered_library_adds_its_variables_and_keeps_the_processs(tmp_path, before, after):
    deliver.main([str(tmp_path), "GPUTAP_DIR=/segments", "GPUTAP_LEVEL=light"])
    preload = (tmp_path / "ld.so.preload").read_text().strip()

    seen = environment_under(preload, HSA_TOOLS_LIB=before, GPUTAP_LEVEL="full")

    assert seen["HSA_TOOLS_LIB"] == after.format(tmp_path / "libgputap_hsa.so")
    assert (seen["GPUTAP_DIR"], seen["GPUTAP_LEVEL"]) == ("/segments", "full")


def test_outside_a_pod_the_library_sets_nothing():
    assert list(environment_under(library_path("cuda"))) == ["LD_PRELOAD"]


def test_a_failed_delivery_lets_the_pod_start_with_nothing_preloaded(tmp_path):
    (tmp_path / "libgputap_cuda.so").mkdir()

    assert deliver.main([str(tmp_path)]) == 0
    assert (tmp_path / "ld.so.preload").read_text() == ""


async def levels(nursery, folder, memory):
    send, receive = trio.open_memory_channel(8)
    steering = Steering(folder / "level", Switch(True, "light", "full"), memory, [], 3600)
    await nursery.start(steering.run, lambda level, _: send.send_nowait(level))
    return receive


async def test_the_level_follows_the_annotation(nursery, tmp_path):
    seen = await levels(nursery, tmp_path, tmp_path / "none")
    assert await seen.receive() == "light"
    await trio.sleep(0.05)

    (tmp_path / "draft").write_text("full")
    (tmp_path / "draft").replace(tmp_path / "level")

    assert await seen.receive() == "full"


async def test_a_restarted_sidecar_remembers_that_the_switch_is_off(nursery, tmp_path):
    seen = await levels(nursery, tmp_path, SWITCHED_OFF)

    assert await seen.receive() == "off"


@contextmanager
def running_sidecar(folder, max_level="full", **variables):
    """It must stay until it is told to end, and then succeed."""
    switch = msgspec.json.encode(Switch(True, "light", max_level))
    command = [sys.executable, "-m", "telemetry.cli.pod", "sidecar", "level", switch, "30"]
    given = os.environ | {"GPUTAP_DIR": str(folder)} | variables
    with subprocess.Popen(command, env=given, stderr=subprocess.PIPE, text=True) as sidecar:
        try:
            yield sidecar
            assert sidecar.poll() is None
        finally:
            sidecar.terminate()
            sidecar.last_words = sidecar.stderr.read()
    assert sidecar.returncode == 0


def hear(sidecar, words):
    assert any(words in line for line in sidecar.stderr), f"it never said {words!r}"


def kill_collector(sidecar):
    hear(sidecar, "collecting from")
    child = Path(f"/proc/{sidecar.pid}/task/{sidecar.pid}/children").read_text()
    os.kill(int(child), signal.SIGKILL)
    hear(sidecar, "the collector ended (Killed)")


def test_a_sidecar_that_cannot_collect_says_why_and_tries_less_and_less_often(tmp_path):
    with running_sidecar(tmp_path, GPUTAP_SPANS="many") as sidecar:
        hear(sidecar, "GPUTAP_SPANS")
        hear(sidecar, "starts again in 2 s")


def test_a_killed_collector_is_replaced_even_if_the_pod_ends_first(tmp_path):
    with running_sidecar(tmp_path) as sidecar:
        kill_collector(sidecar)
        kill_collector(sidecar)

    assert "collecting from" in sidecar.last_words


def test_the_switchs_max_level_binds_gputap_level(tmp_path):
    with running_sidecar(tmp_path, max_level="light") as sidecar:
        hear(sidecar, "collecting from")
        request = msgspec.json.encode(LevelRequest("full", None, []))

        assert b"its max_level is light" in ask(tmp_path, LEVEL_REQUEST + request + b"\n")
