"""A little of everything in one framework, which is named by the argument."""

import sys

from benchmarks.gpu.programs import answer

STEPS = 20


def layer_and_batch():
    import torch

    layer = torch.nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True)
    return layer.to("cuda", torch.bfloat16), torch.randn(4, 64, 256, dtype=torch.bfloat16)


def torch_eager():
    import torch

    layer, batch = layer_and_batch()
    optimizer, pinned = torch.optim.AdamW(layer.parameters()), batch.pin_memory()
    for step in range(STEPS):
        inputs = pinned.to("cuda", non_blocking=True) if step % 2 else batch.to("cuda")
        loss = layer(inputs.clone()).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    torch.cuda.synchronize()


def torch_graphs():
    import torch

    layer, batch = layer_and_batch()
    inputs, graph = batch.to("cuda"), torch.cuda.CUDAGraph()
    with torch.no_grad():
        with torch.cuda.stream(torch.cuda.Stream()):
            layer(inputs)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            outputs = layer(inputs)
    for _ in range(STEPS):
        inputs.copy_(batch)
        graph.replay()
        outputs.cpu()


def torch_compile():
    import torch

    @torch.compile(options={"triton.cudagraphs": True, "compile_threads": 1})
    def step(values):
        return torch.softmax(torch.relu(values @ values) + 1, dim=1)

    values = torch.randn(256, 256).to("cuda")
    for _ in range(STEPS):
        step(values).cpu()


def jax():
    import jax
    import numpy

    @jax.jit
    def step(values):
        for _ in range(4):
            values = jax.nn.softmax(jax.numpy.tanh(values @ values))
        return values

    assert jax.default_backend() == "gpu"
    for _ in range(STEPS):
        values = jax.device_put(numpy.ones((256, 256), numpy.float32))
        numpy.asarray(step(values) + 1)


def cupy():
    import cupy
    import numpy

    twice = cupy.RawKernel('extern "C" __global__ void twice(float *x) { *x *= 2; }', "twice")
    for _ in range(STEPS):
        values = cupy.asarray(numpy.ones((256, 256), numpy.float32))
        twice((1,), (1,), (values,))
        (values @ values.copy() + cupy.zeros_like(values)).sum(axis=0).get()


def triton():
    import torch

    from benchmarks.gpu.programs.triton_kernel import add_one

    total = torch.zeros(1, dtype=torch.int32).to("cuda")
    for _ in range(STEPS):
        add_one[(1,)](total)
    assert total.item() == STEPS


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    answer("done")
    sys.stdin.read()
