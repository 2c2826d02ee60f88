"""`gputap demo`: a synthetic job, traced as `run` would trace a real one."""

import os
import subprocess
import sys
from argparse import Namespace

from msgspec.structs import replace

from telemetry.cli import scenarios
from telemetry.cli.options import directory_of, settings_from
from telemetry.native_hook.synth import SyntheticGpu


def main(arguments: Namespace) -> int:
    scenario = scenarios.load(arguments.scenario)
    command = [sys.executable, "-P", "-m", "gputap", "demo", "--scenario", arguments.scenario]
    command.append("--be-the-workload")
    if arguments.be_the_workload == "launcher":
        return _launch(command, scenario.RANKS)
    if arguments.be_the_workload is not None:
        if not (gpu := SyntheticGpu.start(int(arguments.be_the_workload))):
            return 1
        scenario.play(gpu)
        return 0
    from telemetry.cli.run import trace  # The workload has no use for a collector.
    from telemetry.collector.directory import own_folder

    settings = replace(settings_from(arguments), **getattr(scenario, "SETTINGS", {}))
    if settings.dir:
        own_folder(directory_of(settings))  # Running untraced would show nothing.
    command.append("launcher" if hasattr(scenario, "RANKS") else "0")
    return trace(command, settings, f"demo: {scenario.TITLE}", arguments.summary, arguments.record)


def _launch(command: list[str], ranks: int) -> int:
    """As torchrun would."""
    job = {"WORLD_SIZE": str(ranks), "TORCHELASTIC_RUN_ID": f"demo-{os.getpid()}"}
    workers = [
        subprocess.Popen(
            [*command, rank], env={**os.environ, **job, "RANK": rank, "LOCAL_RANK": rank}
        )
        for rank in map(str, range(ranks))
    ]
    statuses = [worker.wait() for worker in workers]
    return int(any(statuses))
