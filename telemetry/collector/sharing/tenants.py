"""Who is at work on each GPU. Instants are on the boot clock."""

from itertools import islice

import trio
from msgspec import Struct

# Longer than a batch's interval, so that every neighbour has seen a spell before it goes.
_KEPT_NS = 3_000_000_000
# Processes are not read at quite the same moment, so one interval can reach into the next.
_SKEW_NS = 50_000_000
_MOST_NEIGHBOURS = 32
_ANSWER_S = 0.5


class Spell(Struct, frozen=True):
    """An interval in which some work was done."""

    since_ns: int
    until_ns: int
    goes_on: bool  # It is taken to, until there is word to the contrary.
    by_driver: int = 0  # If it is the driver's word: how many worked, traced or not.
    owner: object = None  # Otherwise, whose word it is.

    def within_ns(self, other: "Spell") -> int:
        until_ns = self.until_ns if other.goes_on else min(self.until_ns, other.until_ns)
        return until_ns - max(self.since_ns, other.since_ns)


class Tenants:
    def __init__(self) -> None:
        self.time_sliced = trio.Event()  # Set by each reading of a process whose GPU may be.
        self.at_work = trio.Event()  # By those of them that show work.
        self.driver_heard = trio.Event()  # Unset while it is not being asked, for want of work.
        self.driver_heard.set()
        self._spells: dict[str, dict[object, Spell]] = {}  # By GPU, then by who told of it.
        self._swept_ns = 0

    async def hear_driver(self) -> None:
        """For a process that has worked on a time-sliced GPU, before it asks for its neighbours."""
        self.time_sliced.set()
        self.at_work.set()
        if not self.driver_heard.is_set():
            with trio.move_on_after(_ANSWER_S):
                await self.driver_heard.wait()

    def note(self, gpu: str, tenant: object, spell: Spell | None, now_ns: int) -> None:
        """None if the tenant did no work there in its last interval."""
        if now_ns - self._swept_ns > _KEPT_NS // 3:
            self._sweep(now_ns)
        if spell:
            self._spells.setdefault(gpu, {})[tenant] = spell
        elif gpu in self._spells:
            self._spells[gpu].pop(tenant, None)

    def neighbours(
        self, gpu: str, tenant: object, spell: Spell, *, vouched: bool = False
    ) -> tuple[int, int]:
        """About how many others worked during the spell, and for how many nanoseconds of it.

        Any segment can name any GPU. `vouched` takes only the driver's word, and the same owner's.
        """
        least_ns = min(_SKEW_NS, (spell.until_ns - spell.since_ns) // 2)
        others = (each for who, each in self._spells.get(gpu, {}).items() if who is not tenant)
        if vouched:
            others = (each for each in others if each.by_driver or each.owner == spell.owner)
        overlapping = (each for each in others if spell.within_ns(each) > least_ns)
        found = list(islice(overlapping, _MOST_NEIGHBOURS))
        traced = sum(not each.by_driver for each in found)
        count = max([traced, *(each.by_driver for each in found)])
        return count, max(map(spell.within_ns, found), default=0)

    def _sweep(self, now_ns: int) -> None:
        self._swept_ns = now_ns
        self._spells = {
            gpu: recent
            for gpu, spells in self._spells.items()
            if (recent := {who: s for who, s in spells.items() if now_ns - s.until_ns < _KEPT_NS})
        }
