"""The whole command, and its checks of the settings, the directory and the hooks."""

import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from telemetry.cli.doctor.directory import check_collector, check_directory
from telemetry.cli.doctor.hooks import check_hooks
from telemetry.config import Settings
from telemetry.inject.environment import V1_TOOLS, hook_variables
from tests.doctor.reading import sections, told
from tests.support.commands import synth
from tests.support.impatient import IMPATIENT
from tests.support.tracing import GPUTAP
from tests.testbed.programs import free_addresses

HOOKS = hook_variables(Settings(), {})
ROOT = Path(__file__).parents[2]


def test_a_bare_machine_is_no_failure_and_is_left_as_it_was(with_mounts):
    result = with_mounts(f"""
        unset GPUTAP_DIR; mount -t tmpfs none /dev; mknod /dev/null c 1 3; mkdir /dev/shm
        {shlex.join(GPUTAP)} doctor; ls -A /dev/shm >&2
    """)

    said = sections(result)
    assert result.returncode == 0
    assert "will be made by the first traced process" in said["Directory"]
    assert "No collector is running" in said["Collector"]
    assert "ok Both hooks load" in said["Hooks"]
    assert "no /dev/kfd" in said["AMD"]
    assert "note No endpoint is set" in said["Export"]


def test_wrong_settings_and_a_suspended_collector_fail_and_the_rest_is_checked(gputap):
    gputap.collector().send_signal(signal.SIGSTOP)

    said = sections(gputap.finish(gputap.spawn([*IMPATIENT, "doctor"], {"GPUTAP_LEVEL": "loud"})))

    assert said["Settings"].startswith("FAIL GPUTAP_LEVEL")
    assert said["Collector"].startswith("FAIL There is a collector, but it does not answer")
    assert said["Directory"].startswith(f"ok {gputap.directory} is writable")
    assert "Not checked" in said["Export"]


def test_doubtful_settings_are_named_and_no_secret_is(gputap):
    collector = gputap.collector()
    variables = {
        "GPUTAP_LEVLE": "hunter2",
        "GPUTAP_SERVICE_HOST": "set by Kubernetes",
        "GPUTAP_LEVEL": "full",
        "GPUTAP_MAX_LEVEL": "light",
        "OTEL_EXPORTER_OTLP_HEADER": "key=hunter2",
    }

    said = sections(result := gputap("doctor", env=variables))

    assert "GPUTAP_LEVLE is not a setting. Fix: did you mean GPUTAP_LEVEL?" in said["Settings"]
    assert "did you mean OTEL_EXPORTER_OTLP_HEADERS?" in said["Settings"]
    assert "FAIL level is full, but max_level is light" in said["Settings"]
    assert f"ok Collector {collector.pid} answers" in said["Collector"]
    assert ("hunter2" in result.stdout, "SERVICE" in result.stdout) == (False, False)


def test_a_collector_whose_exports_fail_is_a_failure(gputap):
    url = f"http://{free_addresses(1)[0]}"
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
    collector = gputap.collector(env=variables)
    gputap.finish(gputap.spawn(synth(1)))
    assert any("cannot export" in line for line in collector.stderr)

    words = told(check_collector(gputap.directory))

    assert f"FAIL It has sent 0 metric points and 0 spans to {url}" in words
    assert "Connection refused" in words


@pytest.mark.parametrize(
    ("prepare", "is_usable"),
    [
        ("true", True),
        ("mkdir -p spool/spans-0", True),
        ("touch spool", False),
        ("ln -s nowhere spool", False),
        ("mkdir spool; mount -t tmpfs -o ro none spool", False),
        ("mkdir spool; touch spool/spans-0", False),
        ("mkdir spool; ln -s .. spool/spans-0", False),
        ("mkdir -p spool/spans-0; chown 54321 spool/spans-0", False),
    ],
)
def test_what_is_said_of_a_spool_is_what_a_collector_finds(with_mounts, prepare, is_usable):
    check = (
        "from telemetry.cli.doctor.directory import *;"
        "from telemetry.exporters.otlp.backlog.spool_folder import SpoolFolder;"
        "files = set(Path().rglob('*')); print(check_spool(Path('spool')).outcome);"
        "assert files == set(Path().rglob('*')); SpoolFolder('spool')"
    )
    script = f"cd $GPUTAP_DIR; {prepare}; {shlex.join([sys.executable, '-c', check])}"

    result = with_mounts(f"export PYTHONPATH={shlex.quote(str(ROOT))}; {script}")

    assert (result.stdout, result.returncode) == (("ok\n", 0) if is_usable else ("FAIL\n", 1))
    assert is_usable or "for the spool" in result.stderr


