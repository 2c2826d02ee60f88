"""One collector after another on a directory, a batch at a time, through the real store."""

import trio

from telemetry.collector.checkpoint.resume import Resumption
from telemetry.collector.checkpoint.store import Checkpoints
from telemetry.collector.process_totals import ProcessTotals
from telemetry.collector.segment_file import SegmentFile


class Names:
    def __init__(self, suffix=""):
        self._suffix = suffix

    async def demangle(self, names):
        return [name.decode() + self._suffix for name in names]


class Life:
    """A collector with one segment. To kill it, just begin the next."""

    def __init__(self, path, *, surroundings=None, tenants=None, names=None, checkpoints=None):
        self.checkpoints = checkpoints or Checkpoints(path.parents[1])
        self.file = SegmentFile(path, "all")
        reader = self.file.reader
        resumption = Resumption(self.checkpoints, path, reader)
        self._totals = ProcessTotals(
            reader, self.file.uid, surroundings or {}, names or Names(), tenants, resumption.recall
        )
        self.id = self._totals.process.instance_id
        resumption.begin(self.id, self._totals.changes)
        reader.fold_exponential()

    def batch(self):
        return trio.run(lambda: self._totals.next_batch(ended=not self.file.is_alive()))

    def export(self):
        batch = self.batch()
        self.checkpoints.save(self.id)
        return batch

    def close(self):
        self.file.close()
        self.checkpoints.forget(self.id)
        self.checkpoints.close()


def checkpoint_files(directory):
    return sorted(directory.glob("checkpoints-*/*-*"))
