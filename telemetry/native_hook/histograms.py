"""The reader's histograms, as plain structs."""

from itertools import compress
from typing import Any

from telemetry.events import Exponential, Histogram
from telemetry.native_hook.bindings import ffi, reader_library

_native = reader_library()
_BOUNDS_NS = tuple(_native.gt_histogram_bounds_ns)
_INDEXES = range(_native.GT_LOWEST_INDEX, _native.GT_LOWEST_INDEX + _native.GT_EXPONENTIAL_BUCKETS)


def histogram_of(explicit: Any, exponential: Any | None) -> Histogram:
    fine = None if exponential is None else _exponential_of(exponential)
    return Histogram(_BOUNDS_NS, tuple(explicit.counts), explicit.sum_ns, fine)


def _exponential_of(histogram: Any) -> Exponential:
    counts: Any = ffi.unpack(histogram.counts, len(_INDEXES))
    filled = dict(zip(compress(_INDEXES, counts), filter(None, counts), strict=True))
    return Exponential(_native.GT_SCALE, histogram.zeros, filled, histogram.sum_ns)
