"""Divides the collector's series fairly between tenants, and each one's between its processes."""

from collections import Counter


class SeriesShares:
    def __init__(self) -> None:
        self._demands: dict[str, tuple[str, int]] = {}  # By instance id, with the tenant.
        self._wanting: dict[str, Counter[int]] = {}  # By tenant: how many have each demand.
        self._totals: Counter[str] = Counter()

    def enter(self, instance_id: str, tenant: str, demand: int) -> None:
        self.withdraw(instance_id)
        self._demands[instance_id] = tenant, demand
        self._wanting.setdefault(tenant, Counter())[demand] += 1
        self._totals[tenant] += demand

    def withdraw(self, instance_id: str) -> None:
        if instance_id not in self._demands:
            return
        tenant, demand = self._demands.pop(instance_id)
        self._wanting[tenant] -= Counter([demand])
        self._totals[tenant] -= demand
        if not self._wanting[tenant]:
            del self._wanting[tenant], self._totals[tenant]

    def share(self, tenant: str, series: int, besides: int | None = None) -> int | None:
        """The most that one of its processes may have; None if there is room for all.

        `besides` is the demand of one that has not been entered.
        """
        totals, wanting = self._totals.copy(), self._wanting.get(tenant, Counter())
        if besides is not None:
            totals[tenant] += besides
            wanting = wanting + Counter([besides])
        most = _fair_share(Counter(totals.values()), series)
        return None if most is None else _fair_share(wanting, most)


def _fair_share(wanting: Counter[int], series: int) -> int | None:
    """Those that want less than an equal share get it all, and the others divide the rest."""
    askers = wanting.total()
    for demand, alike in sorted(wanting.items()):
        if demand * askers > series:
            return series // askers
        series, askers = series - demand * alike, askers - alike
    return None
