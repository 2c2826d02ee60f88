"""Node mode: what the runtime sends the plugin, and what the plugin leaves for the collector."""

import struct
from contextlib import ExitStack
from pathlib import Path

import msgspec
import trio

from telemetry.inject.kubernetes.selection import Policy
from telemetry.inject.nri.adjustment import adjustment, obstacle
from telemetry.inject.nri.fields import ProtocolError
from telemetry.inject.nri.session import serve_runtime
from telemetry.protobuf import delimited, integer, text
from tests.fuzz import collecting
from tests.fuzz.commands import refusal_of
from tests.fuzz.effort import fuzz
from tests.fuzz.limits import capped
from tests.fuzz.mutation import TEXTS, mutate_bytes, mutate_tree
from tests.fuzz.segments import FIXTURES, planted
from tests.fuzz.vandal import MEANINGFUL_KEYS
from tests.kubernetes.node.runtime import Runtime

_MOUNT = {1: b"/var/run/data", 3: b"/data", 4: b"ro"}
_CONTAINER = {1: b"id", 3: b"main", 4: 3, 8: b"LD_PRELOAD=/a.so /b.so", 9: _MOUNT}
_SANDBOX = {1: b"id", 2: b"train", 3: b"uid", 4: b"team", 6: {1: b"key", 2: b"value"}, 7: b"runc"}
_CALLS = {
    "Configure": {2: b"containerd", 3: b"2.0"},
    "Synchronize": {1: _SANDBOX, 2: _CONTAINER, 3: 1},
    "CreateContainer": {1: _SANDBOX, 2: _CONTAINER},
    "RemoveContainer": {1: _SANDBOX, 2: _CONTAINER},
    "StateChange": {1: 11, 2: _SANDBOX, 3: _CONTAINER},
}


class TracingAll:
    """Decides as the plugin does, and mounts nothing."""

    async def create(self, sandbox, container):
        if obstacle(sandbox, container):
            return None
        return adjustment(container, Policy(), "light", Path("/lib"), Path("/segments"))

    def ignore(self, *_):
        pass

    synchronize = disconnected = sandbox_ended = container_removed = ignore


def encoded(message):
    if not isinstance(message, dict):
        return message if isinstance(message, bytes) else str(message).encode()
    return b"".join(
        integer(number, value % 2**64) if type(value) is int else delimited(number, encoded(value))
        for number, value in message.items()
        if 0 < number < 2**29
    )


async def with_a_plugin(socket_path, talk, *arguments):
    socket_path.unlink(missing_ok=True)
    with trio.socket.socket(trio.socket.AF_UNIX) as socket, trio.fail_after(60):
        await socket.bind(str(socket_path))
        socket.listen()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve_runtime, socket_path, TracingAll())
            runtime = Runtime(await trio.SocketListener(socket).accept())
            await runtime.handshake()
            await talk(runtime, *arguments)
            nursery.cancel_scope.cancel()


async def call_oddly(runtime, rng):
    for method, sound in rng.choices(list(_CALLS.items()), k=10):
        odd = [encoded(mutate_tree(rng, sound)), mutate_bytes(rng, encoded(sound))]
        await runtime.call(method, rng.choice(odd))
    call = text(2, "Synchronize")
    chunk = struct.pack(">IIIIBB", 1, 10 + len(call), len(call), 1, 1, 0) + call
    await collecting.exchange(runtime.stream, mutate_bytes(rng, chunk * 2))


def test_the_plugin_answers_every_call_and_outlives_any_bytes(tmp_path, caplog):
    def trial(rng):
        caplog.clear()
        trio.run(with_a_plugin, tmp_path / "nri.sock", call_oddly, rng)
        for record in caplog.records:
            if record.exc_info and record.exc_info[0] is not ProtocolError:
                raise record.exc_info[1]

    fuzz(trial, quick=20)


def test_the_plugin_hangs_up_on_a_huge_message(tmp_path):
    async def announce(runtime):
        await runtime.stream.send_all(struct.pack(">II", 1, 2**32 - 1))
        assert await runtime.stream.receive_some() == b""

    with capped():
        trio.run(with_a_plugin, tmp_path / "nri.sock", announce)


async def collect_from_pods(directory):
    async with collecting.collector(directory) as running:
        await running.first_batches(1)
        assert await trio.to_thread.run_sync(refusal_of, "status") is None
        assert b"gputap_kernel" in await running.http(b"GET /metrics HTTP/1.0\r\n\r\n")


def test_no_pod_file_stops_the_collector(tmp_path, sound_segments, monkeypatch):
    directory, sound = tmp_path / "d", (FIXTURES / "pod-v1.json").read_bytes()
    monkeypatch.setenv("GPUTAP_DIR", str(directory))

    def odd_file(rng):
        pod = msgspec.json.decode(sound)
        pod["attributes"][rng.choice(MEANINGFUL_KEYS)] = rng.choice(TEXTS)
        trees = [pod, mutate_tree(rng, pod), mutate_tree(rng, pod)]
        return rng.choice([mutate_bytes(rng, sound), *map(msgspec.json.encode, trees)])

    def trial(rng):
        collecting.emptied(directory)
        with ExitStack() as stack:
            for number in range(6):
                folder = directory / "pods" / f"{number}_main"
                (folder / "segments").mkdir(parents=True)
                (folder / "pod.json").write_bytes(odd_file(rng) if number else sound)
                stack.enter_context(planted(folder / "segments", sound_segments[1:]))
            (directory / "pods").chmod(0o755)
            collecting.run(collect_from_pods, directory)

    fuzz(trial, quick=1)
