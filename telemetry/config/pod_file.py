"""What a node's plugin tells the collector of one container, in DIR/pods/UID_CONTAINER/pod.json.

A pod outlives the release that started it. So a reader passes over keys that it does not know, any
other change raises VERSION, and later releases go on reading the earlier ones.
"""

from msgspec import Struct

from telemetry.events import Level

VERSION = 1
MAX_BYTES = 64 << 10

PODS, POD_FILE, SEGMENTS = "pods", "pod.json", "segments"


class PodFile(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    attributes: dict[str, str]  # Of the resource. A process may override only `service.*`.
    level: Level | None = None  # None leaves it to the collector.
