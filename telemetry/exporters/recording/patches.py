"""A batch's totals as what changed since the one before. Fields go by name, so more may be added.

A patch maps the number of a field's name, or of a key, to one of these:
  a number   what to add to it, or to 0;
  an object  a patch for it, or for an empty one;
  a list     of one item, its new value;
  null       it is gone.
A batch's devices count as an object, by their places in the list.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from telemetry.events import Batch

_ABSENT = object()
# Beyond any sum of 64-bit counts, and well within what a float can hold.
_MAX_NUMBER = 1 << 96
# Roughly what Python takes for a value and its place in a dict or list.
ENTRY_BYTES = 100

Totals = dict[str, Any]


def totals_of(batch: Batch) -> Totals:
    devices = {str(index): device for index, device in enumerate(batch.devices)}
    return msgspec.structs.asdict(batch) | {"devices": devices, "events": []}


def batch_of(totals: Totals) -> Batch:
    """Raises msgspec.ValidationError."""
    devices = list(totals["devices"].values())
    return msgspec.convert(totals | {"devices": devices, "events": []}, Batch, str_keys=True)


def patch_between(
    old: Mapping[Any, Any], new: Mapping[Any, Any], number_of: Callable[[str], int]
) -> dict[int, Any]:
    patch: dict[int, Any] = {number_of(str(key)): None for key in old.keys() - new.keys()}
    for key, value in new.items():
        before = old.get(key, _ABSENT)
        if value == before:
            continue
        if type(value) is int:
            change: Any = value - before if type(before) is int else value
        elif (members := _members(value)) is not None:
            change = patch_between(_members(before) or {}, members, number_of)
        else:
            change = [value]
        patch[number_of(str(key))] = change
    return patch


def _members(value: object) -> dict[Any, Any] | None:
    if isinstance(value, Struct):
        return None if value.__struct_config__.array_like else msgspec.structs.asdict(value)
    return value if isinstance(value, dict) else None


def apply_patch(totals: Totals, patch: Mapping[Any, Any], words: Sequence[str]) -> int:
    """Returns about how many bytes that added. A bad patch raises ValueError or LookupError."""
    added = 0
    for number, change in patch.items():
        key = words[int(number)]
        before = totals.get(key, _ABSENT)
        if type(change) is int and type(before) is int and abs(change) < _MAX_NUMBER:
            totals[key] = before + change
        elif type(change) is dict:
            if type(before) is not dict:
                totals[key] = {}
                added += _bytes_of({}) - _bytes_of(before)
            added += apply_patch(totals[key], change, words)
        elif change is None:
            added -= _bytes_of(totals.pop(key))
        else:
            is_number = type(change) is int and abs(change) < _MAX_NUMBER
            is_value = (
                type(change) is list and len(change) == 1 and type(change[0]) not in (int, dict)
            )
            if not (is_number or is_value):
                raise ValueError("not a patch")
            totals[key] = change if is_number else change[0]
            added += _bytes_of(totals[key]) - _bytes_of(before)
    return added


def _bytes_of(value: object) -> int:
    if value is _ABSENT:
        return 0
    if type(value) is dict:
        return 2 * ENTRY_BYTES + sum(map(_bytes_of, value.values()))
    if type(value) is list:
        text = msgspec.json.encode(value)
        # Every value in it follows one of these marks.
        values = sum(map(text.count, (b",", b"[", b"{")))
        return ENTRY_BYTES * (1 + values) + len(text)
    return ENTRY_BYTES + (len(value) if type(value) is str else 0)
