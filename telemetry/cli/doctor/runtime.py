"""What the checks of the two vendors' runtimes share."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence

from telemetry.cli.doctor.check import Check
from telemetry.cli.doctor.child import Facts, run_probe


def probe_runtime(arguments: Sequence[str], timeout_s: float) -> Facts | Check:
    """A check if the probe did not get to its end."""
    deadline = time.monotonic() + timeout_s
    facts = run_probe(arguments, timeout_s)
    if facts.done:
        return facts
    if not facts.ending:
        fix = "see dmesg, since the GPU may need a reset; or try a longer --timeout."
        return Check("FAIL", f"A program hung for {timeout_s:g} s in {facts.stage}.", fix)
    text = f"A program died in {facts.stage} ({facts.ending})"
    alone = run_probe(arguments, max(deadline - time.monotonic(), 1), hooked=False)
    if alone.done:
        fix = "set GPUTAP_ENABLED=false for now, and report this to gputap."
        return Check("FAIL", f"{text}, and did not without the hooks.", fix)
    also = ", and without the hooks too" if alone.ending else ""
    return Check("FAIL", f"{text}{also}.", "see dmesg, and install the driver and runtime again.")


def in_packages(*paths: str) -> list[str]:
    """Each path below each folder of Python's packages."""
    folders = [folder for folder in sys.path if folder.endswith("-packages")]
    return [os.path.join(folder, path) for folder in folders for path in paths]


def counted(gpus: list[str]) -> str:
    return ", ".join(f"{count} x {model}" for model, count in Counter(gpus).items())


def hiding_variables(*names: str) -> str:
    """A remedy, if any of them is set."""
    found = " and ".join(name for name in names if name in os.environ)
    return found and f"check {found}."
