"""Chooses what goes from a small store that tenants share."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

_Key = TypeVar("_Key")


def oldest_of_greediest(held: Mapping[_Key, tuple[str, int]]) -> _Key:
    """`held` has each thing's tenant and size, oldest first."""
    totals: Counter[str] = Counter()
    for tenant, size in held.values():
        totals[tenant] += size
    return max(held, key=lambda key: totals[held[key][0]])
