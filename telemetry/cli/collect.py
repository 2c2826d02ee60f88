"""`gputap collect`: the service."""

import logging
import signal
import socket
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path

import trio

from telemetry.cli.display.findings_log import FindingLog
from telemetry.cli.display.process_log import ProcessLog
from telemetry.cli.display.wording import describe_delivery
from telemetry.cli.options import directory_of, settings_from
from telemetry.collector.levels import exceeds
from telemetry.collector.segment_file import allow_many_segments
from telemetry.collector.station import take_station
from telemetry.config import Settings
from telemetry.errors import SettingsError
from telemetry.exporters.prometheus.listener import open_listener, url_of
from telemetry.service import Service

_log = logging.getLogger("gputap")


# A task that is started with the service as its argument, and is ready before it runs.
Companion = Callable[..., Awaitable[None]]


def main(arguments: Namespace) -> int:
    serve(settings_from(arguments))
    return 0


def serve(settings: Settings, companion: Companion | None = None) -> None:
    """Until SIGINT or SIGTERM."""
    directory = directory_of(settings)
    _log.setLevel(logging.INFO)
    if exceeds(settings.level, settings.max_level):
        raise SettingsError(
            f"level is {settings.level}, but max_level is {settings.max_level}; "
            "lower the one or raise the other"
        )
    allow_many_segments()
    with (
        take_station(directory) as listener,
        open_listener(*settings.listen) if settings.listen else nullcontext() as web,
    ):
        try:
            trio.run(_serve_until_signalled, directory, settings, listener, web, companion)
        except* SettingsError as group:
            raise _first_of(group) from None


async def _serve_until_signalled(
    directory: Path,
    settings: Settings,
    listener: socket.socket,
    web: socket.socket | None,
    companion: Companion | None,
) -> None:
    service = Service(directory, settings, [FindingLog().add, ProcessLog().tell_if_ended], web=web)
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery, trio.open_nursery() as beside:
            if companion:
                await beside.start(companion, service)
            await nursery.start(service.run, listener, lambda: _announce(directory, service, web))
            await anext(signals)
            beside.cancel_scope.cancel()
            service.watch.phase = "stopping"
            service.collector.stop()
    if service.delivery:
        _log.info("%s", describe_delivery(service.delivery))


def _announce(directory: Path, service: Service, web: socket.socket | None) -> None:
    outlets = [service.delivery.destination] if service.delivery else []
    outlets += [f"{url_of(web)}/metrics"] if web else []
    if outlets:
        _log.info("collecting from %s for %s", directory, " and ".join(outlets))
    else:
        _log.info(
            "collecting from %s; to export, set OTEL_EXPORTER_OTLP_ENDPOINT or --listen", directory
        )


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
