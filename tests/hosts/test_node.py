"""configs/systemd and configs/slurm, installed as an administrator would, and used by two users."""

import json
from contextlib import contextmanager

import pytest

from tests.hosts.machine import USERS, eventually

INSTALL = "/opt/source/configs/systemd/install.sh"
HOOK = "/usr/local/lib/gputap/libgputap_cuda.so"
METRICS = r"exec 3<>/dev/tcp/127.0.0.1/9464; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3"
HOLD = """python -c 'import ctypes; ctypes.CDLL("/opt/driver/plugin.so").run(); print(); input()'"""


@pytest.fixture(scope="module")
def node(machine):
    machine.run(INSTALL)
    machine("echo 'listen: 9464' >>/etc/gputap/gputap.yaml")
    machine.run(INSTALL)  # As after an upgrade.
    return machine


@contextmanager
def at_work(node, user, service="train"):
    """A login's program, which has launched five kernels and waits."""
    script = f". /etc/profile; umask 0; OTEL_SERVICE_NAME={service} exec /opt/gputap/bin/{HOLD}"
    with node.start(script, user) as process:
        assert process.stdout.readline() == "\n"
        yield
        assert process.communicate("\n") == ("", "")
        assert process.returncode == 0


def seen_by(node, user):
    status = json.loads(node("GPUTAP_DIR=/run/gputap gputap status --json", user))
    return [process for directory in status["directories"] for process in directory["processes"]]


def series(node, name, *holding):
    lines = node.attempt(METRICS).stdout.splitlines()
    return [
        line for line in lines if line.startswith(name) and all(each in line for each in holding)
    ]


def launches(node, *holding):
    found = series(node, "gputap_kernel_launches_total", "linked", *holding)
    return [float(line.split()[-1]) for line in found]


def test_an_unprivileged_collector_serves_users_who_cannot_reach_each_other(node):
    with at_work(node, "alice"), at_work(node, "bob"):
        eventually(lambda: launches(node) == [5, 5])
        (alices,), (bobs,) = seen_by(node, "alice"), seen_by(node, "bob")
        folder = f"/run/gputap/{USERS['alice']}"
        segment = node(f"ls {folder}/*.seg", "alice")

        assert alices["pid"] != bobs["pid"]
        for script in (
            f"ls {folder}",
            f"cat {segment}",
            f": >>{segment}",
            f"mv {folder} {folder}0",
        ):
            refusal = node.attempt(script, "bob").stderr
            assert "Permission denied" in refusal or "not permitted" in refusal
        level = "GPUTAP_DIR=/run/gputap gputap level"
        assert node.attempt(f"{level} off {alices['instance_id']}", "bob").returncode == 2
        node.run(f"{level} full --all", "bob")
        wanted = {alices["pid"]: "light", bobs["pid"]: "full"}
        eventually(lambda: {each["pid"]: each["level"] for each in seen_by(node, "root")} == wanted)

    status = node("cat /proc/$(systemctl show --value -p MainPID gputap)/status")
    fields = {name: values for name, *values in map(str.split, status.splitlines())}
    assert fields["Uid:"] == [node("id -u gputap")] * 4
    assert fields["CapBnd:"] + fields["NoNewPrivs:"] + fields["Seccomp:"] == ["0" * 16, "1", "2"]


def test_the_sized_folder_and_its_totals_outlive_a_stop_and_a_kill(node):
    node("systemctl stop gputap")
    with at_work(node, "alice", "early"):
        node("systemctl start gputap")
        eventually(lambda: launches(node, 'job="early"') == [5])
        node("systemctl kill --signal=KILL gputap")
        eventually(lambda: node("systemctl show --value -p NRestarts gputap") == "1")
        eventually(lambda: launches(node, 'job="early"') == [5])

    assert node("findmnt --noheadings --output FSTYPE,SIZE /run/gputap").split() == ["tmpfs", "2G"]


def test_a_login_keeps_its_own_values_and_gains_ours_once(node):
    mine = "LD_PRELOAD=libm.so.6 GPUTAP_DIR=/mine ASAN_OPTIONS=a=1"
    show = ". /etc/profile.d/gputap.sh; printenv LD_PRELOAD GPUTAP_DIR ASAN_OPTIONS"

    said = node(f"{mine} sh -lc 'set -u; {show}'", "alice")

    assert said.split() == [f"libm.so.6:{HOOK}", "/mine", "a=1:verify_asan_link_order=0"]


def test_a_service_is_traced_and_keeps_its_own_values(node):
    service = "systemd-run --quiet --uid=bob --property=Type=oneshot"
    node(f"{service} --setenv=OTEL_SERVICE_NAME=serve cuda-program")
    node(f"{service} --setenv=LD_PRELOAD=libm.so.6 sh -c 'printenv LD_PRELOAD >/tmp/own'")

    eventually(lambda: launches(node, 'job="serve"') == [5])
    assert node("cat /tmp/own") == "libm.so.6"


def test_the_prolog_gives_each_task_the_hooks_its_job_and_its_rank(node):
    node("srun --quiet --nodes=2 --export=NONE /usr/bin/cuda-program", "alice")

    for rank in (0, 1):
        labels = ('slurm_job_id="1"', 'gputap_job_id="1.0"', f'gputap_rank="{rank}"')
        eventually(lambda labels=labels: series(node, "target_info", *labels))


def test_the_prolog_keeps_what_a_job_has_set_however_odd(node):
    odd = r"ASAN_OPTIONS=$'a\nexport B=1' HSA_TOOLS_LIB=$(printf %9000d 1) PATH=/nowhere"
    inherited = "OTEL_RESOURCE_ATTRIBUTES='slurm.job.id=0,team=*'"
    show = 'echo "$OTEL_RESOURCE_ATTRIBUTES ${#HSA_TOOLS_LIB} ${#ASAN_OPTIONS} ${B-none}"'

    said = node(f"{odd} {inherited} /usr/bin/srun --quiet /bin/sh -c '{show}'", "alice")

    assert said == "team=*,slurm.job.id=2 9000 12 none"


def test_nothing_is_injected_or_harmed_without_the_folder_or_after_removal(node):
    def preloads():
        show = "-c 'echo \"[${LD_PRELOAD-}]\"'"
        return node(f"sh -l {show}; srun --quiet sh {show}", "alice").split()

    assert preloads() == [f"[{HOOK}]"] * 2
    node("systemctl stop run-gputap.mount")
    assert preloads() == ["[]"] * 2

    node("systemctl start gputap")
    with at_work(node, "alice"):
        node(f"{INSTALL} --remove; rm /opt/gputap/bin/gputap")
    assert preloads() == ["[]"] * 2
    assert "gputap" not in node("systemctl show-environment")
    assert node(f"LD_PRELOAD={HOOK} GPUTAP_DIR=/run/gputap cuda-program", "alice") == ""
    assert "drain" not in node("sinfo")
