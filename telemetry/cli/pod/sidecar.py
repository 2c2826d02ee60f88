"""`sidecar LEVEL_FILE SWITCH INTERVAL_S [URL ...]`: the collector in a traced pod.

It ends only when told to. A pod whose sidecar has ended is not ready, and leaves its Service.
"""

import logging
import os
import signal
import socket
import sys
from argparse import Namespace
from pathlib import Path

_STOPS = {signal.SIGINT, signal.SIGTERM}
_RETRY_S = 30

_log = logging.getLogger("gputap")


def main(arguments: list[str]) -> int:
    # A container's first process is not sent a signal that it neither handles nor blocks, and a
    # short Job may end while we are still importing.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        _collect(*arguments)
    except Exception as error:
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        _log.error("%s", _explain(error))
        if not signal.sigtimedwait(_STOPS, _RETRY_S):
            os.execv(sys.executable, sys.orig_argv)
    return 0


def _collect(level_file: str, switch: str, interval_s: str, *urls: str) -> None:
    import msgspec
    import trio

    from telemetry.cli.collect import serve
    from telemetry.cli.options import directory_of, settings_from
    from telemetry.inject.webhook.steering import Steering
    from telemetry.inject.webhook.switch import Switch
    from telemetry.service import Service

    settings = settings_from(Namespace(name="collect", config=None))
    at_admission = msgspec.json.decode(switch, type=Switch)
    memory = directory_of(settings) / "switch.json"
    steering = Steering(Path(level_file), at_admission, memory, urls, float(interval_s))

    async def steer(service: Service, task_status: trio.TaskStatus[None]) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)  # The collector is listening by now.
        await steering.run(service.collector.set_level, task_status=task_status)

    serve(msgspec.structs.replace(settings, listen=_usable(settings.listen)), steer)


def _usable(address: tuple[str, int] | None) -> tuple[str, int] | None:
    """Some nodes have no IPv6."""
    return ("0.0.0.0", address[1]) if address and not socket.has_dualstack_ipv6() else address


def _explain(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _explain(error.exceptions[0])
    return f"cannot collect, and will try again in {_RETRY_S} s: {error or type(error).__name__}"
