"""The conversation with a runtime, on a real socket."""

import socket
import struct
from contextlib import suppress

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from telemetry.inject.nri import session
from telemetry.inject.nri.fields import Fields, ProtocolError
from telemetry.inject.nri.messages import Adjustment
from telemetry.protobuf import delimited, fixed32, integer, text
from tests.kubernetes.node.runtime import Runtime, container, sandbox


class Handler:
    def __init__(self):
        self.told = []

    def synchronize(self, containers):
        self.told.append([each.name for each in containers])

    def disconnected(self):
        pass

    async def create(self, sandbox, container):
        if container.name == "confusing":
            raise KeyError("a bug")
        return Adjustment(container.environment, [])

    def sandbox_ended(self, sandbox_id):
        self.told.append(sandbox_id)

    container_removed = sandbox_ended


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    return "nri.sock"


@pytest.fixture
async def handler(path, nursery, monkeypatch):
    monkeypatch.setattr(session, "RETRY_S", 0.01)
    nursery.start_soon(session.serve_runtime, path, handler := Handler())
    return handler


@pytest.fixture
def start_runtime(path, tmp_path, handler, cleanup):
    async def start(**options):
        (tmp_path / path).unlink(missing_ok=True)
        with trio.socket.socket(socket.AF_UNIX) as listener:
            await listener.bind(path)
            listener.listen()
            connection, _ = await listener.accept()
        return Runtime(trio.SocketStream(cleanup.enter_context(connection)), **options)

    return start


async def logged(caplog, words):
    with trio.fail_after(30):
        while words not in caplog.text:  # noqa: ASYNC110
            await trio.sleep(0.01)


@pytest.mark.parametrize("chunk_bytes", [7, 1 << 20])
async def test_a_long_call_and_its_answer_are_whole_however_they_are_cut(
    start_runtime, chunk_bytes
):
    runtime = await start_runtime(chunk_bytes=chunk_bytes)
    await runtime.handshake()
    value = "é=" * 4000

    changes = await runtime.create(sandbox(), container(env=[f"LONG={value}"]))

    assert changes.mapping(4)["LONG"] == value


async def test_it_asks_to_be_last_and_takes_a_variable_over_from_an_earlier_plugin(start_runtime):
    runtime = await start_runtime()
    registration = await runtime.handshake()

    changes = await runtime.create(sandbox(), container(env=["LD_PRELOAD=theirs.so"]))

    assert registration.message(3).text(2) == "99"
    assert [each.text(1) for each in changes.messages(4)] == ["-LD_PRELOAD", "LD_PRELOAD"]


async def test_a_bug_or_a_strange_call_is_answered_with_no_change_and_no_error(start_runtime):
    runtime = await start_runtime()
    await runtime.handshake()

    assert not (await runtime.create(sandbox(), container("confusing"))).mapping(4)
    assert not (await runtime.call("CreateContainer", b"\xff\xff")).content(1)
    assert not (await runtime.call("SomethingNew", text(1, "news"))).content(1)
    assert (await runtime.create(sandbox(), container(env=["A=1"]))).mapping(4)["A"] == "1"


async def test_containers_that_are_listed_in_parts_are_handed_on_together(start_runtime, handler):
    runtime = await start_runtime()
    await runtime.receive(channel=2)

    first = await runtime.call("Synchronize", delimited(2, container("a")) + integer(3, 1))
    assert (first.number(2), handler.told) == (1, [])
    last = await runtime.call("Synchronize", delimited(2, container("b")))
    assert (last.number(2), handler.told) == (0, [["a", "b"]])


@pytest.mark.parametrize(
    ("method", "arguments", "told"),
    [
        ("StateChange", integer(1, 2) + delimited(2, sandbox()), "sandbox-uid-1"),
        ("StateChange", integer(1, 3) + delimited(2, sandbox()), "sandbox-uid-1"),
        ("StateChange", integer(1, 11) + delimited(3, container()), "id-main"),
        ("StopPodSandbox", delimited(1, sandbox()), "sandbox-uid-1"),
        ("RemovePodSandbox", delimited(1, sandbox()), "sandbox-uid-1"),
        ("RemoveContainer", delimited(1, sandbox()) + delimited(2, container()), "id-main"),
    ],
)
async def test_old_and_new_runtimes_tell_of_an_end(start_runtime, handler, method, arguments, told):
    runtime = await start_runtime()
    await runtime.handshake()

    await runtime.call(method, arguments)

    assert handler.told[-1] == told


async def test_with_nri_off_it_says_so_once_and_registers_when_it_is_on(start_runtime, caplog):
    await logged(caplog, "has NRI off")
    await trio.sleep(0.1)
    assert caplog.text.count("has NRI off") == 1

    await (await start_runtime()).handshake()


async def test_it_registers_again_after_a_restart_a_refusal_and_nonsense(
    start_runtime, handler, caplog
):
    runtime = await start_runtime()
    await runtime.handshake()
    await runtime.stream.aclose()
    await (await start_runtime()).refuse("no strangers")
    await (await start_runtime()).stream.send_all(struct.pack(">II", 1, 1 << 31))

    await (await start_runtime()).handshake()

    assert handler.told == [[], []]
    for words in ("pretend 1.0 hung up", "no strangers", "2147483648 bytes"):
        assert words in caplog.text


async def test_it_gives_up_on_a_runtime_that_never_lists_its_containers(
    start_runtime, monkeypatch, caplog
):
    monkeypatch.setattr(session, "HANDSHAKE_S", 0.05)

    await start_runtime()

    await logged(caplog, "did not list its containers")


def test_fields_of_a_later_release_are_passed_over():
    fields = Fields(fixed32(90, 7) + integer(91, 1 << 63) + text(1, "kept"))

    assert (fields.text(1), fields.text(2), fields.number(3)) == ("kept", "", 0)


@given(st.binary(max_size=30))
def test_any_bytes_are_read_or_refused(message):
    with suppress(ProtocolError):
        Fields(message).text(1)
