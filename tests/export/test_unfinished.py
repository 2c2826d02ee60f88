"""The gauge that names a hung kernel."""

import pytest

from telemetry.exporters.metrics.instruments import KERNEL_UNFINISHED_AGE
from telemetry.exporters.metrics.points import ProcessPoints
from tests.export.batches import SECOND, batch, device


def stuck(*names, age_s=5, complete=True, **fields):
    age_ns = int(age_s * SECOND)
    gpu = device(oldest_suspects=names, oldest_suspects_complete=complete, oldest_age_ns=age_ns)
    return batch(gpu, **fields)


def ages(points, totals, *, delivered=True):
    return {
        tuple(point.attributes[f"gputap.kernel.{key}"] for key in ("name", "certain")): point.value
        for point in points.update(totals, may_evict=delivered)
        if point.instrument == KERNEL_UNFINISHED_AGE
    }


@pytest.mark.parametrize(
    ("totals", "expected"),
    [
        (stuck("a"), {("a", True): 5}),
        (stuck("a", complete=False), {("a", False): 5}),
        (stuck("a", "b"), {("a", False): 5, ("b", False): 5}),
        (stuck("a", age_s=0.99), {}),
    ],
)
def test_only_a_sole_suspect_is_certain_and_only_an_old_one_is_shown(totals, expected):
    assert ages(ProcessPoints(), totals) == expected


@pytest.mark.parametrize(
    "after",
    [stuck(), stuck(state="no_kernels"), stuck("a", ended=True), stuck("a", level="off")],
)
def test_a_series_ends_with_one_zero(after):
    points = ProcessPoints()
    history = [ages(points, totals) for totals in (stuck("a"), after, after)]
    assert history == [{("a", True): 5}, {("a", True): 0}, {}]


def test_a_zero_is_repeated_until_it_is_delivered_but_zeros_do_not_pile_up():
    points = ProcessPoints()
    for number in range(100):
        ages(points, stuck(f"k{number}"), delivered=False)
    ages(points, stuck(), delivered=False)

    repeated = ages(points, stuck(), delivered=False)

    assert repeated["k99", True] == 0
    assert len(repeated) < 50
    assert ages(points, stuck()) == {}
