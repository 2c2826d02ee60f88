"""How a running sidecar learns of the operator's choices, with no right to read or change pods.

A sidecar outlives its release, so later injectors must go on answering at PATH. They may add keys.
"""

from msgspec import Struct

from telemetry.events import Level
from telemetry.inject.kubernetes.selection import Policy

PATH = "/v1/switch"


class Switch(Struct, frozen=True, rename="camel"):
    # No defaults: once we are uninstalled, a stranger may answer at our address.
    enabled: bool
    level: Level
    max_level: Level

    @classmethod
    def of(cls, policy: Policy) -> "Switch":
        return cls(policy.enabled, policy.level, policy.max_level)

    def as_policy(self) -> Policy:
        return Policy(enabled=self.enabled, level=self.level, max_level=self.max_level)