def test_a_directory_that_is_missing_or_has_a_planted_folder_fails(tmp_path):
    (tmp_path / str(os.geteuid())).symlink_to("/")

    missing = told(check_directory(tmp_path / "missing", Settings()))
    assert missing.startswith("FAIL")
    assert "make it or mount it" in missing
    assert "not this user's own folder" in told(check_directory(tmp_path, Settings()))


@pytest.mark.parametrize(
    ("options", "folder", "said", "segment_bytes"),
    [
        ("ro", "", "cannot be used: Read-only", None),
        ("size=2m", "shared/segments", "FAIL No new process can be traced", 4096),
        ("size=64m", "first-folder", "The next gets 2.00 MiB of 8.00 MiB", 2 << 20),
        ("size=64m", "", "ok 64.0 MiB is left", 8 << 20),
    ],
)
def test_what_is_said_of_room_is_what_a_hook_finds(
    with_mounts, options, folder, said, segment_bytes
):
    check = (
        "from telemetry.cli.doctor.directory import *;"
        "print(*sum(check_directory(Path(os.environ['GPUTAP_DIR']), Settings()), ()))"
    )
    result = with_mounts(f"""
        mount -t tmpfs -o {options} none $GPUTAP_DIR; export GPUTAP_DIR=$GPUTAP_DIR/{folder}
        mkdir -p $GPUTAP_DIR; {shlex.join([sys.executable, "-c", check])}
        {shlex.join(synth(1))}; find $GPUTAP_DIR -name '*.seg' -printf %s
    """)

    words, size = result.stdout.split("\n")
    assert said in words
    assert "not tmpfs" not in words
    assert size == str(segment_bytes or "")


def test_a_directory_on_a_disk_draws_a_warning():
    if os.popen(f"stat -fc %T {shlex.quote(str(ROOT))}").read() == "tmpfs\n":
        pytest.skip("needs the sources to be on a disk")

    assert "not tmpfs" in told(check_directory(ROOT, Settings()))


def test_hooks_that_do_not_load_fail(gputap, tmp_path):
    for package in ("gputap", "telemetry"):
        ignored = shutil.ignore_patterns("*.c")
        shutil.copytree(ROOT / package, tmp_path / "copy" / package, ignore=ignored)
    for hook in ("cuda", "hsa"):
        (tmp_path / f"copy/telemetry/native_hook/lib/libgputap_{hook}.so").write_text("damaged")

    said = sections(gputap("doctor", cwd=tmp_path / "copy"))

    assert "FAIL The NVIDIA hook" in said["Hooks"]
    assert "FAIL The AMD hook does not load" in said["Hooks"]


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "ok This shell's variables load them"),
        ({"LD_PRELOAD": ""}, "warn LD_PRELOAD lacks its hook"),
        ({V1_TOOLS: "0"}, "ROCm ignores the hook in PyTorch"),
        ({"HSA_TOOLS_LIB": "/hunter2/libgputap_hsa.so"}, "FAIL HSA_TOOLS_LIB names a hook that is"),
        ({"HSA_TOOLS_LIB": "{copy}"}, "the hook of another installation"),
        ({"HSA_TOOLS_LIB": "{copy} " + HOOKS["HSA_TOOLS_LIB"]}, "two copies"),
    ],
)
def test_variables_that_clash_are_named(monkeypatch, tmp_path, variables, said):
    copy = shutil.copy(HOOKS["HSA_TOOLS_LIB"], tmp_path)
    for name, value in (HOOKS | variables).items():
        monkeypatch.setenv(name, value.format(copy=copy))

    words = told(check_hooks(60))

    assert said in words
    assert "hunter2" not in words
