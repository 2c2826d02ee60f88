"""Who counts as a neighbour. One too many, and a process's real outliers would be set aside."""

from telemetry.collector.gauges.nvidia_work import AtWork


def counts(*seconds):
    """Each second is who worked in it, and who held the GPU at its end."""
    at_work = AtWork()
    return [at_work.count(*second, now_s) for now_s, second in enumerate(seconds)]


def test_a_process_that_came_and_went_between_polls_is_no_neighbour_of_the_next():
    assert counts(({1}, set()), ({2}, {2}), ({2}, {2})) == [0, 1, 1]


def test_a_late_sample_does_not_bring_back_a_process_that_has_ended():
    assert counts(({1}, {1}), ({1}, set()), ({1, 2}, {2}), ({2}, {2})) == [1, 0, 1, 1]


def test_one_that_is_not_shown_as_a_holder_counts_once_it_is_seen_again():
    outside, own = ({1, 900}, {1}), ({1}, {1})
    assert counts(outside, own, outside, own, own, own) == [1, 1, 2, 2, 2, 1]
