"""What a batch tells of work that does not end. Instants are Unix nanoseconds."""

from msgspec import Struct


class Suspects(Struct, frozen=True):
    """Launches that are not known to have ended."""

    launches: int = 0
    names: tuple[str, ...] = ()  # As in `Device.oldest_suspects`, and as few.
    complete: bool = False  # They are of no other names.

    @property
    def certain(self) -> bool:
        return self.complete and len(self.names) == 1


class Standstill(Struct, frozen=True):
    """A queue that has work in flight, and has not been seen to move."""

    device_id: str
    queue: int
    still_ns: int  # For how long the hook has watched it stand.
    suspects: Suspects  # One of these is its oldest unfinished launch.


class Fault(Struct, frozen=True):
    """The first error by which a GPU ended the process's work."""

    device_id: str  # Empty if that is unknown.
    time_ns: int
    error: str  # The runtime's name for it.
    cause: str
    advice: str
    suspects: Suspects  # The latest first.


class Flight(Struct, frozen=True):
    silent_ns: int = 0  # Since the hook's heartbeat; 0 if it owes none.
    standstills: tuple[Standstill, ...] = ()
    faults: tuple[Fault, ...] = ()
    # Once the process has ended without running its exit handlers: by GPU, the work that the hook
    # had last seen in flight, the latest first.
    cut_short: dict[str, Suspects] = {}
