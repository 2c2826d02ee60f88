"""Looks for the straggler again among the batches of several nodes, which each saw only its own."""

from msgspec.structs import replace

from telemetry.config import Settings
from telemetry.diagnosis.peers import Jobs
from telemetry.diagnosis.rule import Node
from telemetry.diagnosis.straggler import Straggler
from telemetry.events import Batch
from telemetry.findings import Finding, FindingKey

_MOST_RANKS = 4096  # Each is compared with every other.


class AcrossNodes:
    """Give it the batches in order of time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._node = Node()
        self._node.jobs = Jobs(_MOST_RANKS)
        self._processes: dict[str, tuple[Straggler, set[FindingKey]]] = {}

    def add(self, batch: Batch) -> Batch:
        """What is found here replaces the node's own finding, since it rests on more ranks."""
        instance_id = batch.process.instance_id
        if instance_id not in self._processes:
            self._processes[instance_id] = Straggler(self._settings, self._node), set()
        rule, raised = self._processes[instance_id]
        if batch.ended:
            del self._processes[instance_id]
        found = {finding.key: finding for finding in rule.examine(batch)}
        raised.update(found)
        own = {finding.key: finding for finding in batch.findings}
        if rule.has_judged_the_pace:  # The slowest of a node may itself wait for another node.
            raised.update(key for key, finding in own.items() if _says_slow(finding))
            own = {key: finding for key, finding in own.items() if not _says_slow(finding)}
        holding = own | found
        cleared = raised.union(batch.cleared) - holding.keys()
        return replace(batch, findings=tuple(holding.values()), cleared=tuple(sorted(cleared)))


def _says_slow(finding: Finding) -> bool:
    return finding.evidence.get("gputap.straggler.cause") == "slow"
