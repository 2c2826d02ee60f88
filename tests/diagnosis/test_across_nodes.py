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


def test_the_slowest_of_one_node_is_not_blamed_if_it_waits_for_the_other_nodes():
    settings = load_settings({}, {"GPUTAP_SLOW_AFTER_S": "3"})
    node, across = AcrossNodes(settings), AcrossNodes(settings)
    ranks = [rank(number, ms, seconds=8) for number, ms in enumerate([60, 30, *[90] * 6])]

    for batches in zip(*ranks, strict=True):
        recorded = [*map(node.add, batches[:2]), *batches[2:]]
        merged = [across.add(each) for each in recorded]

    assert "Rank 0 is slow" in recorded[0].findings[0].sentence
    assert [each.findings for each in merged] == [()] * 8
    assert merged[0].cleared == (recorded[0].findings[0].key,)


def test_a_nodes_finding_stands_if_the_run_is_too_short_to_judge_again():
    node = AcrossNodes(load_settings({}, {"GPUTAP_SLOW_AFTER_S": "3"}))
    across = AcrossNodes(load_settings({}, {}))

    for batches in zip(rank(0, 90, seconds=8), rank(1, 30, seconds=8), strict=True):
        merged = [across.add(node.add(each)) for each in batches]

    assert "Rank 0 is slow" in merged[0].findings[0].sentence
