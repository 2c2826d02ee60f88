"""The series budget: which kernels, or graphs, get a series of their own."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from telemetry.events import OTHER, Counter, Work

# The share of a name's score that is left after an update that may evict.
_DECAY = 0.5
# A name takes a held slot only with this many times the holder's score.
_HYSTERESIS = 2.0
_NOTHING = Work()
_UNREAD = Counter()


class SeriesBudget(Struct):
    """Splits ever-growing totals by name between a few series and OTHER.

    Each update's increments go to a name's own series if it holds a slot, and to OTHER if not.
    Nothing moves afterwards, so no series goes down, and the last values of all the series that
    were ever returned add up to the true total. A name that regains a slot resumes its series.
    """

    slots: int  # May change between updates.
    seen: dict[str, Work] = {}
    scores: dict[str, float] = {}
    series: dict[str, Work] = {}
    holders: set[str] = set()

    def update(self, totals: Mapping[str, Work], *, may_evict: bool = True) -> dict[str, Work]:
        """Returns the series to publish now.

        An evicted series is not returned again, so pass `may_evict` only if the result before
        this one reached its reader.
        """
        increments, seen = {}, self.seen
        for name, total in totals.items():
            if total != (before := seen.get(name, _NOTHING)):
                increments[name], seen[name] = _advance(before, total)
        self._score(increments, _DECAY if may_evict else 1)
        self._assign(increments, may_evict)
        for name in self.holders & increments.keys():
            self.series[name] = self.series.get(name, _NOTHING) + increments.pop(name)
        if increments:
            self.series[OTHER] = _sum([self.series.get(OTHER, _NOTHING), *increments.values()])
        published = [*sorted(self.holders), OTHER]
        return {name: self.series[name] for name in published if name in self.series}

    def leave_out(self, totals: Mapping[str, Work]) -> None:
        """Counts only the launches after these."""
        self.seen = {name: Work(w.launches, in_graphs=w.in_graphs) for name, w in totals.items()}

    def _score(self, increments: Mapping[str, Work], decay: float) -> None:
        # A name with no time, such as a graph's kernel, competes as if its launches were typical.
        timed = [work for work in self.seen.values() if work.time_ns]
        launches = sum(work.timed + work.estimated for work in timed)
        typical_ns = sum(work.time_ns or 0 for work in timed) / launches if launches else 1.0
        scores = dict.fromkeys(self.holders, 0.0)
        scores |= {name: score * decay for name, score in self.scores.items()}
        for name, work in increments.items():
            untimed = work.launches if work.time_ns is None else work.in_graphs
            untimed -= work.timed_in_graphs
            scores[name] = scores.get(name, 0) + (work.time_ns or 0) + untimed * typical_ns
        self.scores = scores

    def _assign(self, active: Iterable[str], may_evict: bool) -> None:
        score = self.scores.__getitem__
        weakest_last = sorted(self.holders, key=lambda name: (score(name), name), reverse=True)
        while may_evict and len(self.holders) > self.slots:
            self.holders.remove(weakest_last.pop())
        waiting = (name for name in active if name not in self.holders and name != OTHER)
        for name in heapq.nlargest(self.slots, waiting, key=score):
            if len(self.holders) >= self.slots:
                if not (may_evict and weakest_last):
                    break
                if score(name) <= _HYSTERESIS * score(weakest_last[-1]):
                    break
                self.holders.remove(weakest_last.pop())
            self.holders.add(name)


class CounterSeries(Struct):
    """Splits hardware counters as a SeriesBudget has split their kernels, with its guarantees."""

    # Both by kernel and counter.
    seen: dict[tuple[str, str], Counter] = {}
    series: dict[tuple[str, str], Counter] = {}

    def leave_out(self, totals: Mapping[str, Mapping[str, Counter]]) -> None:
        self.seen = {(k, name): sums for k, own in totals.items() for name, sums in own.items()}

    def update(
        self, totals: Mapping[str, Mapping[str, Counter]], holders: Collection[str]
    ) -> dict[tuple[str, str], Counter]:
        """Returns the series to publish now."""
        for kernel, counters in totals.items():
            owner = kernel if kernel in holders else OTHER
            for name, now in counters.items():
                before = self.seen.get((kernel, name), _UNREAD)
                if now.samples > before.samples:
                    self.seen[kernel, name] = now
                    gained = Counter(now.samples - before.samples, max(now.total - before.total, 0))
                    self.series[owner, name] = self.series.get((owner, name), _UNREAD) + gained
        return {
            key: sums for key, sums in self.series.items() if key[0] in holders or key[0] == OTHER
        }


def _sum(works: list[Work]) -> Work:
    """As `+` gives it, several times as fast."""
    *counts, times, timed_in_graphs = zip(*map(astuple, works), strict=True)
    known = [time_ns for time_ns in times if time_ns is not None]
    figures: list[Any] = [*map(sum, counts), sum(known) if known else None, sum(timed_in_graphs)]
    return Work(*figures)


def _advance(before: Work, now: Work) -> tuple[Work, Work]:
    """What was gained, and the total with it. A figure that has gone down gains nothing."""
    gains = [
        now.launches - before.launches,
        now.bytes - before.bytes,
        now.timed - before.timed,
        now.estimated - before.estimated,
        now.in_graphs - before.in_graphs,
        (now.time_ns or 0) - (before.time_ns or 0),
        now.timed_in_graphs - before.timed_in_graphs,
    ]
    if min(gains) >= 0 and now.time_ns is not None:
        return Work(*gains), now
    gained = Work(*[gain if gain > 0 else 0 for gain in gains])
    if now.time_ns is None:
        gained = replace(gained, time_ns=None)
    return gained, before + gained
