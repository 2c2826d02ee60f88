"""Trio's channels, with fewer turns of its loop. Each costs as much as a step in an idle batch."""

from typing import TypeVar

import trio

_Item = TypeVar("_Item")


async def pass_on(channel: trio.MemorySendChannel[_Item], item: _Item) -> None:
    """Lets other tasks run only if the channel is full."""
    try:
        channel.send_nowait(item)
    except trio.WouldBlock:
        await channel.send(item)
