"""Findings in the log of a command that is running."""

import logging
from collections.abc import Collection

from telemetry.cli.display.process_log import ProcessLog
from telemetry.events import Batch
from telemetry.exporters.finding_changes import FindingChanges
from telemetry.findings import FindingKind, title_of

_LOG_LEVELS = {"ERROR": logging.ERROR, "WARN": logging.WARNING, "INFO": logging.INFO}


class FindingLog:
    """A line when a finding is raised, and one when it is cleared. `kinds` may choose some."""

    def __init__(self, kinds: Collection[FindingKind] | None = None) -> None:
        self._log = ProcessLog()
        self._kinds = kinds
        self._changes = FindingChanges()

    def add(self, batch: Batch) -> None:
        for finding, holds in self._changes.add(batch):
            if self._kinds is None or finding.kind in self._kinds:
                cleared = f"the finding '{title_of(finding.kind)}' no longer holds"
                sentence = finding.sentence if holds else cleared
                self._log.tell(batch.process, _LOG_LEVELS[finding.severity], f": {sentence}")
