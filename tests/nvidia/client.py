"""Runs a test's scenario against libcuda.so.1, reaching the driver as the CUDA runtime does.

    python client.py SOURCE ARGUMENTS

SOURCE defines one function. It gets a `Cuda` and the JSON ARGUMENTS, and its result is printed.
"""

import ctypes
import json
import os
import struct
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

US, MS = 1_000, 1_000_000


class Driver:
    """Calls the driver's functions by name, with integers or bytes for every argument."""

    def __init__(self, version=13000, per_thread=False):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.version, self.flags = version, 2 if per_thread else 0
        self.functions = {}

    def find(self, name):
        if name not in self.functions:
            found = ctypes.c_void_p()
            self.library.cuGetProcAddress_v2(
                name.encode(), ctypes.byref(found), self.version, self.flags, None
            )
            self.functions[name] = ctypes.CFUNCTYPE(ctypes.c_int)(found.value)
        return self.functions[name]

    def attempt(self, name, *arguments):
        words = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
        return self.find(name)(*words)

    def call(self, name, *arguments):
        if result := self.attempt(name, *arguments):
            raise RuntimeError(f"{name} gave {result}")

    def get(self, name, *arguments):
        """Call a function that answers through its first argument."""
        answer = ctypes.c_uint64()
        self.call(name, ctypes.byref(answer), *arguments)
        return answer.value


class Cuda(Driver):
    def use(self, device=0):
        self.call("cuInit", 0)
        context = self.get("cuDevicePrimaryCtxRetain", device)
        self.call("cuCtxPushCurrent", context)
        return context

    def kernel(self, name, ns_per_block=US, blocking=False):
        image = f"{ns_per_block} {'blocking' * blocking}".encode()
        return self.get("cuModuleGetFunction", self.get("cuModuleLoadData", image), name.encode())

    def loaded_kernel(self, *arguments):
        """Its first launch will not wait for the device."""
        self.call("cuFuncLoad", kernel := self.kernel(*arguments))
        return kernel

    def hold(self, stream=0):
        """Makes the stream wait until the result's `value` is 1."""
        word = ctypes.c_uint32()
        self.call("cuStreamWaitValue32", stream, ctypes.byref(word), 1, 0)
        return word

    def library_kernel(self, name, ns_per_block=US):
        library = self.get("cuLibraryLoadData", str(ns_per_block).encode())
        return self.get("cuLibraryGetKernel", library, name.encode())

    def launch(self, kernel, times=1, *, stream=0, blocks=1):
        for _ in range(times):
            self.call("cuLaunchKernel", kernel, blocks, 1, 1, 32, 2, 1, 0, stream, 0, 0)

    def stream(self):
        return self.get("cuStreamCreate", 1)

    def wait(self):
        self.call("cuCtxSynchronize", 0)  # From CUDA 13 on, it takes a context.

    @contextmanager
    def capture(self):
        capture, graph = SimpleNamespace(stream=self.stream()), ctypes.c_uint64()
        self.call("cuStreamBeginCapture", capture.stream, 0)
        yield capture
        self.call("cuStreamEndCapture", capture.stream, ctypes.byref(graph))
        capture.graph = graph.value

    def graph_of(self, *kernels):
        with self.capture() as capture:
            for kernel in kernels:
                self.launch(kernel, stream=capture.stream)
        return capture.graph

    def nodes_of(self, graph):
        """In the order in which they were added."""
        nodes, count = (ctypes.c_uint64 * 64)(), ctypes.c_size_t(64)
        self.call("cuGraphGetNodes", graph, nodes, ctypes.byref(count))
        return nodes[: count.value][::-1]

    def instantiate(self, graph):
        return self.get("cuGraphInstantiateWithFlags", graph, 0)

    def replay(self, executable, times=1):
        for _ in range(times):
            self.call("cuGraphLaunch", executable, 0)
        self.wait()

    def in_threads(self, work, count=1):
        """Run `work` on new threads that share this one's context, and wait for them."""
        context, finished = self.get("cuCtxGetCurrent"), []

        def run():
            self.call("cuCtxPushCurrent", context)
            finished.append(work())

        threads = [threading.Thread(target=run) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len(finished) == count


def main():
    # What scenarios may use of their test module's globals.
    shared = {"ctypes": ctypes, "os": os, "struct": struct, "sys": sys, "time": time}
    shared["threading"] = threading
    defined = {}
    exec(sys.argv[1], shared | {"Cuda": Cuda, "US": US, "MS": MS}, defined)
    (scenario,) = defined.values()
    print(json.dumps(scenario(Cuda(), *json.loads(sys.argv[2]))))


if __name__ == "__main__":
    main()
