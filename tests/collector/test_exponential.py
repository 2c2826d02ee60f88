"""The native fold of exponential histograms."""

from collections import Counter
from fractions import Fraction

from telemetry.events import Exponential, Histogram
from tests.support.segment import SECOND


def exact_index(ns):
    """Bucket i holds (2^(i/8), 2^((i+1)/8)] seconds."""
    eighth_power = Fraction(ns, SECOND) ** 8
    return next(i for i in range(-250, 50) if eighth_power <= Fraction(2) ** (i + 1))


def test_a_duration_on_either_side_of_any_bound_falls_in_its_own_bucket(make_segment, follow):
    segment = make_segment(lane_records=1024)
    op, follower = segment.add_op(b"k"), follow(segment)
    follower.file.reader.fold_exponential()
    durations = [int(2 ** (i / 8) * SECOND) + step for i in range(-232, 25) for step in (0, 1)]
    for duration in (0, *durations):
        segment.launch(op, 1000, 1000 + duration, weight=3, dispatch_ns=700)

    gpu = follower.gpu()

    expected = Counter(map(exact_index, durations * 3))
    assert gpu.kernel_duration.exponential == Exponential(3, 3, expected, 3 * sum(durations))
    assert gpu.queue_delay.exponential.counts == {exact_index(300): sum(gpu.queue_delay.counts)}


def test_nothing_exponential_is_folded_unless_it_is_asked_for(make_segment, follow):
    segment = make_segment()
    segment.launch(segment.add_op(b"k"), 0, 100)
    assert follow(segment).gpu().kernel_duration.exponential is None


def test_histograms_add_up_whichever_of_them_has_exponential_buckets():
    plain = Histogram((10,), (1, 0), 5)
    fine = Histogram((10,), (1, 2), 40, Exponential(3, 1, {-205: 2}, 40))
    assert plain + fine == fine + plain == Histogram((10,), (2, 2), 45, fine.exponential)
    assert (fine + fine).exponential == Exponential(3, 2, {-205: 4}, 80)
