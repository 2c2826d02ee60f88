"""A batching server in small: the request's thread has the span, and the engine's launches."""

from concurrent.futures import ThreadPoolExecutor

from gpus import Cuda
from opentelemetry import trace

gpu = Cuda(b"100")
stream = gpu.stream()


def step():
    gpu.launch(1, stream)
    gpu.wait(stream)


with ThreadPoolExecutor(1) as engine, trace.get_tracer("server").start_as_current_span("request"):
    engine.submit(step).result()
