"""What a traced container is given, and the containers that are better left alone."""

import posixpath
import re
from pathlib import Path, PurePosixPath

from telemetry.config import Settings
from telemetry.events import Level
from telemetry.inject.environment import hook_variables
from telemetry.inject.kubernetes.selection import Policy
from telemetry.inject.nri.messages import Adjustment, Container, Mount, Sandbox

LIBRARIES_INSIDE = Path("/run/gputap/lib")
SEGMENTS_INSIDE = Path("/run/gputap/segments")

# Neither shared memory nor a file's lock reaches the node from under another kernel, so a live
# process would look dead and idle.
_HAS_OWN_KERNEL = re.compile(r"kata|runsc|gvisor|firecracker", re.IGNORECASE)

# In a user namespace, a mount is refused if it drops a restriction that its source has.
_BIND = ("rbind", "rprivate", "nosuid", "nodev")


def obstacle(sandbox: Sandbox, container: Container) -> str | None:
    """Why the container must start untraced, if it must."""
    if _HAS_OWN_KERNEL.search(sandbox.runtime_handler):
        return f"its runtime, {sandbox.runtime_handler}, has a kernel of its own; use sidecar mode"
    if container.environment.get("GPUTAP_DIR"):
        return "it has a GPUTAP_DIR already, as for a sidecar"
    for mount in container.mounts:
        if _is_in_the_way(mount):
            return f"its mount at {mount.destination!r} leaves no room for ours in /run/gputap"
    return None


def adjustment(
    container: Container, policy: Policy, level: Level, libraries: Path, segments: Path
) -> Adjustment:
    """The container's own settings for the hooks come before the operator's, but for the level."""
    own = container.environment
    settings = Settings(dir=str(SEGMENTS_INSIDE), level=level)
    variables = {
        **{name: value for name, value in policy.hook_variables.items() if name not in own},
        **hook_variables(settings, own, LIBRARIES_INSIDE),
        "GPUTAP_PRIVATE": "false",  # The collector is another user.
    }
    return Adjustment(
        variables={name: value for name, value in variables.items() if own.get(name) != value},
        mounts=[
            Mount(str(LIBRARIES_INSIDE), str(libraries), (*_BIND, "ro")),
            Mount(str(SEGMENTS_INSIDE), str(segments), (*_BIND, "noexec", "rw")),
        ],
    )


def _is_in_the_way(mount: Mount) -> bool:
    """In a read-only /run ours would fail the container, and in a shared one reach the node."""
    path = posixpath.normpath("/" + mount.destination.lstrip("/"))
    place = PurePosixPath(re.sub(r"^/var/run\b", "/run", path))  # A link, in most images.
    ours = LIBRARIES_INSIDE.parent
    takes_mounts = {"ro", "rro", "shared", "rshared"}.isdisjoint(mount.options)
    return place.is_relative_to(ours) or (ours.is_relative_to(place) and not takes_mounts)
