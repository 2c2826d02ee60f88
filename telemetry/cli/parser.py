"""The commands and their flags. These names are public."""

import argparse
import math
from collections.abc import Callable
from typing import NoReturn

from gputap import __version__
from telemetry.cli import scenarios
from telemetry.errors import SettingsError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see '{self.prog} --help'")


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text[:20]) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
        return int(text)

    return parse


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0.1 <= rate < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0.1 or more")
    return rate


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="gputap",
        description="Always-on GPU telemetry for AMD and NVIDIA. To begin, try 'gputap demo'.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gputap {__version__}")
    commands = parser.add_subparsers(dest="name", metavar="COMMAND", title="commands")

    def command(name: str, does: str, *, usage: str | None = None) -> argparse.ArgumentParser:
        description = f"{does[0].upper()}{does[1:]}."
        return commands.add_parser(
            name, help=does, description=description, usage=usage, allow_abbrev=False
        )

    run = command(
        "run",
        "run a program under the hooks, and summarise its GPU work",
        usage="gputap run [options] -- PROGRAM [ARGUMENT ...]",
    )
    run.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    demo = command("demo", "trace a synthetic workload; needs no GPU and no backend")
    demo.add_argument(
        "--scenario",
        default=scenarios.DEFAULT,
        metavar="NAME",
        help=f"a healthy job, or one with a problem: {', '.join(scenarios.names())}",
    )
    demo.add_argument("--be-the-workload", help=argparse.SUPPRESS)

    collect = command("collect", "collect from every traced process, and export, until stopped")
    collect.add_argument(
        "--listen",
        metavar="[HOST:]PORT",
        help="serve /metrics, /healthz and /readyz (default host: 127.0.0.1)",
    )

    env = command("env", "print the variables that load the hooks")
    env.add_argument(
        "--format",
        choices=("shell", "docker", "apptainer"),
        default="shell",
        help="exports to eval (the default), or a container's arguments",
    )

    status = command("status", "show who is traced, and what they are doing")
    status.add_argument("--json", action="store_true", help="print JSON instead of a table")

    top = command("top", "watch the GPUs, their processes and their kernels, live")
    top.add_argument("--interval", default="1s", metavar="DURATION", help="(default: 1s)")
    top.add_argument(
        "--frames",
        type=_whole_number(1, 10**9),
        metavar="N",
        help="print N plain frames (default when piped: 1)",
    )

    doctor = command("doctor", "check the runtime, directory, hooks and endpoints")
    doctor.add_argument(
        "--timeout",
        default="20s",
        metavar="DURATION",
        help="how long to wait for a driver or a backend (default: 20s)",
    )

    level = command(
        "level",
        "change the level of running processes",
        usage="gputap level LEVEL [PID ...] [--all] [--for DURATION] [options]",
    )
    level.add_argument("wanted", metavar="LEVEL", help="off, light or full; reset ends a change")
    pids = level.add_argument(
        "pids", nargs="+", metavar="PID", help="or an instance id, or NAMESPACE/POD"
    )
    pids.required = False  # With nargs="*", argparse would refuse those that follow a flag.
    level.add_argument("--all", action="store_true", help="every process that you may change")
    level.add_argument(
        "--for", dest="duration", metavar="DURATION", help="end the change after, say, 10s or 2m"
    )
    level.add_argument(
        "--cupti",
        action="store_true",
        help="NVIDIA: time kernels in graphs too; graphs stay slower until the process ends",
    )

    dump = command("dump", "write the last seconds as a Perfetto trace")
    dump.add_argument(
        "pids", nargs="*", metavar="PID", help="or an instance id, or NAMESPACE/POD (default: all)"
    )
    dump.add_argument("--last", metavar="DURATION", help="how far back (default: 10s)")
    dump.add_argument("--from", dest="recording", metavar="FILE", help="convert this recording")
    dump.add_argument("--output", metavar="FILE", help="(default: gputap-DATE-TIME.pftrace)")

    report = command("report", "turn recordings into one HTML page")
    report.add_argument(
        "recordings", nargs="+", metavar="FILE", help="from 'gputap run --record'; one of each node"
    )
    report.add_argument(
        "--output", default="gputap-report.html", metavar="FILE", help="(default: %(default)s)"
    )

    diff = command("diff", "compare two recordings; exit status 1 if a kernel got slower")
    diff.add_argument("before", metavar="BEFORE", help="a file from 'gputap run --record'")
    diff.add_argument("after", metavar="AFTER", help="another")
    diff.add_argument(
        "--threshold", default="10", metavar="PERCENT", help="in time per launch (default: 10)"
    )
    diff.add_argument(
        "--fail-on",
        default="slower",
        metavar="CHANGES",
        help="any of slower (the default), new and gone, with commas",
    )
    diff.add_argument("--json", action="store_true", help="print JSON instead of a table")

    thread_trace = command("thread-trace", "save an AMD thread trace of a kernel's next launch")
    thread_trace.add_argument("pid", metavar="PID", help="a traced process, or its instance id")
    thread_trace.add_argument("--kernel", required=True, metavar="NAME", help="the kernel to trace")
    thread_trace.add_argument("--cu", metavar="N", help="the compute unit, 0 to 15 (default: 1)")
    thread_trace.add_argument("--simd-mask", metavar="MASK", help="its SIMDs (default: 0xf, all)")
    thread_trace.add_argument(
        "--buffer-mib", metavar="N", help="the buffer on the GPU (default: 128)"
    )
    thread_trace.add_argument(
        "--output", metavar="DIR", help="a new or empty directory for the files"
    )
    thread_trace.add_argument(
        "--timeout", metavar="DURATION", help="how long to wait for a launch (default: 30s)"
    )

    synth = command("synth", "generate load: synthetic kernels, all of them timed")
    synth.add_argument(
        "--kernels", required=True, type=_whole_number(0, 10**15), metavar="N", help="exactly N"
    )
    synth.add_argument(
        "--rate", type=_rate, metavar="PER_SECOND", help="in all (default: as fast as possible)"
    )
    synth.add_argument(
        "--names", type=_whole_number(1, 10**6), default=8, metavar="K", help="(default: 8)"
    )
    synth.add_argument(
        "--threads", type=_whole_number(1, 256), default=1, metavar="T", help="(default: 1)"
    )

    for each in (run, demo, env):
        each.add_argument("--level", metavar="LEVEL", help="off, light (the default) or full")
    for each in (run, env):
        each.add_argument("--counters", metavar="NAMES", help="AMD hardware counters, with commas")
    for each in (run, demo):
        each.add_argument("--summary", metavar="FILE", help="also write the summary, as JSON")
        each.add_argument(
            "--record", metavar="FILE", help="keep every timed event; %%h is the host, %%p the PID"
        )
    for each in (run, demo, collect):
        each.add_argument("--spans", metavar="MODE", help="off, summary (the default) or all")
    for each in (run, demo, collect, env, status, top, doctor, level, dump, report, thread_trace):
        each.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    return parser
