"""As much of NRI's messages as the plugin needs. The numbers are those of its api.proto."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from telemetry.inject.nri.fields import Fields
from telemetry.protobuf import delimited, integer, text

RUNTIME_SERVICE = "nri.pkg.api.v1alpha1.Runtime"
_STOPPED = 4


class Event(IntEnum):
    """Those that the plugin subscribes to."""

    STOP_SANDBOX = 2
    REMOVE_SANDBOX = 3
    CREATE_CONTAINER = 4
    REMOVE_CONTAINER = 11


class Sandbox(Struct, frozen=True):
    """The runtime's side of a pod. A pod gets a new one if its network has to be made again."""

    id: str
    name: str
    uid: str
    namespace: str
    annotations: dict[str, str]
    runtime_handler: str


class Mount(Struct, frozen=True):
    destination: str
    source: str
    options: Sequence[str]


class Container(Struct, frozen=True):
    id: str
    sandbox_id: str
    name: str
    is_stopped: bool
    environment: dict[str, str]  # With the image's own variables, and earlier plugins'.
    mounts: list[Mount]


class Adjustment(Struct, frozen=True):
    variables: Mapping[str, str]
    mounts: Sequence[Mount]


def read_sandbox(fields: Fields) -> Sandbox:
    return Sandbox(
        id=fields.text(1),
        name=fields.text(2),
        uid=fields.text(3),
        namespace=fields.text(4),
        annotations=fields.mapping(6),
        runtime_handler=fields.text(7),
    )


def read_container(fields: Fields) -> Container:
    variables = (entry.partition("=") for entry in fields.texts(8))
    return Container(
        id=fields.text(1),
        sandbox_id=fields.text(2),
        name=fields.text(3),
        is_stopped=fields.number(4) == _STOPPED,
        environment={name: value for name, _, value in variables},
        mounts=[Mount(each.text(1), each.text(3), each.texts(4)) for each in fields.messages(9)],
    )


def registration() -> bytes:
    """Plugins are asked in the order of their indexes, and only the last sees all variables."""
    return text(1, "gputap") + text(2, "99")


def subscription() -> bytes:
    return integer(2, sum(1 << event - 1 for event in Event))


def synchronized(*, expects_more: bool) -> bytes:
    return integer(2, expects_more)


def adjusted(adjustment: Adjustment) -> bytes:
    """Two plugins that set one variable fail the container, unless the later removes it first."""
    changes = [delimited(3, _bind_mount(mount)) for mount in adjustment.mounts]
    for name, value in adjustment.variables.items():
        changes += [delimited(4, text(1, f"-{name}")), delimited(4, text(1, name) + text(2, value))]
    return delimited(1, b"".join(changes))


def _bind_mount(mount: Mount) -> bytes:
    options = b"".join(text(4, option) for option in mount.options)
    return text(1, mount.destination) + text(2, "bind") + text(3, mount.source) + options
