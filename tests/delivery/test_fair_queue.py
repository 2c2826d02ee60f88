from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from telemetry.exporters.otlp.backlog.fair_queue import FairQueue


def filled(owners, max_bytes=100, max_count=100):
    queue, dropped = FairQueue(max_bytes, max_count), []
    for number, owner in enumerate(owners):
        queue.add(f"{owner}{number}", owner, 10)
        dropped += queue.shed()
    return queue, dropped


def test_among_equals_the_oldest_go_first():
    _, dropped = filled("ab" * 7)
    assert dropped == ["a0", "b1", "a2", "b3"]


def test_a_flood_drops_its_own_and_not_the_older_items_of_a_quiet_owner():
    queue, _ = filled("qq" + "f" * 50)
    assert list(queue) == ["q0", "q1", *(f"f{number}" for number in range(44, 52))]


def test_the_count_is_a_bound_too():
    queue, _ = filled("a" * 5, max_count=2)
    assert (queue.pop(), queue.pop(), bool(queue), queue.size) == ("a3", "a4", False, 0)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(1, 60))))
def test_it_stays_within_its_bytes_and_spares_whoever_is_within_a_share(items):
    queue, held = FairQueue(100, 1000), Counter()
    for owner, size in items:
        queue.add((owner, size), owner, size)
        held[owner] += size
        for loser, lost in queue.shed():
            assert held[loser] > 100 / 4
            held[loser] -= lost
        assert queue.size == held.total() <= 100
