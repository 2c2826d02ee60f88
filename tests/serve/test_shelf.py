"""What scrapers are shown, and when a segment may go."""

from collections import Counter
from pathlib import Path

import msgspec
import pytest
import trio

from telemetry.config import Settings, Target
from telemetry.device_gauges import GpuGauges, HostGauges
from telemetry.exporters import vitals
from telemetry.exporters.keeper import Forgetful
from telemetry.exporters.metrics.points import KERNEL_SLOTS
from telemetry.exporters.prometheus.ended import PATIENCE_S, ROUND_S
from telemetry.exporters.prometheus.shelf import Shelf
from tests.export.batches import batch, device, timed
from tests.export.books import MemoryKeeper
from tests.serve.scraper import LAUNCHES, text_of, values


@pytest.fixture
def released():
    return []


@pytest.fixture
def make_shelf(nursery, released):
    def make(**settings):
        shelf = Shelf(Settings(**settings), Forgetful(), released.append)
        nursery.start_soon(shelf.expire_forever)
        return shelf

    return make


async def scrape(shelf):
    async with shelf.showing() as sources:
        return text_of(sources)


async def shown(shelf):
    return values(await scrape(shelf), LAUNCHES, "instance")


def end(shelf, name="p"):
    shelf.put(batch(device(kernels={"k": timed(7, 70)}), name=name, ended=True))
    shelf.release(name)


def missed(shelf):
    return next(p.value for p in shelf.own_points() if p.instrument is vitals.TOTALS_MISSED)


async def test_final_totals_wait_for_a_scraper_and_then_stay_for_others(
    make_shelf, autojump_clock, released
):
    shelf = make_shelf()
    end(shelf)
    await trio.sleep(PATIENCE_S - 1)
    assert released == []
    assert await shown(shelf) == {"p": 7}
    assert released == ["p"]
    await trio.sleep(ROUND_S - 1)
    assert await shown(shelf) == {"p": 7}
    await trio.sleep(2)
    assert (await shown(shelf), released, missed(shelf)) == ({}, ["p"], 0)


async def test_totals_that_nobody_comes_for_are_given_up_and_counted(
    make_shelf, autojump_clock, released
):
    shelf = make_shelf()
    end(shelf)
    await trio.sleep(PATIENCE_S + 1)
    assert (released, missed(shelf), await shown(shelf)) == (["p"], 1, {})


async def test_ended_processes_are_bounded_and_the_scraped_go_first(
    make_shelf, autojump_clock, released
):
    shelf = make_shelf(max_series=200)
    end(shelf, "scraped")
    await scrape(shelf)
    names = [str(index) for index in range(100)]
    for name in names:
        end(shelf, name)
    gone, text = released[1:], await scrape(shelf)
    assert 150 < text.count("{") <= 200
    assert gone + list(values(text, LAUNCHES, "instance")) == names
    assert missed(shelf) == len(gone)


async def test_beside_otlp_a_segment_waits_for_both_but_only_if_there_is_a_scraper(
    make_shelf, autojump_clock, released
):
    shelf = make_shelf(metrics=Target("http://backend", 60))
    end(shelf, "before")
    assert released == ["before"]
    assert await shown(shelf) == {"before": 7}

    end(shelf, "pushed")
    shelf.put(batch(name="unpushed", ended=True))
    assert released == ["before"]
    await scrape(shelf)
    assert released == ["before", "pushed"]
    shelf.release("unpushed")
    assert (released, missed(shelf)) == (["before", "pushed", "unpushed"], 0)


async def test_a_stop_waits_a_bounded_time_for_a_scraper_that_is_due(
    make_shelf, autojump_clock, released
):
    shelf = make_shelf(shutdown_timeout_s=20)
    end(shelf, "first")
    await shelf.await_last_scrape()
    assert trio.current_time() == 0
    await scrape(shelf)
    end(shelf, "second")
    await shelf.await_last_scrape()
    assert (trio.current_time(), released) == (20, ["first"])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(shelf.await_last_scrape)
        await trio.sleep(3)
        await scrape(shelf)
    assert (trio.current_time(), released) == (23, ["first", "second"])


async def test_a_slow_scraper_gets_exact_totals_beside_an_eager_one(make_shelf, autojump_clock):
    """Every 100 s, slower kernels take over."""
    shelf, launches, slow, eager = make_shelf(), Counter(), {}, {}
    changes = 0
    for second in range(601):
        launches.update(f"k{second // 100}_{index}" for index in range(KERNEL_SLOTS))
        kernels = {
            name: timed(count, 10 ** int(name[1]) * count) for name, count in launches.items()
        }
        shelf.put(batch(device(kernels=kernels), at_s=second + 1))
        now = values(await scrape(shelf), LAUNCHES)
        assert all(count >= eager.get(name, 0) for name, count in now.items())
        assert len(now) <= 2 * KERNEL_SLOTS + 1
        changes += bool(now.keys() - eager.keys())
        eager |= now
        if second % 60 == 0:
            slow |= values(await scrape(shelf), LAUNCHES)
        await trio.sleep(1)
    assert sum(slow.values()) == launches.total()
    assert 4 < changes <= 2 + 600 / ROUND_S


async def test_the_first_format_of_the_state_is_still_carried_on():
    """Both exporters keep their series in one format. In this one, OTHER has had its share."""
    fixture = Path(__file__).parents[1] / "fixtures/otlp-metrics-1.msgpack"
    state = msgspec.msgpack.decode(fixture.read_bytes())["otlp.series.1"]
    shelf = Shelf(Settings(), MemoryKeeper({("p", "scrape.series.1"): state}), print)
    shelf.put(batch(device()))
    launches = values(await scrape(shelf), LAUNCHES)
    assert (len(launches), launches["_OTHER"]) == (KERNEL_SLOTS + 1, 2 * 2)


async def test_spans_lost_after_a_process_has_ended_are_shown(make_shelf, autojump_clock):
    shelf = make_shelf()
    end(shelf)
    shelf.set_spans_lost("p", {"span_rejected": 4})
    lost = values(await scrape(shelf), "gputap_events_lost_total", "gputap_loss_cause")
    assert lost == {"span_rejected": 4}


async def test_gauges_go_when_their_source_stops(make_shelf, autojump_clock):
    shelf = make_shelf()
    resource = {"service.name": "gputap", "service.instance.id": "i", "host.name": "h"}
    for vendor in ("AMD", "NVIDIA"):
        gpus = [GpuGauges(vendor, vendor, "", {"power": 5.0})]
        shelf.put_gauges(HostGauges(vendor, resource, 0, 0, gpus), 10)
    await trio.sleep(11)
    text = await scrape(shelf)
    assert values(text, "hw_power_watts", "hw_id") == {"AMD": 5, "NVIDIA": 5}
    assert values(text, "target_info", "host_name") == {"h": 1}
    await trio.sleep(30)
    assert "hw_power" not in await scrape(shelf)
