"""What is wrong with a process, said once for the terminal, the report and the backend."""

from typing import Literal

from msgspec import Struct

# Public, as the values of `gputap.finding.kind`.
FindingKind = Literal[
    "stuck",
    "stopped",
    "device_fault",
    "died_in_flight",
    "out_of_memory",
    "memory_growth",
    "idle_holder",
    "launch_bound",
    "blocking_waits",
    "pageable_copies",
    "tiny_copies",
    "straggler",
]
Severity = Literal["INFO", "WARN", "ERROR"]
GRAVITY: dict[Severity, int] = {"INFO": 1, "WARN": 2, "ERROR": 3}  # Public, as a metric's values.
FindingKey = tuple[FindingKind, str]
Evidence = dict[str, str | int | float | bool]


class Finding(Struct, frozen=True):
    """It holds for as long as a process's batches carry it. One of each kind to a GPU."""

    kind: FindingKind
    severity: Severity
    device_id: str  # Empty if it is about the whole process.
    since_ns: int  # The same for as long as it holds.
    sentence: str  # One, plain, with the evidence in it.
    next_step: str
    evidence: Evidence = {}  # The sentence's figures, by the names of their log attributes.
    details: tuple[str, ...] = ()  # Lines that would crowd the sentence: suspects, caveats.

    @property
    def key(self) -> FindingKey:
        return self.kind, self.device_id


def worst_first(severity: Severity) -> int:
    return -GRAVITY[severity]


def title_of(kind: FindingKind) -> str:
    return kind.replace("_", " ").capitalize()
