"""The resource of the collector's own metrics."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from gputap import __version__
from telemetry.collector.identity import describe_host

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def describe_collector(directory: Path) -> dict[str, str | int]:
    """The same for the next collector of this directory, which carries on some of the counts."""
    host = describe_host(os.environb)
    # Containers can have one host name, and each a directory of its own at one path.
    place = directory.stat()
    marks = [host["host.name"], place.st_dev, place.st_ino]
    with suppress(OSError):
        marks.append(_BOOT_ID.read_text())
    return host | {
        "service.name": "gputap-collector",
        "service.version": __version__,
        "service.instance.id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"gputap:{marks}")),
    }
