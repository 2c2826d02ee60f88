"""PyTorch workloads to trace and to measure with. Weights are random: nothing is downloaded.

python workloads.py train --steps 100
"""

import argparse
import hashlib
import os
import time
from collections.abc import Callable, Iterator

import torch

# A workload builds its state and returns this: one unit of work, which gives its result.
Step = Callable[[], torch.Tensor]
# Where the host is the bottleneck, a step calls this about once a millisecond.
Pause = Callable[[], None]


def _carry_on() -> None:
    pass


def tiny(pause: Pause = _carry_on) -> Step:
    """The worst case: nothing but launches of a one-element kernel."""
    counter = torch.zeros(1, device="cuda")

    def step() -> torch.Tensor:
        for _ in range(25):
            for _ in range(40):
                counter.add_(1)
            pause()
        return counter

    return step


def _llama() -> torch.nn.Module:
    import transformers  # Slow, and not every workload needs it.

    config = transformers.LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=16,
        num_attention_heads=16, num_key_value_heads=4, vocab_size=32000,
    )  # fmt: skip
    with torch.device("cuda"):
        return transformers.LlamaForCausalLM(config).to(torch.bfloat16)


def _after(pause: Pause, forward: Callable) -> Callable:
    def paused(*arguments, **options):
        pause()
        return forward(*arguments, **options)

    return paused


def eager_decode(pause: Pause = _carry_on) -> Step:
    """One-token forward passes, launched one kernel at a time: the host is the bottleneck."""
    model = _llama().eval()
    tokens = torch.randint(32000, (8, 1), device="cuda")
    for layer in model.model.layers:
        layer.forward = _after(pause, layer.forward)

    @torch.no_grad()
    def step() -> torch.Tensor:
        return model(tokens, use_cache=False).logits

    return step


def graph_decode() -> Step:
    """The same pass replayed as a CUDA graph, as inference servers do."""
    forward = eager_decode()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        for _ in range(3):
            forward()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = forward()

    def step(keep_weights_alive: Step = forward) -> torch.Tensor:
        graph.replay()
        return logits

    return step


def train() -> Step:
    """A training step with a host-to-device copy of its batch: the GPU is the bottleneck."""
    model = _llama().train()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    batch = torch.randint(32000, (4, 2048)).pin_memory()

    def step() -> torch.Tensor:
        tokens = batch.to("cuda", non_blocking=True)
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


WORKLOADS = {build.__name__: build for build in (tiny, eager_decode, graph_decode, train)}
HOST_BOUND = ("tiny", "eager_decode")


def profiler() -> torch.profiler.profile:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def kernels_of(profile: torch.profiler.profile) -> Iterator[tuple[int, int, str]]:
    """Each kernel's start and end in nanoseconds, and its name."""
    for event in profile.profiler.kineto_results.events():
        on_gpu = event.device_type() == torch.autograd.DeviceType.CUDA
        if on_gpu and not event.name().startswith(("Memcpy", "Memset")):
            yield event.start_ns(), event.start_ns() + event.duration_ns(), event.name()


def run(name: str, steps: int) -> None:
    torch.manual_seed(0)
    step = WORKLOADS[name]()
    start = time.perf_counter()
    for _ in range(steps):
        result = step()
        torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    checksum = hashlib.sha256(result.cpu().float().numpy().tobytes()).hexdigest()[:16]
    print(f"{name}: {steps} steps in {seconds:.2f} s, checksum {checksum}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run one PyTorch workload on the GPU.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--deterministic", action="store_true", help="so that checksums repeat")
    args = parser.parse_args()
    if args.steps < 1:
        parser.error("--steps must be at least 1")
    if args.deterministic:
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.use_deterministic_algorithms(True)
    run(args.workload, args.steps)


if __name__ == "__main__":
    main()
