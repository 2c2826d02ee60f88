"""Divides a rate between tenants and then their processes, max-min fairly, with no waiting."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from telemetry.events import BATCH_SLACK_S

# The smallest trace that has a child. A share may be less, and is then saved up.
_LEAST_USEFUL = 2


def water_level(demands: Collection[int], supply: float) -> float:
    """The most that anyone may have, if the modest get all they want and the rest get the same."""
    left = len(demands)
    for demand in sorted(demands):
        if left == 1 or demand * left > supply:
            break
        supply -= demand
        left -= 1
    return supply / max(left, 1)


@dataclass
class _Tenant:
    level: float  # What each of its processes is given in this round.
    credit: float  # For them all. Or it could have a newcomer's share again and again.
    wanted: Counter[str] = field(default_factory=Counter)
    credits: dict[str, float] = field(default_factory=dict)


class FairShares:
    """Each process asks once a round, and shares follow what was asked in the round before.

    The stock holds two rounds' worth and only half is shared out, so that there is some for a
    newcomer. In any `t` seconds, at most `rate * (t + 2 * round_s)` are spent.
    """

    def __init__(self, rate: float, round_s: float) -> None:
        self._rate = rate
        self._round_s = round_s
        self._stock = self._most_stock = max(2 * rate * round_s, _LEAST_USEFUL)
        self._level = self._stock / 2
        self._began_at: float | None = None
        self._tenants: dict[str, _Tenant] = {}

    def allowance(self, who: str, wanted: int, now_s: float, tenant: str = "") -> int:
        """How many `who` may have. Tell `spend` how many it takes."""
        if self._began_at is None:
            self._began_at = now_s
        elif now_s - self._began_at >= self._round_s - BATCH_SLACK_S:
            self._begin_round(now_s - self._began_at)
            self._began_at = now_s
        own = self._tenants.setdefault(tenant, _Tenant(self._level, self._level))
        if who not in own.wanted:
            own.credits[who] = own.credits.get(who, 0) + own.level
        own.wanted[who] += wanted
        most = max(own.credit, 0) if len(self._tenants) > 1 else self._stock
        return int(min(wanted, own.credits[who], most, self._stock))

    def spend(self, who: str, amount: int, tenant: str = "") -> None:
        own = self._tenants[tenant]
        own.credits[who] -= amount
        own.credit -= amount
        self._stock -= amount

    def _begin_round(self, elapsed_s: float) -> None:
        self._stock = min(self._stock + self._rate * elapsed_s, self._most_stock)
        askers = {name: own for name, own in self._tenants.items() if own.wanted}
        self._level = water_level([own.wanted.total() for own in askers.values()], self._stock / 2)
        self._tenants = {
            name: _Tenant(
                level=water_level(own.wanted.values(), self._level),
                credit=min(max(own.credit, 0), _LEAST_USEFUL) + self._level,
                credits={who: min(own.credits[who], _LEAST_USEFUL) for who in own.wanted},
            )
            for name, own in askers.items()
        }
