"""The real commands beside a running program, against the simulator's log."""

import json
import re
import threading
import time
from collections import Counter

import pytest
import trio

from telemetry.config import Settings
from telemetry.inject.environment import hook_variables
from tests.amd.support import DEMANGLED, MIB, shown_name
from tests.export import decode
from tests.export.receiver import Receiver
from tests.rocm_sim import rig
from tests.support.tracing import wait_for

(MANGLED,) = DEMANGLED
# The log has the runtime's own allocations too, and none of those has one of these sizes.
OUR_SIZES = {34 * MIB, 40 * MIB, 64 * MIB, 100 * MIB}


class Program:
    def __init__(self, gputap, command, level):
        rig.require()
        self._log = gputap.directory / "log"
        env = hook_variables(Settings(level=level), {}) | {"SIMKFD_LOG": str(self._log)}
        self.process = gputap.spawn(rig.command(*command.split()), env=env)

    def do(self, *lines):
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline(), self.process.stderr.read()

    def logged(self, event, **fields):
        return rig.read_log(self._log).events(event, **fields)

    def live_bytes(self):
        def total(event):
            sizes = (entry["bytes"] for entry in self.logged(event, place="gpu0"))
            return sum(size for size in sizes if size in OUR_SIZES)

        return total("alloc") - total("free")

    def live_queues(self):
        return len(self.logged("queue_create")) - len(self.logged("queue_destroy"))


def exported_launches(receiver):
    """In the export that a collector sends as soon as it finds a process. Its own metrics may
    come before that, or after.
    """
    bodies = b"".join(receiver.accepted("metrics"))
    return decode.counts(bodies, "gputap.kernel.launches", "gputap.kernel.name")


@pytest.fixture
def backend():
    """A receiver in a thread, since these tests block."""
    receiver, listening, done = Receiver(), threading.Event(), threading.Event()

    async def serve():
        async with trio.open_nursery() as nursery:
            await nursery.start(receiver.serve)
            listening.set()
            await trio.to_thread.run_sync(done.wait)
            nursery.cancel_scope.cancel()

    thread = threading.Thread(target=trio.run, args=[serve], daemon=True)
    thread.start()
    assert listening.wait(20)
    yield receiver
    done.set()
    thread.join()


def shown_by(collector, gputap):
    """The one process, once this collector has it."""

    def processes():
        (directory,) = json.loads(gputap("status", "--json").stdout)["directories"]
        assert directory["collector_pid"] == collector.pid
        return directory["processes"]

    (process,) = wait_for(processes)
    (gpu,) = process["gpus"]
    return process | gpu


@pytest.mark.parametrize("level", ["off", "light", "full"])
def test_a_late_or_restarted_collector_learns_queues_memory_and_names(gputap, backend, level):
    program = Program(gputap, "hsa-resident-client obey", level)
    program.do("allocate 0 64", "allocate 1 34", "create 0", "noop 0 5")
    own_queues, unseen = program.live_queues() - 1, 5 * (level == "off")
    program.do("create 1", "create 2", "destroy 2", "allocate 2 40", "free 1")
    if level == "off":
        assert gputap("level", "full", program.process.pid).returncode == 0
    program.do("sim_busy_gemm 0 3", f"{MANGLED} 1 20")

    def assert_a_new_collector_knows_all():
        backend.requests.clear()
        collector = gputap.collector(env={"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url})
        shown = shown_by(collector, gputap)
        dispatches = Counter(map(shown_name, program.logged("dispatch")[unseen:]))
        assert shown["queues"] == program.live_queues() - own_queues
        assert shown["memory_bytes"] == program.live_bytes() > 0
        assert shown["kernels"] == dispatches.total()
        assert shown["level"] == ("light" if level == "light" else "full")
        assert wait_for(lambda: exported_launches(backend)) == dispatches
        return collector

    first = assert_a_new_collector_knows_all()
    program.do("create 2", "sim_busy 2 7")
    first.kill()
    first.wait()
    program.do("destroy 0", "create 3", "create 4", "free 0", "allocate 3 100")
    program.do("sim_busy_softmax 3 11", "sim_busy_gemm 1 2")
    assert_a_new_collector_knows_all()


def test_a_hip_program_follows_the_level_command(gputap):
    program = Program(gputap, "hip-client on-demand", "off")
    program.do("noop 3")
    collector = gputap.collector()
    shown_by(collector, gputap)

    assert gputap("level", "full", program.process.pid).returncode == 0
    program.do("sim_busy_gemm 40")
    assert gputap("level", "reset", "--all").stdout.endswith("from full to off\n")
    program.do("noop 5")
    gputap.finish(program.process)

    assert len(program.logged("dispatch", kernel="sim_busy_gemm")) == 40
    assert "ended: 40 kernels, 0 events lost" in collector.stderr.readline()


@pytest.mark.parametrize(("level", "with_collector"), [("full", True), ("light", False)])
def test_status_names_a_kernel_that_never_ends(gputap, level, with_collector):
    program = Program(gputap, "hip-client hang 60000", level)
    if with_collector:
        gputap.collector()

    note = rf"{program.process.pid}: sim_hang has been unfinished for [\d.]+ s on GPU-"
    wait_for(lambda: time.sleep(0.5) or re.search(note, gputap("status").stdout), 50)

    ((gpu,),) = (process["gpus"] for process in gputap.processes())
    assert gpu["oldest_suspects"] == [entry["kernel"] for entry in program.logged("hang")]
    assert (gpu["oldest_suspects_complete"], gpu["oldest_age_s"] >= 3) == (True, True)
