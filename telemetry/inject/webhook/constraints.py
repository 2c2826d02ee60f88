"""What a namespace demands of its pods' resources. The API server checks it after we have run."""

import re
from fractions import Fraction

from msgspec import Struct, field

from telemetry.inject.kubernetes.objects import Object

_QUANTITY = re.compile(r"([+-]?[0-9.]{1,40}(?:[eE][+-]?[0-9]{1,2})?)([a-zA-Z]*)")
_UNITS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


def amount(quantity: str | float) -> Fraction:
    """Raises ValueError."""
    match = _QUANTITY.fullmatch(str(quantity))
    if not match or match[2] not in _UNITS:
        raise ValueError(f"{quantity!r} is not a quantity")
    return Fraction(match[1]) * _UNITS[match[2]]


class Bounds(Struct, frozen=True, rename="camel"):
    type: str = ""
    min: dict[str, str] = {}
    max: dict[str, str] = {}
    default: dict[str, str] = {}
    default_request: dict[str, str] = {}
    max_limit_request_ratio: dict[str, str] = {}


class _Limits(Struct, frozen=True):
    limits: tuple[Bounds, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _Limits = field(default_factory=_Limits)


class Scope(Struct, frozen=True, rename="camel"):
    scope_name: str
    operator: str = "Exists"
    values: tuple[str, ...] = ()


class _Selector(Struct, frozen=True, rename="camel"):
    match_expressions: tuple[Scope, ...] = ()


class _Quota(Struct, frozen=True, rename="camel"):
    hard: dict[str, str] = {}
    scopes: tuple[str, ...] = ()
    scope_selector: _Selector = field(default_factory=_Selector)


class Quota(Object, frozen=True):
    spec: _Quota = field(default_factory=_Quota)

    def counts(self, resource: str) -> bool:
        return any(f"{side}{resource}" in self.spec.hard for side in ("", "requests.", "limits."))

    def scopes(self) -> list[Scope]:
        return [*map(Scope, self.spec.scopes), *self.spec.scope_selector.match_expressions]


class Constraints(Struct, frozen=True):
    ranges: list[LimitRange] = []
    quotas: list[Quota] = []

    def bounds(self, kind: str) -> list[Bounds]:
        return [each for found in self.ranges for each in found.spec.limits if each.type == kind]
