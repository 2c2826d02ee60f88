"""The straggler rule over the batches of several nodes."""

from itertools import chain

from msgspec.structs import replace

from telemetry.config import load_settings
from telemetry.diagnosis.across_nodes import AcrossNodes
from telemetry.findings import Finding
from tests.report.jobs import rank


def test_a_job_may_have_more_ranks_than_any_node_and_keeps_its_other_findings():
    across = AcrossNodes(load_settings({}, {"GPUTAP_SLOW_AFTER_S": "3"}))
    ranks = [rank(number, 40 if number else 90, seconds=7) for number in range(140)]
    other = Finding("memory_growth", "WARN", "", 0, "It grows.", "Look.")

    batches = chain.from_iterable(zip(*ranks, strict=True))
    last = [across.add(replace(each, findings=(other,))) for each in batches][-140:]

    assert [[each.kind for each in batch.findings] for batch in last] == [
        ["memory_growth", "straggler"],
        *[["memory_growth"]] * 139,
    ]
