"""The commands, run in this process. Anything but a GputapError would have been a traceback."""

import io
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module

import trio

from telemetry.cli.parser import build_parser
from telemetry.collector.station import answer_requests, take_station
from telemetry.errors import GputapError

_parser = cache(build_parser)


def refusal_of(*words):
    arguments = _parser().parse_args(list(map(str, words)))
    try:
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            import_module(f"telemetry.cli.{arguments.name}").main(arguments)
    except GputapError as error:
        return str(error)
    return None


async def answered_with(answer, directory, words):
    """The refusal of a command whose collector always gives this answer."""
    with take_station(directory) as listener:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(answer_requests, listener, lambda request, uid: answer)
            refusal = await trio.to_thread.run_sync(refusal_of, *words)
            nursery.cancel_scope.cancel()
    return refusal
