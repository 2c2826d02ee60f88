"""The series that name what a queue is stuck on."""

from msgspec import Struct

from telemetry.events import Device

# Anything younger is just a kernel at work, and would make series come and go.
LEAST_AGE_NS = 1_000_000_000
_MAX_ZEROS = 32

# A name, and whether it is certain.
Suspect = tuple[str, bool]


class UnfinishedSeries(Struct):
    """One device's. A series ends with a 0, or a backend would go on showing its last age."""

    last: dict[Suspect, int] = {}

    def update(self, device: Device, *, watched: bool, delivered: bool) -> dict[Suspect, int]:
        """The ages to publish now. `delivered` is whether the last ones reached their reader."""
        age_ns = device.oldest_age_ns
        names = device.oldest_suspects if watched and age_ns >= LEAST_AGE_NS else ()
        ages = {(name, device.oldest_is_certain): age_ns for name in names}
        zeros = [suspect for suspect, ns in self.last.items() if ns or not delivered]
        self.last = dict.fromkeys(zeros[-_MAX_ZEROS:], 0) | ages
        return self.last
