"""The segment directory is full, too small, read-only or missing."""

import os
import shlex
import subprocess

import pytest

from telemetry.collector.clock import boot_ns
from telemetry.collector.directory import segment_paths
from tests.support.commands import synth
from tests.support.compiler import compile_c
from tests.support.segment import SECOND
from tests.support.tracing import GPUTAP

SYNTH = shlex.join(synth(1000))
START = "from telemetry.native_hook.synth import SyntheticGpu; assert not SyntheticGpu.start()"


def assert_one_warning(result, *phrases):
    assert result.returncode == 0
    (line,) = result.stderr.splitlines()
    assert all(str(phrase) in line for phrase in (*phrases, "not tracing", "GPUTAP_DIR")), line


def test_a_missing_directory_is_named_and_not_made(gputap):
    missing = gputap.directory / "missing"
    result = gputap.finish(gputap.spawn(synth(10), {"GPUTAP_DIR": str(missing)}))

    assert_one_warning(result, missing, "No such file")
    assert not missing.exists()


@pytest.mark.parametrize(
    ("options", "prepare", "cause"),
    [
        ("ro", "true", "Read-only"),
        ("size=64k", "true", "no room"),
        ("size=4m", "fallocate -l 4m $GPUTAP_DIR/filler", "No space"),
        ("nr_inodes=2", "true", "No space"),
    ],
)
def test_the_program_runs_untraced_with_one_warning(with_mounts, tmp_path, options, prepare, cause):
    result = with_mounts(f"mount -t tmpfs -o {options} none $GPUTAP_DIR; {prepare}; {SYNTH}")

    assert_one_warning(result, tmp_path, cause)


def test_room_that_goes_after_it_was_measured_is_no_bus_error(with_mounts, tmp_path_factory):
    source = tmp_path_factory.mktemp("preload") / "unmeasured.c"
    source.write_text("int statvfs(void) { return -1; }")
    preload = compile_c(source.with_suffix(".so"), "-shared", source)

    result = with_mounts(
        f"mount -t tmpfs -o size=64k none $GPUTAP_DIR; LD_PRELOAD={preload} {SYNTH}"
    )

    assert_one_warning(result, "No space")


def test_a_folder_planted_in_the_users_name_is_not_used(gputap):
    (gputap.directory / "elsewhere").mkdir()
    (gputap.directory / str(os.geteuid())).symlink_to("elsewhere")

    assert_one_warning(gputap.finish(gputap.spawn(synth(10))))
    assert not any((gputap.directory / "elsewhere").iterdir())


def test_a_second_mistake_draws_no_second_line(gputap):
    mistakes = {"GPUTAP_DIR": str(gputap.directory / "missing"), "GPUTAP_SEGMENT_MIB": "lots"}
    result = gputap.finish(gputap.spawn([GPUTAP[0], "-c", START], mistakes))

    assert (result.returncode, result.stderr.count("\n")) == (0, 1)


def test_a_limit_on_file_size_shrinks_the_segment_instead_of_raising_a_signal(gputap):
    result = gputap.finish(gputap.spawn(["prlimit", "--fsize=500000", *synth(10)]))

    assert (result.returncode, result.stderr) == (0, "")
    assert [path.stat().st_size for path in segment_paths(gputap.directory)] == [499_712]


def test_the_warning_does_not_kill_a_program_whose_stderr_has_no_reader(gputap):
    script = f"import signal; signal.signal(signal.SIGPIPE, signal.SIG_DFL); {START}"
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"GPUTAP_DIR": str(gputap.directory / "missing")}
    with os.fdopen(writing, "w") as stderr:
        assert subprocess.call([GPUTAP[0], "-c", script], stderr=stderr, env=environment) == 0


def test_a_job_in_dockers_small_shm_takes_an_eighth_and_the_rest_say_why(with_mounts):
    result = with_mounts(f"""
        unset GPUTAP_DIR; mount -t tmpfs -o size=64m none /dev/shm
        for rank in $(seq 14); do {SYNTH} & done; wait
        stat -c %a /dev/shm/gputap; stat -c %s /dev/shm/gputap/*/*.seg
    """)

    mode, *sizes = map(int, result.stdout.split())
    aside = sizes.count(4096)
    assert (mode, len(sizes)) == (1777, 14)
    assert sum(sizes) <= 8 << 20
    assert 1 <= aside <= 6, "eight ranks should fit"
    assert result.stderr.count("no room for a segment in /dev/shm/gputap") == aside


def test_a_process_that_stood_aside_is_not_shown_as_idle(gputap):
    result = gputap.run(["prlimit", "--fsize=8192", *synth(10)])

    (process,) = gputap.summary()["processes"]
    assert (process["state"], gputap.summary()["gpus"]) == ("aside", [])
    assert "1 process: not tracing: no room" in result.stderr
    assert "Nothing was lost" not in result.stderr


def test_only_segments_that_are_long_dead_are_reclaimed(gputap, make_segment):
    long_dead, just_dead, stopped = (make_segment() for _ in range(3))
    long_dead.header.heartbeat_ns = stopped.header.heartbeat_ns = (
        boot_ns() - 7200 * SECOND
    ) % 2**64
    long_dead.die()
    just_dead.die()

    gputap.finish(gputap.spawn(synth(1)))

    assert [each.path.exists() for each in (long_dead, just_dead, stopped)] == [False, True, True]


def test_with_standard_error_closed_the_warning_does_not_land_in_the_segment(gputap):
    gputap.finish(gputap.spawn(["sh", "-c", f"exec prlimit --fsize=8192 {SYNTH} 2>&-"]))

    assert [path.read_bytes()[:4] for path in segment_paths(gputap.directory)] == [b"gtap"]
