"""Node mode's plugin. With --prepare, it only makes the node's directory ready for a collector."""

import logging
import os
import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio

from telemetry.errors import DirectoryError
from telemetry.inject.kubernetes.api import Api, open_api
from telemetry.inject.nri import folders
from telemetry.inject.nri.cluster import Cluster
from telemetry.inject.nri.plugin import Plugin
from telemetry.inject.nri.session import serve_runtime
from telemetry.inject.nri.turn import as_only_plugin


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        folders.prepare(options.dir)
    except OSError as error:
        raise DirectoryError(
            f"cannot prepare {error.filename}: {error.strerror}; this container must be privileged"
        ) from None
    return 0 if options.prepare else trio.run(_serve_until_signalled, options)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("nri", description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--socket", type=Path)
    parser.add_argument("--segments-mib", type=int)
    parser.add_argument("--node")
    parser.add_argument("--namespace")
    parser.add_argument("--config-map")
    parser.add_argument("--probe-port", type=int)
    return parser


async def _serve_until_signalled(options: Namespace) -> int:
    """Leaves everything in place when it ends, for running pods and for the next plugin."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with open_api(os.environ) as api, trio.open_nursery() as nursery:
            nursery.start_soon(_serve, options, api)
            nursery.start_soon(_end_if_removed, options.socket.parent, nursery.cancel_scope)
            await anext(signals)
            nursery.cancel_scope.cancel()
            return 0
    return 1


async def _serve(options: Namespace, api: Api) -> None:
    while True:
        await _serve_a_turn(options, api)


async def _serve_a_turn(options: Namespace, api: Api) -> None:
    cluster = Cluster(options.node, options.namespace, options.config_map)
    plugin = Plugin(options.dir, options.segments_mib, cluster)
    async with (
        as_only_plugin(options.dir, lambda: plugin.is_ready),
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(cluster.follow, api)
        nursery.start_soon(serve_runtime, options.socket, plugin)
        nursery.start_soon(plugin.follow_levels)
        nursery.start_soon(plugin.upkeep.run)
        nursery.start_soon(trio.serve_tcp, partial(_answer_probe, plugin), options.probe_port)


async def _end_if_removed(folder: Path, serving: trio.CancelScope) -> None:
    """A folder that the node makes again is another, which only a new container can mount."""
    while os.stat(folder).st_nlink:  # noqa: ASYNC110
        await trio.sleep(2)
    logging.getLogger("gputap").error("the folder of the runtime's NRI socket is gone; restarting")
    serving.cancel()


async def _answer_probe(plugin: Plugin, stream: trio.SocketStream) -> None:
    """The same answer to any request."""
    status = b"200 OK" if plugin.is_ready else b"503 Service Unavailable"
    with trio.move_on_after(1), suppress(trio.BrokenResourceError):
        await stream.receive_some()
        await stream.send_all(b"HTTP/1.0 %b\r\nContent-Length: 0\r\n\r\n" % status)
