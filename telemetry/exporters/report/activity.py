"""One process's use of one GPU over time, from its totals. These take in untimed launches too."""

from collections.abc import Iterable

from msgspec import Struct

from telemetry.events import NEGLIGIBLE, Batch, Device, Launch, Work

_MOST_STEPS = 1024
_COUNTED_AS_IT_RUNS_NS = 100_000_000  # A longer launch is in the busy time before it has ended.


class Step(Struct, array_like=True, gc=False):
    """The time from the end of the step before."""

    end: int
    traced: int
    busy: int | None
    estimated: bool
    upper_bound: bool
    launches: int  # Of kernels and graphs.
    kernels_missing: bool  # These two: the lanes do not have every launch.
    copies_missing: bool

    def __add__(self, later: "Step") -> "Step":
        traced = [step for step in (self, later) if step.traced]
        is_known = traced and all(step.busy is not None for step in traced)
        return Step(
            later.end,
            self.traced + later.traced,
            sum(step.busy or 0 for step in traced) if is_known else None,
            self.estimated or later.estimated,
            self.upper_bound or later.upper_bound,
            self.launches + later.launches,
            self.kernels_missing or later.kernels_missing,
            self.copies_missing or later.copies_missing,
        )


class _Totals(Struct, frozen=True):
    traced: int = 0
    lost: int = 0
    busy: int | None = 0
    uncertain: int = 0
    launches: int = 0
    kernels_untimed: int = 0
    copies_untimed: int = 0


class Activity:
    def __init__(self, before: Batch | None) -> None:
        """`before` is the process's last batch without this GPU."""
        self.steps: list[Step] = []
        self._totals = _Totals(before.traced_ns, sum(before.lost.values())) if before else _Totals()
        self._batches_in_a_step = self._batches_in_the_last = 1
        self._has_only_traced = True

    def add(self, batch: Batch, device: Device, end_ns: int) -> None:
        before, now = self._totals, _totals_of(batch, device)
        self._totals, traced = now, max(0, now.traced - before.traced)
        busy = None if now.busy is None or before.busy is None else now.busy - before.busy
        if batch.state != "tracing":
            busy = None
        has_gaps = now.lost > before.lost or batch.state != "tracing" or batch.level == "off"
        kernels_missing = has_gaps or now.kernels_untimed > before.kernels_untimed
        step = Step(
            end_ns,
            traced,
            busy,
            device.busy_estimated and (kernels_missing or bool(device.oldest_suspects)),
            now.uncertain - before.uncertain > NEGLIGIBLE * (busy or 0),
            now.launches - before.launches,
            kernels_missing,
            has_gaps or now.copies_untimed > before.copies_untimed,
        )
        self._has_only_traced &= batch.state == "tracing"
        if self._has_only_traced and before.busy is None and now.busy is not None:
            # The first time to be read ends a wait for one, and is of all that wait.
            while self.steps and self.steps[-1].busy is None and self.steps[-1].traced:
                step = self.steps.pop() + step
            step.busy = now.busy - sum(each.busy or 0 for each in self.steps)
        self._append(step)

    def note_a_sample(self, *, of_copies: bool) -> None:
        """A launch that stands for others, whose estimate may come only later."""
        if of_copies:
            self.steps[-1].copies_missing = True
        else:
            self.steps[-1].kernels_missing = self.steps[-1].estimated = True

    def move_back(self, late: list[Launch]) -> None:
        """A time counts once it has been read, which may be steps after its launch ran.

        `late` are the last batch's kernels and graphs that began before the last step.
        """
        if self._batches_in_the_last > 1 or (last := self.steps[-1]).busy is None:
            return
        late = [each for each in late if each.end_ns - each.begin_ns < _COUNTED_AS_IT_RUNS_NS]
        for place in reversed(range(len(self.steps) - 1)):
            step, begin = self.steps[place], self.steps[place - 1].end if place else 0
            if step.busy is None or not (late or last.busy > last.traced):
                return
            ran_ns = sum(
                each.weight * max(0, min(each.end_ns, step.end) - max(each.begin_ns, begin))
                for each in late
            )
            wanted = max(ran_ns, last.busy - last.traced)
            moved = max(0, min(wanted, last.busy, step.traced - step.busy))
            step.busy, last.busy = step.busy + moved, last.busy - moved
            step.estimated |= last.estimated and moved > NEGLIGIBLE * step.traced
            late = [each for each in late if each.begin_ns < begin]

    def _append(self, step: Step) -> None:
        if self.steps and self._batches_in_the_last < self._batches_in_a_step:
            self.steps[-1] += step
            self._batches_in_the_last += 1
            return
        if len(self.steps) == _MOST_STEPS:
            self.steps = [a + b for a, b in zip(self.steps[::2], self.steps[1::2], strict=True)]
            self._batches_in_a_step *= 2
        self.steps.append(step)
        self._batches_in_the_last = 1


def _totals_of(batch: Batch, device: Device) -> _Totals:
    compute = [*device.kernels.values(), *device.graphs.values()]
    return _Totals(
        traced=batch.traced_ns,
        lost=sum(batch.lost.values()),
        busy=device.busy_ns,
        uncertain=device.sharing.uncertain_ns,
        launches=sum(work.launches - work.in_graphs for work in compute),
        kernels_untimed=_untimed(compute, batch) + device.sharing.set_aside,
        copies_untimed=_untimed([*device.copies.values(), device.fills], batch),
    )


def _untimed(totals: Iterable[Work], batch: Batch) -> int:
    """A launch without a time may only be in flight. At `full` it is, unless it counts as lost."""
    is_light = batch.level != "full"
    return sum(
        work.launches - work.in_graphs if is_light and not work.timed else work.estimated
        for work in totals
    )
