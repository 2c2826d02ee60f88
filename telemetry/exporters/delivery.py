"""How an exporter has fared. `status --json` and the summary show these as they are."""

from msgspec import Struct


class SpanTotals(Struct, frozen=True):
    """What became of the spans of this collector, and of those before it in its directory."""

    since_ns: int
    produced: int = 0
    traces: int = 0  # How many of `produced` are roots.
    sent: int = 0
    lost: dict[str, int] = {}  # By cause.

    @property
    def waiting(self) -> int:
        return self.produced - self.sent - sum(self.lost.values())


class Delivery(Struct):
    """How an exporter has fared since it started. The exporter updates it in place."""

    destination: str  # Fit to show: no credentials.
    points_sent: int = 0
    points_rejected: int = 0
    spans_sent: int = 0
    spans_lost: int = 0
    processes_pending: int = 0  # Whose latest totals the backend does not have.
    processes_missed: int = 0  # Those of them that have ended, and been given up.
    last_error: str | None = None  # None again once exports succeed.
    logs_sent: int = 0
    logs_lost: int = 0
    # By signal, then by outcome: "accepted", "refused" or "retried".
    requests: dict[str, dict[str, int]] = {}
    spans: SpanTotals | None = None
    queue_bytes: int = 0  # These two: of the spans that wait in memory, and in the spool.
    spool_bytes: int = 0

    def count_request(self, signal: str, outcome: str) -> None:
        outcomes = self.requests.setdefault(signal, {})
        outcomes[outcome] = outcomes.get(outcome, 0) + 1
