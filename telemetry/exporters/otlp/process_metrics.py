"""What the backend has of one process's totals, and the parts that bring it up to date."""

import zlib
from collections import Counter

import msgspec
from msgspec.structs import replace

from telemetry import faults
from telemetry.config import Settings
from telemetry.events import Batch
from telemetry.exporters.keeper import Keeper
from telemetry.exporters.metrics.point_board import PointBoard
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.otlp.deltas import Deltas
from telemetry.exporters.otlp.encode_metrics import Origin, encode_points
from telemetry.exporters.otlp.wire import Part

SERIES_PART, DELTAS_PART = "otlp.series.1", "otlp.deltas.1"


class ProcessMetrics:
    """Make it at the process's first batch. An export is `begin`, `answered` and then `end`."""

    def __init__(self, first: Batch, board: PointBoard, keeper: Keeper, settings: Settings) -> None:
        self.instance_id = instance_id = first.process.instance_id
        self.tenant, self._process = first.process.tenant, first.process
        self.ended = first.ended
        self.behind = True  # The backend lacks something of its latest batch.
        self.sending = False
        self.accepted = True  # The whole of its last export.
        self.refused = False  # Some request of its last export, as a whole.
        self.repeated = False  # Its last export was one that an earlier collector had begun.
        self.up_to_date = False  # Its last export, whatever the answer, was of its latest batch.
        self.packed = b""
        self._board, self._keeper = board, keeper
        self._exponential = settings.histograms == "exponential"
        self._spans_lost: Counter[str] = Counter()
        self._exemplars_sent_ns = self._exemplars_sending_ns = 0
        board.put(first)
        if series := keeper.restored(instance_id, SERIES_PART, bytes):
            board.restore(instance_id, series)
        self._deltas: Deltas | None = None
        self._past_is_unknown = False
        if settings.temporality == "delta":
            kept = keeper.restored(instance_id, DELTAS_PART, Deltas)
            self._deltas = kept or Deltas()
            self._past_is_unknown = not kept and bool(series or first.anew_ns)

    def put(self, batch: Batch) -> None:
        self._unpack()
        self._board.put(batch)
        self.ended, self.behind, self.up_to_date = batch.ended, True, False

    def count_lost_spans(self, cause: str, spans: int) -> None:
        self._spans_lost[cause] += spans
        self._board.count_lost_spans(self.instance_id, cause, spans)

    def begin(self, later_ns: int = 0) -> list[Part]:
        """Its totals, stamped that much later than they were read."""
        self.sending = True
        with faults.guard("encoding metrics", self._process):
            return self._begin(later_ns)
        self.accepted, self.refused, self.repeated, self.up_to_date = False, False, False, True
        return []

    def answered(self, parts: int, *, whole: bool, nothing: bool) -> None:
        """Of its next so many parts, the backend took the `whole`, or `nothing`, or some."""
        self.accepted &= whole
        self.refused |= nothing
        if self._deltas:
            self._deltas.settle(parts, taken=not nothing)
            self._save()

    def end(self) -> None:
        self.sending = False
        self.behind = not (self.accepted and self.up_to_date)
        if self.accepted:
            self._exemplars_sent_ns = self._exemplars_sending_ns

    def pack(self) -> None:
        """Compresses an ended process, for a long wait."""
        if self.packed or self.sending:
            return
        board, instance_id = self._board, self.instance_id
        whole = (board.latest(instance_id), board.state(instance_id), self._deltas)
        try:
            self.packed = zlib.compress(msgspec.msgpack.encode(whole), level=1)
        except OverflowError:  # Only a segment that lies has such totals.
            return
        self._deltas = None
        board.forget(instance_id)

    def _begin(self, later_ns: int) -> list[Part]:
        self._unpack()
        parts = self._deltas.parts(self.instance_id) if self._deltas else []
        self.repeated = bool(parts)
        if not self.repeated:
            parts, self.up_to_date = self._encode(later_ns), True
            self._keeper.keep(self.instance_id, SERIES_PART, self._board.state(self.instance_id))
            self._save()
        self.accepted, self.refused = True, False
        return parts

    def _unpack(self) -> None:
        if self.packed:
            batch, series, self._deltas = _UNPACKER.decode(zlib.decompress(self.packed))
            self.packed = b""
            self._board.put(batch)
            self._board.restore(self.instance_id, series)
            for cause, spans in self._spans_lost.items():
                self._board.count_lost_spans(self.instance_id, cause, spans)

    def _encode(self, later_ns: int) -> list[Part]:
        points = self._board.points(self.instance_id, delivered=self.accepted)
        points = [self._with_new_exemplars(point) if point.exemplars else point for point in points]
        batch = self._board.latest(self.instance_id)
        assert batch
        origin = Origin.of(batch, later_ns)
        if not self._deltas:
            return list(encode_points(origin, points, exponential=self._exponential))
        if self._past_is_unknown:
            self._past_is_unknown = False
            old = [point for point in points if not point.start_ns]
            self._deltas.skip(old, batch.time_ns - 1)
        self._deltas.encode(origin, points, exponential=self._exponential)
        return self._deltas.parts(self.instance_id)

    def _with_new_exemplars(self, point: Point) -> Point:
        """Prometheus complains of one that is older than the last that it has."""
        self._exemplars_sending_ns = max(self._exemplars_sending_ns, point.exemplars[-1].time_ns)
        new = tuple(each for each in point.exemplars if each.time_ns > self._exemplars_sent_ns)
        return replace(point, exemplars=new)

    def _save(self) -> None:
        if self._deltas:
            self._keeper.keep(self.instance_id, DELTAS_PART, self._deltas)
        self._keeper.save(self.instance_id)


_UNPACKER = msgspec.msgpack.Decoder(tuple[Batch, bytes, Deltas | None])
