"""The conversation with the container runtime, taken up again whenever it ends."""

import logging
from contextlib import aclosing
from pathlib import Path
from typing import NoReturn, Protocol

import trio

from telemetry.inject.nri import messages
from telemetry.inject.nri.fields import Fields, ProtocolError
from telemetry.inject.nri.messages import Adjustment, Container, Event, Sandbox
from telemetry.inject.nri.ttrpc import Call, Connection

RETRY_S = 1

# An older runtime that cannot fit its containers into one message leaves the plugin connected,
# and never calls it.
HANDSHAKE_S = 30

_log = logging.getLogger("gputap")


class Handler(Protocol):
    def synchronize(self, containers: list[Container]) -> None: ...
    def disconnected(self) -> None: ...
    async def create(self, sandbox: Sandbox, container: Container) -> Adjustment | None: ...
    def sandbox_ended(self, sandbox_id: str) -> None: ...
    def container_removed(self, container_id: str) -> None: ...


async def serve_runtime(socket: Path, handler: Handler) -> NoReturn:
    """A runtime that restarts makes a new socket, so this connects by name each time."""
    last_trouble = None
    while True:
        session = _Session(handler)
        try:
            async with await trio.open_unix_socket(socket) as stream:
                trouble = await session.run(Connection(stream))
        except (FileNotFoundError, ConnectionRefusedError):
            trouble = (
                f"nothing listens at {socket}: the container runtime is down, or has NRI off. "
                'For containerd 1.7, set disable = false under [plugins."io.containerd.nri.v1.nri"]'
                "; or install the chart with mode=sidecar"
            )
        except (OSError, trio.BrokenResourceError, ProtocolError) as error:
            trouble = f"cannot talk to the container runtime at {socket}: {error}"
        handler.disconnected()
        if session.is_synchronized or trouble != last_trouble:
            _log.warning("new containers start untraced, since %s", trouble)
        last_trouble = trouble
        await trio.sleep(RETRY_S)


class _Session:
    def __init__(self, handler: Handler) -> None:
        self.is_synchronized = False
        self._handler = handler
        self._runtime = "the container runtime"
        self._containers: list[Container] = []

    async def run(self, connection: Connection) -> str:
        """Returns why it ended."""
        with trio.move_on_after(HANDSHAKE_S) as handshake:
            await connection.call_once(
                messages.RUNTIME_SERVICE, "RegisterPlugin", messages.registration()
            )
            async with aclosing(connection.calls()) as calls:
                async for call in calls:
                    await connection.answer(call, await self._result_whatever_happens(call))
                    if self.is_synchronized:
                        handshake.deadline = float("inf")
            return f"{self._runtime} hung up"
        return f"{self._runtime} did not list its containers; its own log says why"

    async def _result_whatever_happens(self, call: Call) -> bytes:
        """To every call, an empty message means 'no change'."""
        try:
            return await self._result(call.method, Fields(call.arguments))
        except Exception as error:
            _log.error("could not handle the container runtime's %s: %r", call.method, error)
            return b""

    async def _result(self, method: str, arguments: Fields) -> bytes:
        match method:
            case "Configure":
                self._runtime = f"{arguments.text(2)} {arguments.text(3)}"
                return messages.subscription()
            case "Synchronize":
                return self._synchronize(arguments)
            case "CreateContainer":
                adjustment = await self._handler.create(
                    messages.read_sandbox(arguments.message(1)),
                    messages.read_container(arguments.message(2)),
                )
                return messages.adjusted(adjustment) if adjustment else b""
            # Newer runtimes have a method for each event, and older ones StateChange for all.
            case "StopPodSandbox" | "RemovePodSandbox":
                self._handler.sandbox_ended(arguments.message(1).text(1))
            case "RemoveContainer":
                self._handler.container_removed(arguments.message(2).text(1))
            case "StateChange" if arguments.number(1) == Event.REMOVE_CONTAINER:
                self._handler.container_removed(arguments.message(3).text(1))
            case "StateChange" if arguments.number(1) in (Event.STOP_SANDBOX, Event.REMOVE_SANDBOX):
                self._handler.sandbox_ended(arguments.message(2).text(1))
        return b""

    def _synchronize(self, arguments: Fields) -> bytes:
        """A long list comes in parts."""
        self._containers += map(messages.read_container, arguments.messages(2))
        expects_more = bool(arguments.number(3))
        if not expects_more:
            containers, self._containers = self._containers, []
            self._handler.synchronize(containers)
            self.is_synchronized = True
            _log.info("registered with %s", self._runtime)
        return messages.synchronized(expects_more=expects_more)
