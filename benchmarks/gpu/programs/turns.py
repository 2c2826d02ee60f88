"""Gives each part of a step to a level, in shuffled rounds, and times the parts.

A host's speed changes by 10% and more from one step to the next, but little within a millisecond.
"""

from collections import defaultdict
from random import sample
from statistics import fmean
from time import perf_counter_ns


class Turns:
    def __init__(self, switch, levels):
        self._switch, self._levels = switch, levels
        self._order = []
        self._taken = []  # The level's index, the part's place in its step, and its seconds.
        self._place = 0
        self._begin()

    def _begin(self):
        self._order = self._order or sample(range(len(self._levels)), len(self._levels))
        self._index = self._order.pop()
        self._switch.set(self._levels[self._index])
        self._began_ns = perf_counter_ns()

    @property
    def in_mid_round(self):
        return len(self._taken) % len(self._levels) != 0

    def end_part(self):
        seconds = (perf_counter_ns() - self._began_ns) / 1e9
        # A heartbeat that had read the request before this one may have undone the change.
        held = self._switch.is_at(self._levels[self._index])
        self._taken.append((self._index, self._place, seconds if held else None))
        self._place += 1
        self._begin()

    def end_step(self):
        self.end_part()
        self._place = 0

    def steps(self):
        """For each level, a figure a round: the step, if each part had differed from its mean as
        this one did. Parts fall to levels by chance, so these average to that level's step.
        """
        by_place = defaultdict(list)
        for _, place, seconds in self._taken:
            if seconds:
                by_place[place].append(seconds)
        means = {place: fmean(times) for place, times in by_place.items()}
        whole, count = sum(means.values()), len(self._levels)
        steps = [[] for _ in self._levels]
        for start in range(0, len(self._taken) - count + 1, count):
            turns = self._taken[start : start + count]
            if all(seconds for _, _, seconds in turns):
                for index, place, seconds in turns:
                    steps[index].append(whole + (seconds - means[place]) * len(means))
        return steps
