"""Markdown tables on standard output, the verdict, and the raw results."""

import json
import sys
import threading
import time
import traceback
from contextlib import contextmanager

from benchmarks.gpu.rig import ProgramError
from benchmarks.results import print_heading, print_row, verdict


class Report:
    def __init__(self, json_path=None):
        self.all_met = True
        self.raw = {}
        self._json_path = json_path
        self._started = time.monotonic()
        self._lock = threading.RLock()

    def verdict(self, is_met):
        if not is_met:
            self.all_met = False
        return verdict(is_met)

    def table(self, headings, rows):
        """Given a generator, it prints each row as soon as that is known."""
        with self._lock:
            print_heading(*headings)
            for row in rows:
                print_row(*map(str, row))
            if self._json_path:
                self._json_path.write_text(json.dumps(self.raw.copy()))

    def rows(self, what, workloads, row):
        """A row for each workload that does not fail."""
        for workload in workloads:
            with self.attempt(f"{what}, for {workload}"):
                yield row(workload)

    def note(self, text):
        with self._lock:
            print(f"[{time.monotonic() - self._started:.0f} s] {text}", file=sys.stderr, flush=True)

    @contextmanager
    def attempt(self, what):
        """A failure is a miss, and costs nothing else."""
        try:
            yield
        except Exception as error:
            self.all_met = False
            why = error if isinstance(error, ProgramError) else traceback.format_exc()
            self.note(f"FAILED, {what}: {why}")

    def side_by_side(self, tasks):
        """Runs each named function in a thread. Returns the results of those that succeed."""
        results = {}

        def run(what):
            with self.attempt(what):
                results[what] = tasks[what]()

        threads = [threading.Thread(target=run, args=[what], daemon=True) for what in tasks]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return [results[what] for what in tasks if what in results]
