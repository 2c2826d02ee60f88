"""Each mistake gets one line, with the cause and the remedy."""

import pytest

UNUSABLE = {"GPUTAP_DIR": "/proc/none"}


@pytest.mark.parametrize(
    ("arguments", "environment", "status", "phrases"),
    [
        (["run", "--", "no-such\nthing"], {}, 127, [r"'no-such\x0athing'", "PATH"]),
        (["run", "--", "/etc/passwd"], {}, 126, ["Permission denied", "executable"]),
        (["run", "--", ""], {}, 127, ["no such command"]),
        (["run"], {}, 2, ["nothing to run", "gputap run --"]),
        (["run", "--level", "max", "true"], {}, 2, ["--level", "max", "light"]),
        (["run", "true"], {"GPUTAP_SEGMENT_MIB": "0"}, 2, ["GPUTAP_SEGMENT_MIB", "256"]),
        (["run", "--summary", "/proc/none/s", "true"], {}, 2, ["/proc/none/s", "--summary"]),
        (["run", "--summary", "/", "true"], {}, 2, ["Is a directory", "--summary"]),
        (["run", "sh", "-c", "exit 7"], UNUSABLE, 7, ["not tracing", "/proc/none", "GPUTAP_DIR"]),
        (["collect"], UNUSABLE, 2, ["/proc/none", "No such file", "GPUTAP_DIR"]),
        (["collect"], {"GPUTAP_DIR": "/etc/passwd"}, 2, ["Not a directory", "GPUTAP_DIR"]),
        (["collect", "--config", "/proc/none"], {}, 2, ["/proc/none"]),
        (["demo"], UNUSABLE, 2, ["/proc/none", "GPUTAP_DIR"]),
        (["demo", "--scenario", "../main"], {}, 2, ["'../main'", "training"]),
        (["env"], UNUSABLE, 2, ["/proc/none", "GPUTAP_DIR"]),
        (["status"], UNUSABLE, 2, ["/proc/none", "GPUTAP_DIR"]),
        (["collect"], {"GPUTAP_LEVEL": "full", "GPUTAP_MAX_LEVEL": "off"}, 2, ["max_level is off"]),
        (["level", "max", "--all"], {}, 2, ["'max'", "full or reset"]),
        (["level", "full"], {}, 2, ["PIDs", "--all"]),
        (["level", "full", "1", "--all"], {}, 2, ["either", "--all"]),
        (["level", "full", "--all"], {}, 2, ["no process is traced", "gputap status"]),
        (["level", "full", "--for", "1s", "1"], {}, 2, ["has PID 1", "gputap status"]),
        (["level", "full", "--all", "--for", "25h"], {}, 2, ["--for", "500ms to 24h"]),
        (["level", "reset", "--all", "--for", "1s"], {}, 2, ["leave out --for"]),
        (["synth", "--kernels", "-1"], {}, 2, ["--kernels", "synth --help"]),
        (["synth", "--kernels", "1", "--rate", "nan"], {}, 2, ["--rate", "'nan'"]),
        (["rnu"], {}, 2, ["'rnu'", "--help"]),
    ],
)
def test_a_mistake_gets_one_line(gputap, arguments, environment, status, phrases):
    result = gputap(*arguments, env=environment)

    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "")
    assert line.startswith("gputap: ")
    assert all(phrase in line for phrase in phrases), line


def test_a_failed_start_leaves_an_earlier_summary_as_it_was(gputap):
    gputap.summary_file.write_text("{}")

    assert gputap.run(["no-such-thing"]).returncode == 127
    assert gputap.summary() == {}


@pytest.mark.parametrize("command", ["env", "status"])
def test_output_that_cannot_be_written_gets_one_line(gputap, command):
    with open("/dev/full", "w") as full:
        result = gputap(command, stdout=full)

    assert (result.returncode, result.stderr) == (
        1,
        "gputap: cannot go on: No space left on device\n",
    )
