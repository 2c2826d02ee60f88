"""`webhook CERTIFICATE_FOLDER SERVICE SETUP`: sidecar mode's injector."""

import logging
import os
import platform
import signal
import socket
from pathlib import Path

import msgspec
import trio

from telemetry.errors import GputapError, SettingsError
from telemetry.exporters.prometheus.listener import open_listener
from telemetry.inject.kubernetes.api import open_api
from telemetry.inject.webhook import server, switch
from telemetry.inject.webhook.certificate import Certificate
from telemetry.inject.webhook.cluster import Cluster
from telemetry.inject.webhook.constraints import amount
from telemetry.inject.webhook.model import Setup

_SECURE_PORT = 8443
_PLAIN_PORT = 8080  # The Service's too.
# The API server goes on calling for a moment after a pod is told to end.
_LINGER_S = 3.0
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def main(arguments: list[str]) -> int:
    certificate_folder, service, text = arguments
    setup = _read_setup(text, service)
    certificate = Certificate(Path(certificate_folder))
    with open_listener("::", _SECURE_PORT) as secure, open_listener("::", _PLAIN_PORT) as plain:
        try:
            trio.run(_serve_until_signalled, secure, plain, certificate, setup)
        except* GputapError as group:
            raise group.exceptions[0] from None
    return 0


def _read_setup(text: str, service: str) -> Setup:
    try:
        setup = msgspec.json.decode(text, type=Setup)
        for share in setup.share.values():
            amount(share)
    except ValueError as error:
        raise SettingsError(f"cannot use the chart's values: {error}; use this release's") from None
    # The address spares the cluster's DNS. The name still holds if the Service is made anew.
    address = os.getenv(f"{service.partition('.')[0].upper().replace('-', '_')}_SERVICE_HOST", "")
    hosts = filter(None, [f"[{address}]" if ":" in address else address, service])
    machine = platform.machine()
    return msgspec.structs.replace(
        setup,
        switch_urls=[f"http://{host}:{_PLAIN_PORT}{switch.PATH}" for host in hosts],
        architectures=setup.architectures or [_ARCHITECTURES.get(machine, machine)],
    )


async def _serve_until_signalled(
    secure: socket.socket, plain: socket.socket, certificate: Certificate, setup: Setup
) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with open_api(os.environ) as api, trio.open_nursery() as nursery:
            constraints_of = Cluster(api).constraints_of
            nursery.start_soon(server.serve, secure, plain, certificate, constraints_of, setup)
            state = f"injecting {setup.image}" if setup.policy.enabled else "the switch is off"
            logging.getLogger("gputap").info("%s", state)
            await anext(signals)
            await trio.sleep(_LINGER_S)
            nursery.cancel_scope.cancel()
