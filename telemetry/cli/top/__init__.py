"""`gputap top`: a live view by GPU, process and kernel."""

import io
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

import trio

from telemetry.cli.options import readable_directory_of, seconds_from, settings_from
from telemetry.cli.top.frame import View, plain_frame
from telemetry.cli.top.lines import Painter
from telemetry.cli.top.screen import Screen
from telemetry.cli.top.survey import Survey, surveying
from telemetry.collector.segment_file import allow_many_segments
from telemetry.config import Settings

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_STEPS = {"up": -1, "down": 1, "page up": -10, "page down": 10}


def main(arguments: Namespace) -> int:
    settings = settings_from(arguments)
    directory = readable_directory_of(settings)
    interval_s = seconds_from("--interval", arguments.interval, least_s=1, most_s=3600)
    allow_many_segments()
    is_terminal = sys.stdout and sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb"
    try:
        if is_terminal and arguments.frames is None:
            logging.disable()  # A line on standard error would tear the screen.
            return trio.run(_show_live, directory, settings, interval_s)
        trio.run(_print_frames, directory, settings, interval_s, arguments.frames or 1)
    except* (OSError, KeyboardInterrupt) as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    return 0


async def _print_frames(directory: Path, settings: Settings, interval_s: float, count: int) -> None:
    stream = sys.stdout or io.StringIO()
    painter = Painter(stream, styled=False)
    async with surveying(directory, settings) as survey:
        picture = await survey.settled_look()
        for index in range(count):
            if index:
                await trio.sleep(interval_s)
                picture = await survey.look()
            lines = map(painter.paint, plain_frame(picture, painter.width_of_a_page()))
            print("\n" * bool(index) + "\n".join(lines), file=stream, flush=True)


async def _show_live(directory: Path, settings: Settings, interval_s: float) -> int:
    view, screen, status = View(), Screen(sys.stdout), 0

    def draw() -> None:
        screen.show(view.frame(*screen.size()))

    async def keep_looking(survey: Survey) -> None:
        draw()
        while True:
            next_at = trio.current_time() + interval_s
            view.show(await survey.look())
            draw()
            await trio.sleep_until(next_at)

    async def obey_keys() -> None:
        async for key in screen.keys():
            if key == "quit":
                nursery.cancel_scope.cancel()
            else:
                view.move(_STEPS[key])
                draw()

    async def obey_signals(signals: AsyncIterator[int]) -> None:
        nonlocal status
        async for number in signals:
            if number in _ENDINGS:
                status = 128 + number
                return
            if number == signal.SIGTSTP:
                screen.suspend()
            screen.refresh()
            draw()

    wanted = (*_ENDINGS, signal.SIGTSTP, signal.SIGCONT, signal.SIGWINCH)
    with trio.open_signal_receiver(*wanted) as signals, closing(screen):
        async with surveying(directory, settings) as survey, trio.open_nursery() as nursery:
            nursery.start_soon(keep_looking, survey)
            nursery.start_soon(obey_keys)
            await obey_signals(signals)
            nursery.cancel_scope.cancel()
    return status
