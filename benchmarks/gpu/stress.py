"""Does a hook harm a busy program? Every result is checked.

python stress.py threads|capture SECONDS
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

Running = Callable[[], bool]


def for_seconds(seconds: float) -> Running:
    until = time.monotonic() + seconds
    return lambda: time.monotonic() < until


def multiply(running: Running) -> int:
    """Launch and wait on a stream of this thread's own."""
    steps = 0
    with torch.cuda.stream(torch.cuda.Stream()):
        ones = torch.ones(256, 256, device="cuda")
        while running():
            assert (ones @ ones).sum().item() == 256**3
            steps += 1
    return steps


def threads(running: Running) -> int:
    with ThreadPoolExecutor(4) as pool:
        return sum(pool.map(multiply, [running] * 4))


def capture(running: Running) -> int:
    """Keep capturing new graphs, replaying recent ones and dropping old ones."""
    steps, recent = 0, []
    while running():
        counter, graph = torch.zeros(8, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(200):
                counter.add_(1)
        recent = [*recent[-20:], (graph, counter)]
        for graph, counter in recent:
            counter.zero_()
            graph.replay()
            assert counter[0].item() == 200
        steps += 1
    return steps


SCENARIOS = {"threads": threads, "capture": capture}

if __name__ == "__main__":
    scenario = SCENARIOS[sys.argv[1]]
    torch.zeros(1, device="cuda").add_(1)
    print(sys.argv[1], "ok:", scenario(for_seconds(float(sys.argv[2]))), "steps")
