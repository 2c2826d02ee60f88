"""A timed launch whose stream waits for something else."""

import time

from tests.nvidia.client import MS
from tests.nvidia.cupti_rig import gpu_of, start, step
from tests.support.tracing import Tracer, wait_for


def test_a_launch_is_neither_busy_nor_old_until_it_begins(rig):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.loaded_kernel("endless", 10**12)
        cuda.launch(cuda.loaded_kernel("first"))
        cuda.wait()
        word = cuda.hold()
        cuda.launch(kernel)
        time.sleep(1.5)
        print(flush=True)
        input()
        word.value = 1
        print(flush=True)
        input()

    with Tracer() as tracer:
        child = start(tracer, rig, scenario)
        waiting = gpu_of(tracer)
        assert (waiting.oldest_age_ns, waiting.busy_ns < MS) == (0, True)
        released_ns = time.monotonic_ns()
        step(child)
        running = wait_for(lambda: (gpu := gpu_of(tracer)).busy_ns > 100 * MS and gpu)
        assert running.oldest_age_ns < time.monotonic_ns() - released_ns + 750 * MS
