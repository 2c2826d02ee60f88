"""Two profiles, kernel by kernel. Its JSON is what `diff --json` prints.

Times are compared per launch, so the runs may differ in length.
"""

import math
from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from telemetry.events import OTHER, WorkKind
from telemetry.exporters.recording.profile import Key, Profile

Verdict = Literal["slower", "faster", "new", "gone", "unsure", "negligible", "same"]
Doubt = Literal["noise", "shared_gpu", "collective", "untimed"]

# The smallest changes of each kind are negligible, for as long as together they are below this
# share of the time. So many small kernels that all got slower still count.
NEGLIGIBLE_SHARE = 0.01


class Side(Struct, frozen=True):
    launches: int
    timed: int
    mean_s: float | None
    share: float | None  # Of its run's kernel and graph time.


class Row(Struct, frozen=True):
    verdict: Verdict
    kind: WorkKind
    name: str
    before: Side | None
    after: Side | None
    change: float | None = None  # In the mean: 0.1 is 10% slower.
    doubt: Doubt | None = None  # Why it is unsure.

    @property
    def impact(self) -> float:
        """The share of a run's time that it added or saved; infinite if that is unknown."""
        side = self.after if self.after and (self.change or 0) >= 0 else self.before
        if side is None or side.share is None:
            return math.inf
        change = self.change
        return side.share * (1 if change is None else max(change / (1 + change or 1), -change))


class Comparison(Struct, frozen=True):
    version: int
    threshold: float
    failed: bool
    notes: list[str]
    rows: list[Row]


def compare(before: Profile, after: Profile, threshold: float) -> list[Row]:
    """In the order of `Verdict`, and then the greatest impact first."""
    before_ns, after_ns = before.time_ns, after.time_ns
    rows = [
        _judge(
            key,
            before,
            after,
            _side(before, key, before_ns),
            _side(after, key, after_ns),
            threshold,
        )
        for key in sorted(before.work.keys() | after.work.keys())
    ]
    rows = list(_without_the_negligible(rows))
    order = get_args(Verdict)
    return sorted(rows, key=lambda row: (order.index(row.verdict), -_known_impact(row)))


def _known_impact(row: Row) -> float:
    return row.impact if row.impact < math.inf else 0


def _side(profile: Profile, key: Key, all_ns: float) -> Side | None:
    if key not in profile.work:
        return None
    work, durations = profile.work[key], profile.durations[key]
    return Side(
        work.launches,
        durations.count,
        None if durations.mean_ns is None else durations.mean_ns / 1e9,
        work.time_ns / all_ns if work.time_ns is not None and all_ns else None,
    )


def _judge(
    key: Key, before: Profile, after: Profile, was: Side | None, now: Side | None, threshold: float
) -> Row:
    kind, name = key
    if not (was and now):
        return Row("new" if now else "gone", kind, name, was, now)
    row = Row("same", kind, name, was, now)
    if not (was.mean_s and now.mean_s):
        # One that runs only inside graphs is judged as part of them.
        is_in_graphs = all(each.work[key].in_graphs for each in (before, after))
        return row if is_in_graphs else replace(row, verdict="unsure", doubt="untimed")
    change = now.mean_s / was.mean_s - 1
    row = replace(row, change=change)
    if abs(change) <= threshold:
        return row
    old, new = before.durations[key], after.durations[key]
    margin = math.hypot(old.margin_ns, new.margin_ns) / (was.mean_s * 1e9)
    if abs(change) - margin <= threshold or name == OTHER:
        return replace(row, verdict="unsure", doubt="noise")
    if (new if change > 0 else old).is_upper_bound:
        return replace(row, verdict="unsure", doubt="shared_gpu")
    if kind == "kernel" and name in after.collectives:
        return replace(row, verdict="unsure", doubt="collective")
    return replace(row, verdict="slower" if change > 0 else "faster")


def _without_the_negligible(rows: list[Row]) -> Iterator[Row]:
    so_far = dict.fromkeys(get_args(Verdict), 0.0)
    for row in sorted(rows, key=lambda row: row.impact):
        so_far[row.verdict] += row.impact
        is_negligible = row.verdict != "same" and so_far[row.verdict] < NEGLIGIBLE_SHARE
        yield replace(row, verdict="negligible", doubt=None) if is_negligible else row
