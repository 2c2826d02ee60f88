"""Answers what `status`, `top`, `dump` and `level` ask of a running collector."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

import msgspec

from telemetry import faults
from telemetry.collector.collect import Collector
from telemetry.collector.levels import LevelAnswer, LevelRequest
from telemetry.collector.station import (
    ACTIVITY_REQUEST,
    DUMP_REQUEST,
    LEVEL_REQUEST,
    STATUS_REQUEST,
)
from telemetry.exporters.delivery import Delivery
from telemetry.exporters.flight_recorder import FlightRecorder
from telemetry.exporters.prometheus.listener import url_of
from telemetry.exporters.status import DirectoryStatus, StatusBoard
from telemetry.exporters.status.activity import Activity, activities


@dataclass(frozen=True)
class Desk:
    directory: Path
    collector: Collector
    board: StatusBoard
    flight: FlightRecorder
    delivery: Delivery | None
    web: socket.socket | None

    def reply(self, request: bytes, uid: int) -> bytes:
        """A user is told only of their own processes, and root and our own user of all."""
        with faults.guard("answering a command"):
            return self._reply(request, 0 if uid == os.geteuid() else uid)
        return b""

    def _reply(self, request: bytes, uid: int) -> bytes:
        if request == STATUS_REQUEST:
            return msgspec.json.encode(self._status_for(uid))
        if request == DUMP_REQUEST:
            return msgspec.msgpack.encode(self.flight.histories(lambda each: uid in (0, each.uid)))
        if request == ACTIVITY_REQUEST:
            return msgspec.json.encode(Activity(os.getpid(), activities(self.board, uid)))
        if request.startswith(LEVEL_REQUEST):
            return msgspec.json.encode(self._change_levels(request[len(LEVEL_REQUEST) :], uid))
        return b""

    def _status_for(self, uid: int) -> DirectoryStatus:
        directory = os.fsencode(self.directory).decode(errors="replace")
        processes = self.board.processes(uid)
        listen = url_of(self.web) if self.web else None
        return DirectoryStatus(directory, os.getpid(), self.delivery, processes, listen=listen)

    def _change_levels(self, body: bytes, uid: int) -> LevelAnswer:
        try:
            request = msgspec.json.decode(body, type=LevelRequest)
        except (ValueError, msgspec.DecodeError, RecursionError):
            return LevelAnswer(refusal="it cannot read the request; use its release of gputap")
        return self.collector.change_levels(request, uid)
