from pathlib import Path

import pytest

from telemetry.inject.kubernetes.selection import Policy
from telemetry.inject.nri.adjustment import adjustment, obstacle
from telemetry.inject.nri.messages import Container, Mount, Sandbox


def container(environment=None, mounts=()):
    return Container("id", "sandbox", "main", False, environment or {}, list(mounts))


def sandbox(handler=""):
    return Sandbox("sandbox", "train", "uid-1", "team", {}, handler)


def test_lists_gain_our_entry_and_the_containers_own_settings_stay():
    own = {"LD_PRELOAD": "/a.so /b.so", "HSA_TOOLS_LIB": "/tool.so", "GPUTAP_SEGMENT_MIB": "2"}
    policy = Policy(hook_variables={"GPUTAP_SEGMENT_MIB": "16", "GPUTAP_CUPTI": "false"})

    changes = adjustment(container(own), policy, "full", Path("/lib"), Path("/segments"))

    assert own | dict(changes.variables) == {
        "LD_PRELOAD": "/a.so:/b.so:/run/gputap/lib/libgputap_cuda.so",
        "HSA_TOOLS_LIB": "/tool.so /run/gputap/lib/libgputap_hsa.so",
        "HSA_TOOLS_ROCPROFILER_V1_TOOLS": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "GPUTAP_DIR": "/run/gputap/segments",
        "GPUTAP_PRIVATE": "false",
        "GPUTAP_LEVEL": "full",
        "GPUTAP_SEGMENT_MIB": "2",
        "GPUTAP_CUPTI": "false",
    }


@pytest.mark.parametrize(
    ("destination", "option", "is_in_the_way"),
    [
        ("/run/gputap/lib", "ro", True),
        ("/run/gputap", "rw", True),
        ("/var/run/gputap/segments/", "rw", True),
        ("run/x/../gputap", "rw", True),
        ("/run", "ro", True),
        ("/var/run", "ro", True),
        ("/run", "rshared", True),
        ("/run", "rw", False),
        ("/run/gputap-data", "ro", False),
        ("/var/run/secrets/kubernetes.io/serviceaccount", "ro", False),
    ],
)
def test_a_mount_that_ours_would_hide_or_fail_in_leaves_it_untraced(
    destination, option, is_in_the_way
):
    mounts = [Mount(destination, "/volume", ["rbind", option])]

    assert bool(obstacle(sandbox(), container(mounts=mounts))) == is_in_the_way


@pytest.mark.parametrize(
    ("handler", "is_left"),
    [("kata-qemu-nvidia-gpu", True), ("runsc", True), ("nvidia", False), ("crun", False)],
)
def test_a_runtime_with_its_own_kernel_is_left_alone(handler, is_left):
    assert bool(obstacle(sandbox(handler), container())) == is_left


def test_a_container_with_a_collector_of_its_own_is_left_to_it():
    assert "GPUTAP_DIR" in obstacle(sandbox(), container({"GPUTAP_DIR": "/mine"}))
