"""How much room checkpoints may take: each by its segment's size, and each guest's together."""

from collections import Counter
from pathlib import Path

# A checkpoint takes at most this share of its segment's size, so the room for segments bounds both.
_SHARE_OF_SEGMENT = 4
_ALWAYS_ALLOWED_BYTES = 64 << 10
# A guest's segments may lie on another filesystem than its checkpoints do.
# On a node they count against the collector's memory limit, so all guests' have a bound too.
MAX_BYTES_OF_A_GUEST, MAX_BYTES_OF_ALL_GUESTS = 32 << 20, 256 << 20


def most_bytes_for(segment_bytes: int) -> int:
    return max(segment_bytes // _SHARE_OF_SEGMENT, _ALWAYS_ALLOWED_BYTES)


class GuestRoom:
    def __init__(self) -> None:
        self._files: dict[Path, tuple[str, int]] = {}  # By the segment: whose, and how large.
        self._taken: Counter[str] = Counter()

    def take(self, segment: Path, guest: str, size: int) -> bool:
        """In place of what this segment's took before. False if there is not that much."""
        self.give_back(segment)
        # Each leaves as much as it takes, so there is some for whoever comes next.
        left = MAX_BYTES_OF_ALL_GUESTS - self._taken.total() - size
        if self._taken[guest] + size > min(MAX_BYTES_OF_A_GUEST, left):
            return False
        self._files[segment] = guest, size
        self._taken[guest] += size
        return True

    def give_back(self, segment: Path) -> None:
        if segment in self._files:
            guest, size = self._files.pop(segment)
            self._taken[guest] -= size
            if not self._taken[guest]:
                del self._taken[guest]
