"""Two processes on one GPU: each one's true busy share, beside the one that gputap gives.

python sharing.py [--apart] [--seconds 2]
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# A kernel's nanoseconds, and the busy share that each of the two processes aims for.
PHASES = [(ns, shares) for shares in ((0.3, 0.1), (1, 1)) for ns in (20_000, 500_000, 10_000_000)]
START_UP_S = 1.8


def commands(program: Path, seconds: float) -> list[str]:
    times = [time.monotonic_ns() + round(START_UP_S * 1e9), round(seconds * 1e9)]
    lines = []
    for role in 0, 1:
        phases = [word for ns, shares in PHASES for word in (ns, shares[role])]
        lines.append(shlex.join(map(str, [program, role * len(PHASES), *times, *phases])))
    return lines


def measure(scripts: list[str], folder: Path) -> dict[int, str]:
    """Runs each under a collector of its own. Gives a cell for each kernel's number."""
    files = [folder / f"{index}.json" for index in range(len(scripts))]
    run = [sys.executable, "-m", "gputap", "run", "--summary"]
    children = [
        subprocess.Popen([*run, file, "--", "sh", "-c", script], stdout=subprocess.PIPE, text=True)
        for file, script in zip(files, scripts, strict=True)
    ]
    lines = [line for child in children for line in child.communicate()[0].splitlines()]
    rows = {row["name"]: row for file in files for row in json.loads(file.read_text())["by_kernel"]}
    cells = {}
    for number, launches, wall_ns in (map(int, line.split()) for line in lines):
        row = rows[f"void spin<{number}>(long)"]
        true = launches * PHASES[number % len(PHASES)][0] / wall_ns
        mark = "≤" * row["upper_bound"]
        cells[number] = f"{true:.1%} | {mark}{row['time_s'] * 1e9 / wall_ns:.1%}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apart", action="store_true", help="so that only NVML knows of both")
    parser.add_argument("--seconds", type=float, default=2, help="for each row")
    parser.add_argument("--program", type=Path, help="sharing.cu, if it is built already")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        program = args.program or Path(scratch) / "sharing"
        if not args.program:
            source = Path(__file__).with_suffix(".cu")
            subprocess.run(["nvcc", "-O2", "-arch=native", source, "-o", program], check=True)
        os.environ["GPUTAP_DEVICE_GAUGES"] = str(args.apart).lower()
        first, second = commands(program, args.seconds)
        scripts = [first, second] if args.apart else [f"{first} & {second}; wait"]
        cells = measure(scripts, Path(scratch))
    print("| Aims | Kernel | First: true | gputap | Second: true | gputap |\n" + "|---" * 6 + "|")
    for number, (ns, shares) in enumerate(PHASES):
        both = f"{cells[number]} | {cells[number + len(PHASES)]}"
        print(f"| {shares[0]:.0%} and {shares[1]:.0%} | {ns // 1000:,} µs | {both} |")


if __name__ == "__main__":
    main()
