"""What only the doorbell route has to get right."""

import pytest

from tests.amd.support import run

DOORBELL = {"GPUTAP_HSA_INTERCEPT": "doorbell"}


def test_a_packet_that_is_rung_for_before_it_is_written_still_runs():
    done = run("hsa-queues-client ring-early", **DOORBELL)

    assert done.counted == done.logged == {"noop": 1}


def test_a_program_that_moves_the_write_index_itself_gets_its_queue_back():
    done = run("hsa-queues-client bypass", **DOORBELL)

    assert done.logged == {"noop": 20}
    assert done.result.batch.state == "no_kernels"
    assert "write index" in done.result.batch.reason


def test_a_program_that_rings_the_hardwares_doorbell_itself_gets_its_queue_back():
    done = run("hsa-queues-client ring-directly", **DOORBELL)

    assert done.logged == {"noop": 20}
    assert done.result.batch.state == "no_kernels"
    assert "doorbell" in done.result.batch.reason


def test_no_packet_is_added_for_a_program_that_counts_its_own_slots():
    done = run("hsa-queues-client own-count", **DOORBELL)

    assert done.counted == done.logged == {"noop": 20}
    assert done.log.events("barrier") == []
    assert done.result.batch.lost == {"no_timer": 20}


@pytest.mark.parametrize("variable", ["DEBUG_CLR_DIRECT_DOORBELL", "HSA_ALLOCATE_QUEUE_DEV_MEM"])
def test_queues_are_left_alone_where_the_route_would_break_them(variable):
    done = run("hip-client kernels", **DOORBELL, **{variable: "1"})

    assert {entry["signal"] for entry in done.log.events("dispatch")} == {0}
    assert done.result.batch.state == "no_kernels"
    assert variable in done.result.batch.reason
