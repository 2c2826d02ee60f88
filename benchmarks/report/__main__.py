"""Makes reports of large recordings, and opens them. Exits with 1 if the target is missed."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

from benchmarks.results import print_heading, print_row, verdict
from tests.export.batches import SECOND
from tests.recording.made import write_recording
from tests.report.browser import chromium, wait_until_shown
from tests.report.jobs import kernel, process

TARGET_S, TARGET_EVENTS = 2, 1_000_000
RATE, NAMES, ROUNDS = 25_000, 200, 5

# Near the whole run, where a frame has the most launches to go through.
ZOOM = """async () => {
    const began = performance.now();
    for (const id of Array(10).fill(["zoom-in", "zoom-all"]).flat()) {
        document.getElementById(id).click();
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - began) / 20;
}"""


def seconds_of(events):
    """Times vary as a real GPU's do, or the page would compress too well."""
    chance = random.Random(0)
    names = [f"void model::layer<{n}, {'tile<128, 64>, ' * 20}float>(float*)" for n in range(NAMES)]
    for second in range(events // RATE):
        yield [
            kernel(
                names[n % NAMES],
                second * SECOND + n * (SECOND // RATE) + chance.randrange(4000),
                5000 + 140 * (n % NAMES) + chance.randrange(2000),
                queue=1 + (n % 10 == 0),
                wait_ns=chance.randrange(10**7),
            )
            for n in range(RATE)
        ]


def make(recording, page):
    """Returns the seconds of CPU time, and the peak of memory in MiB."""
    command = [sys.executable, "-m", "gputap", "report", recording, "--output", page]
    child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit("gputap report failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cpu_s_of(browser):
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return {each["id"]: each["cpuTime"] for each in processes["processInfo"]}


def opened(browser, path):
    """Returns the seconds until it is painted, the CPU seconds of that, and a frame's ms."""
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        page = context.new_page()
        before, began = cpu_s_of(browser), time.monotonic()
        page.goto(path.as_uri())
        wait_until_shown(page)
        wall_s = time.monotonic() - began
        cpu_s = sum(used - before.get(pid, 0) for pid, used in cpu_s_of(browser).items())
        return wall_s, cpu_s, page.evaluate(ZOOM)


parser = ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
parser.add_argument("--events", nargs="+", type=int, default=[TARGET_EVENTS, 10 * TARGET_EVENTS])
arguments = parser.parse_args()
if not (program := shutil.which("chromium")):
    sys.exit("needs Chromium: apt-get install chromium")

is_met = True
print_heading(
    "Launches", "Made in, CPU s", "Peak MiB", "Page MiB", "Opens in, s", "CPU s", "Frame ms", ""
)
with tempfile.TemporaryDirectory() as scratch, chromium(program) as browser:
    for events in arguments.events:
        recording = write_recording(Path(scratch, "job.rec"), process(seconds_of(events)))
        page = recording.with_suffix(".html")
        cpu_s, peak_mib = make(recording, page)
        opens_s, browser_s, frame_ms = map(
            median, zip(*(opened(browser, page) for _ in range(ROUNDS)), strict=True)
        )
        is_met &= opens_s < TARGET_S
        print_row(
            f"{events:,}",
            *(f"{cpu_s:.1f}", f"{peak_mib:.0f}", f"{page.stat().st_size / 2**20:.1f}"),
            *(
                f"{opens_s:.2f}",
                f"{browser_s:.2f}",
                f"{frame_ms:.0f}",
                f"{TARGET_S} s: {verdict(opens_s < TARGET_S)}",
            ),
        )
sys.exit(0 if is_met else 1)
