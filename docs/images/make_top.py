"""Remakes top.png: the real `gputap top`, in a terminal, over synthetic workloads.

python -m docs.images.make_top    # needs chromium
"""

import html
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.commands import Commands
from tests.support.terminal import Terminal
from tests.support.tracing import GPUTAP

COLUMNS, ROWS, CELL_WIDTH, CELL_HEIGHT, MARGIN = 96, 26, 9, 19, 16

WORKLOAD = """
import sys, time
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

index, gib, share, kernels = eval(sys.argv[1])
gpu = SyntheticGpu.start(index)
gpu.set_capacity(80 << 30)
gpu.allocate(1, int(gib * 2**30))
queue, ops = gpu.open_queue(), [(gpu.op(name.encode()), us * 1000) for name, us in kernels.items()]
now = boot_ns()
while ops:
    time.sleep(0.02)
    while now + sum(ns for _, ns in ops) / share < boot_ns():
        for op, ns in ops:
            gpu.launch(op, queue, now, now, now + ns, 512)
            now += int(ns / share)
sys.stdin.read()
"""
TRAINING = {
    "flash_attention_backward": 520,
    "gemm_bf16<128, 256, 64>": 410,
    "flash_attention_forward": 260,
    "ncclDevKernel_AllReduce_Sum_bf16_RING_LL": 170,
    "fused_adam_step": 90,
    "rms_norm<1024>": 22,
}
SERVING = {"paged_attention": 60, "gemv_fp8": 35}
# The pod and rank; and the GPU, the GiB held, the busy share and the kernels' microseconds.
JOBS = [
    ("llm-train-0", "0", (0, 71.2, 0.94, TRAINING)),
    ("llm-train-1", "1", (1, 71.2, 0.91, TRAINING)),
    ("notebook-2", "", (2, 38.5, 0, {})),
    ("chat-api-7f9c4", "", (2, 24.1, 0.37, SERVING)),
]
UNTRACED = "import os, sys; os.memfd_create('/dev/nvidia0'); sys.stdin.read()"
COLOURS = {
    "default": "#d8dee9",
    "red": "#ff7b72",
    "green": "#56d364",
    "brown": "#e3b341",
    "blue": "#79c0ff",
    "magenta": "#d2a8ff",
    "cyan": "#56d4dd",
    "brightblack": "#8b949e",
}
BACKGROUND = "#161b22"


def start_jobs(gputap):
    for pod, rank, job in JOBS:
        variables = {"OTEL_RESOURCE_ATTRIBUTES": f"k8s.pod.name={pod}", "RANK": rank}
        gputap.spawn([sys.executable, "-c", WORKLOAD, repr(job)], variables)
    gputap.spawn([sys.executable, "-c", UNTRACED])


def as_html(screen):
    def cell(char):
        ink, paper = COLOURS[char.fg], BACKGROUND
        ink, paper = (paper, ink) if char.reverse else (ink, paper)
        style = f"color:{ink};background:{paper};font-weight:{700 if char.bold else 400}"
        return f'<span style="{style}">{html.escape(char.data)}</span>'

    lines = ("".join(cell(screen.buffer[y][x]) for x in range(screen.columns)) for y in range(ROWS))
    return (
        f"<meta charset=utf-8><style>span{{display:inline-block;width:{CELL_WIDTH}px}}"
        f"body{{margin:{MARGIN}px;background:{BACKGROUND};white-space:pre;"
        f"font:15px/{CELL_HEIGHT}px 'DejaVu Sans Mono',monospace}}</style>"
        f"<body>{'<br>'.join(lines)}"
    )


def photograph(screen, output):
    from playwright.sync_api import sync_playwright

    size = {"width": COLUMNS * CELL_WIDTH + 2 * MARGIN, "height": ROWS * CELL_HEIGHT + 2 * MARGIN}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
        )
        page = browser.new_page(viewport=size, device_scale_factor=2)
        page.set_content(as_html(screen))
        page.screenshot(path=output)


def main():
    with tempfile.TemporaryDirectory() as directory, ExitStack() as cleanup:
        gputap = Commands(Path(directory), cleanup)
        gputap.environment = {k: v for k, v in gputap.environment.items() if k[:5] != "OTEL_"}
        gputap.collector(env={"GPUTAP_IDLE_AFTER_S": "12"})
        start_jobs(gputap)
        with closing(Terminal([*GPUTAP, "top"], gputap.environment, COLUMNS, ROWS)) as terminal:
            terminal.until(lambda text: "Idle holder" in text and "Not traced" in text)
            photograph(terminal.screen, Path(__file__).with_name("top.png"))


if __name__ == "__main__":
    main()
