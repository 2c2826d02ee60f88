"""Divides a rate between processes, max-min fairly, without making any of them wait."""

from collections import Counter
from collections.abc import Collection

# Batches come about a second apart; one that is a little early must still begin the next round.
_SLACK_S = 0.25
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
        self._wanted: Counter[str] = Counter()
        self._credit: dict[str, float] = {}

    def allowance(self, who: str, wanted: int, now_s: float) -> int:
        """How many `who` may have. Tell `spend` how many it takes."""
        if self._began_at is None:
            self._began_at = now_s
        elif now_s - self._began_at >= self._round_s - _SLACK_S:
            self._begin_round(now_s - self._began_at)
            self._began_at = now_s
        if who not in self._wanted:
            self._credit[who] = self._credit.get(who, 0) + self._level
        self._wanted[who] += wanted
        return int(min(wanted, self._credit[who], self._stock))

    def spend(self, who: str, amount: int) -> None:
        self._credit[who] -= amount
        self._stock -= amount

    def _begin_round(self, elapsed_s: float) -> None:
        self._stock = min(self._stock + self._rate * elapsed_s, self._most_stock)
        self._level = water_level(self._wanted.values(), self._stock / 2)
        self._credit = {who: min(self._credit[who], _LEAST_USEFUL) for who in self._wanted}
        self._wanted.clear()
