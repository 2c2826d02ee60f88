"""One process's hardware counters on one device, by name."""

from telemetry.events import Counter

# Each costs two series for every kernel that has a slot.
MAX_COUNTER_NAMES = 32


class CounterTotals:
    def __init__(self) -> None:
        self.lost = 0  # Readings with no name, or with one too many.
        self.count = 0  # Of pairs of a kernel and a name.
        self._names: set[str] = set()
        self._by_kernel: dict[str, dict[str, Counter]] = {}

    def add(self, kernel: str, name: str, gained: Counter) -> None:
        if name and len(self._names) < MAX_COUNTER_NAMES:
            self._names.add(name)
        if name not in self._names:
            self.lost += gained.samples
            return
        # A new dict, since earlier batches hold the old one.
        before = self._by_kernel.get(kernel, {})
        self.count += name not in before
        self._by_kernel[kernel] = before | {name: before.get(name, Counter()) + gained}

    def snapshot(self) -> dict[str, dict[str, Counter]]:
        return self._by_kernel.copy()
