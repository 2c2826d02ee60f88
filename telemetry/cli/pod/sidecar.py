"""`sidecar LEVEL_FILE SWITCH INTERVAL_S [URL ...]`: the collector in a traced pod."""

import logging
import signal
from argparse import Namespace
from pathlib import Path

from telemetry.inject.webhook.keeper import STOPS, keep_running


def main(arguments: list[str]) -> int:
    def work() -> int:
        try:
            _collect(*arguments)
        except Exception as error:
            logging.getLogger("gputap").error("cannot collect: %s", _explain(error))
            return 1
        return 0

    keep_running(work)
    return 0


def _collect(level_file: str, switch: str, interval_s: str, *urls: str) -> None:
    # Here, so that the first process stays small, and a short Job's end is not missed meanwhile.
    import msgspec
    import trio

    from telemetry.cli.collect import serve
    from telemetry.cli.options import directory_of, settings_from
    from telemetry.events import Level
    from telemetry.inject.webhook.steering import Steering
    from telemetry.inject.webhook.switch import Switch
    from telemetry.service import Service

    settings = settings_from(Namespace(name="collect", config=None))
    at_admission = msgspec.json.decode(switch, type=Switch)
    memory = directory_of(settings) / "switch.json"
    steering = Steering(Path(level_file), at_admission, memory, urls, float(interval_s))

    async def steer(service: Service, task_status: trio.TaskStatus[None]) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)  # The collector is listening by now.

        def set_levels(level: Level, most: Level) -> None:
            service.collector.set_max_level(most)
            service.collector.set_level(level)

        await steering.run(set_levels, task_status=task_status)

    serve(settings, steer)


def _explain(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _explain(error.exceptions[0])
    return str(error) or type(error).__name__
