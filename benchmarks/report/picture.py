"""Remakes docs/images/report.png. It looks best with the font Inter installed."""

import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from tests.report.browser import chromium, settle, wait_until_shown

PICTURE = Path(__file__).parents[2] / "docs/images/report.png"
GPUTAP = [sys.executable, "-m", "gputap"]
WIDTH = 1100

parser = ArgumentParser(prog="python -m benchmarks.report.picture", description=__doc__)
parser.add_argument("recordings", nargs="*", help="(default: one of the straggler demo)")
parser.add_argument("--zoom", type=int, default=6, help="how many times to zoom in")
parser.add_argument("--last", default="ranks", help="the id of the last section to show")
arguments = parser.parse_args()
if not (program := shutil.which("chromium")):
    sys.exit("needs Chromium: apt-get install chromium")

with tempfile.TemporaryDirectory() as scratch, chromium(program) as browser:
    path, recordings = Path(scratch, "report.html"), arguments.recordings
    if not recordings:
        recordings = [Path(scratch, "demo.rec")]
        demo = ["demo", "--scenario", "straggler", "--level", "full", "--record", *recordings]
        subprocess.run([*GPUTAP, *demo], check=True)
    subprocess.run([*GPUTAP, "report", *recordings, "--output", path], check=True)

    page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, device_scale_factor=1.5)
    page.goto(path.as_uri())
    wait_until_shown(page)
    page.evaluate("document.documentElement.style.setProperty('--sans', 'Inter, sans-serif')")
    for _ in range(arguments.zoom):
        page.click("#zoom-in")
    page.mouse.click(0, 0)
    settle(page)
    last = page.locator(f"#{arguments.last}").bounding_box()
    height = last["y"] + last["height"] + 24
    page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
