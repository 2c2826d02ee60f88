"""The fields that gputap reads of the API server's objects. Decoding ignores all others."""

from msgspec import Struct, field


class _Part(Struct, frozen=True, rename="camel"):
    pass


class Owner(_Part, frozen=True):
    kind: str = ""
    name: str = ""
    controller: bool = False


class Metadata(_Part, frozen=True):
    # At admission a pod has no UID yet, and may have only the prefix of its name.
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[Owner, ...] = ()


class Claim(_Part, frozen=True):
    name: str = ""


class Resources(_Part, frozen=True):
    limits: dict[str, str | float] = {}
    requests: dict[str, str | float] = {}
    claims: tuple[Claim, ...] = ()


class Container(_Part, frozen=True):
    name: str = ""
    resources: Resources = field(default_factory=Resources)


class OperatingSystem(_Part, frozen=True):
    name: str = "linux"


class PodSpec(_Part, frozen=True):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    node_name: str = ""
    os: OperatingSystem = field(default_factory=OperatingSystem)


class PodStatus(_Part, frozen=True):
    phase: str = ""


class Object(_Part, frozen=True):
    metadata: Metadata = field(default_factory=Metadata)


class Namespace(Object, frozen=True):
    pass


class Pod(Object, frozen=True):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)
