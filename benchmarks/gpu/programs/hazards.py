"""What a hook could harm in PyTorch. Each checks its own results."""

import sys
import threading
from collections import Counter

import torch

from benchmarks.gpu import stress, workloads
from benchmarks.gpu.programs import answer, frameworks


def stressed(scenario):
    torch.zeros(1, device="cuda").add_(1)
    stress.SCENARIOS[scenario](stress.for_seconds(0.2))
    reader = threading.Thread(target=sys.stdin.readline, daemon=True)
    reader.start()
    answer("running")
    answer(stress.SCENARIOS[scenario](reader.is_alive))
    sys.stdin.read()


def load_in_forked_workers():
    rows = torch.utils.data.TensorDataset(torch.arange(4096))
    loader = torch.utils.data.DataLoader(
        rows, batch_size=64, num_workers=2, pin_memory=True, multiprocessing_context="fork"
    )
    total = torch.zeros((), dtype=torch.int64, device="cuda")
    for _ in range(3):  # Each pass forks anew, with launches in flight.
        for (batch,) in loader:
            total += batch.to("cuda", non_blocking=True).sum()
    assert total.item() == 3 * sum(range(4096))


def run_out_of_memory():
    too_much = 2 * torch.cuda.get_device_properties(0).total_memory
    try:
        torch.empty(too_much, dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        assert torch.ones(1000, device="cuda").sum().item() == 1000
    else:
        raise AssertionError("the allocation succeeded")


def leave_work_in_flight():
    counter, graph = torch.zeros(1, device="cuda").add_(1), torch.cuda.CUDAGraph()
    torch.cuda._sleep(1)
    with torch.cuda.graph(graph):
        counter.add_(1)
    graph.replay()
    torch.cuda.synchronize()
    for _ in range(10):
        torch.cuda._sleep(200_000_000)  # Cycles: a tenth of a second.
        counter.add_(1)
        graph.replay()
    assert not torch.cuda.current_stream().query()


def mishaps():
    torch.zeros(1, device="cuda").add_(1)
    load_in_forked_workers()
    run_out_of_memory()
    answer("survived")
    sys.stdin.read()
    leave_work_in_flight()


def profiled():
    with workloads.profiler() as profile:
        frameworks.torch_eager()
        frameworks.torch_graphs()
    answer(Counter(name for _, _, name in workloads.kernels_of(profile)))
    sys.stdin.read()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
