"""What is known of a segment from where it lies, which its process cannot choose."""

import os
import uuid
from pathlib import Path

import msgspec
from msgspec import Struct

from telemetry.collector.directory import is_for_many_users
from telemetry.config import pod_file
from telemetry.config.pod_file import PodFile
from telemetry.errors import SegmentError
from telemetry.names import exportable


class Origin(Struct, frozen=True):
    tenant: str = ""  # A pod, or a user.
    # A guest is a pod on a node, or a user of a directory that was set up for many. Its instance
    # ids are mixed with this, so that it cannot come by another's.
    scope: str = ""
    attributes: dict[str, str] | None = None  # A pod's.
    variables: dict[bytes, bytes] = {}  # A launcher's, which a container may have dropped.

    @property
    def is_guest(self) -> bool:
        return bool(self.scope)

    @property
    def team(self) -> str:
        """A pod's namespace, since whoever has one can start any number of pods."""
        namespace = (self.attributes or {}).get("k8s.namespace.name")
        return f"namespace {namespace}" if namespace else self.tenant

    def instance_id(self, claimed: bytes) -> str:
        own = uuid.UUID(bytes=claimed)
        return str(uuid.uuid5(own, self.scope) if self.scope else own)


NOWHERE = Origin()


class _Versioned(Struct):
    version: int


def user_origin(uid: int, *, among_many: bool) -> Origin:
    return Origin(f"user {uid}", f"user {uid}" if among_many else "")


def pod_origin(folder: Path, pod: PodFile) -> Origin:
    attributes = {exportable(k.encode()): exportable(v.encode()) for k, v in pod.attributes.items()}
    namespace, name = attributes.get("k8s.namespace.name"), attributes.get("k8s.pod.name")
    tenant = f"{namespace}/{name}" if namespace and name else folder.name.partition("_")[0]
    return Origin(f"pod {tenant}", folder.name, attributes)


def read_pod(folder: Path) -> PodFile:
    """Raises OSError, and SegmentError if it is no pod's file."""
    path = folder / pod_file.POD_FILE
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        contents = os.read(file, pod_file.MAX_BYTES)
    finally:
        os.close(file)
    try:
        if (version := msgspec.json.decode(contents, type=_Versioned).version) > pod_file.VERSION:
            raise SegmentError(
                f"{path} has format {version}, but this release reads {pod_file.VERSION}; "
                "upgrade the collector to the release of the node's plugin"
            )
        return msgspec.json.decode(contents, type=PodFile)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise SegmentError(f"{path} is damaged ({error}); restart its pod") from None


def origin_of(directory: Path, segment: Path) -> Origin:
    """For one of `segment_paths(directory)`. Raises as `read_pod` does."""
    if segment.parents[1] != directory:
        return pod_origin(segment.parents[2], read_pod(segment.parents[2]))
    return user_origin(segment.parent.lstat().st_uid, among_many=is_for_many_users(directory))
