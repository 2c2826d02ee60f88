"""What runs in a traced pod: the delivered library's start-up, and the sidecar's steering."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from telemetry.cli.pod import deliver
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
    await nursery.start(steering.run, send.send_nowait)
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


def test_a_sidecar_that_cannot_collect_says_why_and_stays_until_told_to_end(tmp_path):
    command = [sys.executable, "-m", "telemetry.cli.pod", "sidecar", "level"]
    arguments = [SWITCHED_OFF.read_text(), "30"]
    given = os.environ | {"GPUTAP_DIR": str(tmp_path), "GPUTAP_SPANS": "many"}
    with subprocess.Popen(command + arguments, env=given, stderr=subprocess.PIPE) as sidecar:
        said = sidecar.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            sidecar.wait(0.5)
        sidecar.terminate()

    assert b"GPUTAP_SPANS" in said
    assert sidecar.returncode == 0
