"""A running process's points, for any number of scrapers that come when they like."""

import trio

from telemetry.exporters.metrics.point_board import PointBoard
from telemetry.exporters.metrics.points import Point
from telemetry.exporters.prometheus.ended import ROUND_S

_SLOT_ATTRIBUTES = ("gputap.kernel.name", "gputap.graph.id")


class RunningProcess:
    """Slots change hands once a round at most, however often it is scraped.

    A series that loses its slot stays for one more round, so that every scraper gets its last
    value.
    """

    def __init__(self, board: PointBoard, instance_id: str) -> None:
        self._board = board
        self._instance_id = instance_id
        self._round_ends_at = trio.current_time() + ROUND_S
        self._last: list[Point] = []
        self._retired: list[Point] = []

    def points(self) -> list[Point]:
        now = trio.current_time()
        is_new_round = now >= self._round_ends_at
        current = self._board.points(self._instance_id, delivered=is_new_round)
        if is_new_round and current is not self._last:
            self._round_ends_at = now + ROUND_S
            self._retired = [point for point in self._last if _holds_a_slot(point)]
        self._last = current
        if self._retired:
            present = {_series(point) for point in current}
            self._retired = [point for point in self._retired if _series(point) not in present]
        return current + self._retired


def _holds_a_slot(point: Point) -> bool:
    is_named = any(key in point.attributes for key in _SLOT_ATTRIBUTES)
    return is_named and point.instrument.kind == "counter"


def _series(point: Point) -> tuple[object, ...]:
    return point.instrument.name, *point.attributes.items()
