"""The timeline as it is drawn and handled, in the real Chromium."""

from functools import partial

import pytest
from msgspec.structs import replace

from telemetry.cli import report as command
from telemetry.events import Memory, MemoryCall
from telemetry.exporters.report.timeline import Timeline
from tests.export.batches import GPU, SECOND, START_NS
from tests.report.browser import settle
from tests.report.jobs import MS, kernel, process


def lane(page, label):
    return page.locator(f"canvas[aria-label='{label}']").first


def point(page, label, across):
    box = lane(page, label).bounding_box()
    return box["x"] + across * box["width"], box["y"] + box["height"] / 2


def tip_at(page, label, across):
    page.mouse.move(*point(page, label, across))
    return " ".join(page.inner_text("#tip").split()) if page.is_visible("#tip") else ""


def ink(page, label, start, end):
    """The share of the lane's pixels that are painted, between two shares of its width."""
    settle(page)
    return lane(page, label).evaluate(
        """(canvas, [start, end]) => {
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const box = [start * canvas.width, 0, (end - start) * canvas.width, canvas.height];
            const { data } = copy.getImageData(...box);
            return data.filter((value, i) => i % 4 === 3 && value).length / (data.length / 4);
        }""",
        [start, end],
    )


def span(page):
    settle(page)
    return page.inner_text("#tracks .ruler span")


@pytest.fixture
def four_seconds(report):
    """A kernel in each, out of order in the last; and a copy."""
    copy = kernel("host_to_device", 2500 * MS, 250 * MS, kind="copy", size=1 << 30)
    return report(
        process([
            [kernel("first", 100 * MS, 500 * MS)],
            [kernel("second", 1100 * MS, 400 * MS), kernel("beside", 1100 * MS, MS, queue=2)],
            [kernel("brief", 2100 * MS + 7000, 1234), copy],
            [kernel("last", 3600 * MS, 300 * MS), kernel("fourth", 3100 * MS, 300 * MS)],
        ])
    )  # fmt: skip


def test_launches_are_drawn_where_they_ran_and_tell_of_themselves(four_seconds):
    page = four_seconds

    assert ink(page, "queue 1", 0.03, 0.14) > 0.7
    assert ink(page, "queue 1", 0.16, 0.24) == 0
    assert tip_at(page, "queue 1", 0.1).startswith("first Took 500 ms Began at 0.100 000 s Queued")
    assert tip_at(page, "queue 1", 0.2) == ""
    assert tip_at(page, "queue 1", 0.8).startswith("fourth")
    assert tip_at(page, "queue 2", 0.275).startswith("beside Took 1.00 ms")
    assert tip_at(page, "host to device", 0.65).endswith("Size 1.00 GiB Rate 4.00 GiB/s")
    assert tip_at(page, "busy", 0.1).startswith("Busy 50% Between 0.00 s and 1.00 s")
    assert page.inner_text("#timeline-notes") == ""


def test_the_pointer_zooms_and_pans(four_seconds):
    page = four_seconds

    def drag(label, start, end):
        page.mouse.move(*point(page, label, start))
        page.mouse.down()
        page.mouse.move(*point(page, label, end))
        page.mouse.up()

    drag("Time", 0.25, 0.5)
    assert float(span(page).split()[0]) in (pytest.approx(1, 0.01), pytest.approx(1000, 0.01))
    assert tip_at(page, "queue 1", 0.3).startswith("second")
    drag("queue 1", 0.05, 0.95)
    assert tip_at(page, "queue 1", 0.3).startswith("first")

    page.click("#zoom-all")
    assert tip_at(page, "queue 1", 0.95).startswith("last")
    page.keyboard.down("Control")
    for _ in range(4):
        page.mouse.wheel(0, -100)
        settle(page)
    assert span(page).endswith("ms")
    assert tip_at(page, "queue 1", 0.5).startswith("last")


def test_the_keys_reach_every_launch(four_seconds):
    page = four_seconds
    lane(page, "busy").focus()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.inner_text("#tip h3") if page.is_visible("#tip") else span(page)

    assert press("ArrowDown", "n") == "first"
    assert [press(key) for key in "nnnpf"] == ["second", "brief", "fourth", "brief", "brief"]
    assert span(page) == "6.17 µs"
    assert ink(page, "queue 1", 0.42, 0.58) > 0.7
    assert ink(page, "queue 1", 0.65, 0.95) < 0.05
    assert press("0", "+") == "2.50 s"
    assert press(*["ArrowRight"] * 5, "Escape", "p") == "last"


def test_a_kernel_s_row_leads_to_its_longest_launch(four_seconds):
    page = four_seconds

    page.locator("#kernels").get_by_role("button", name="brief").click()
    page.get_by_text("Show its longest launch").click()

    assert tip_at(page, "queue 1", 0.5).startswith("brief Took 1.23 µs Began at 2.100 007 s")


def test_neither_a_sample_nor_a_time_untraced_looks_idle(report):
    timed, sampled = kernel("k", 0, 100 * MS), kernel("k", SECOND, 10 * MS, weight=90)
    whole, sample, _, idle, last = process([[timed], [sampled], [], []])
    off = replace(sample, level="off", time_ns=sample.time_ns + SECOND, events=[])
    later = [replace(each, traced_ns=3 * SECOND) for each in (idle, last)]
    page = report([whole, sample, off, *later])

    assert "only a sample" in page.inner_text("#timeline-notes")
    assert [ink(page, "queue 1", at, at + 0.05) > 0.1 for at in (0.15, 0.4, 0.65, 0.9)] == [
        False, True, True, False,
    ]  # fmt: skip
    assert "need not be idle" in tip_at(page, "queue 1", 0.4)
    assert "stands for 90 launches" in tip_at(page, "queue 1", 0.251)
    assert [tip_at(page, "busy", at).split(" Between")[0] for at in (0.1, 0.4, 0.6, 0.9)] == [
        "Busy 10%", "Busy ~90%", "Not traced", "Busy 0%",
    ]  # fmt: skip


def test_a_thinned_timeline_says_so_and_leaves_no_holes(report, monkeypatch):
    monkeypatch.setattr(command, "Timeline", partial(Timeline, 1500))
    seconds = [[kernel("k", (s * 1000 + n) * MS, MS) for n in range(1000)] for s in range(5)]

    page = report(process(seconds))

    assert "of 5,000 timed launches are drawn one by one" in page.inner_text("#timeline-notes")
    assert min(ink(page, "queue 1", at / 20, (at + 1) / 20) for at in range(20)) > 0.7
    tips = [tip_at(page, "queue 1", at / 40) for at in range(1, 12)]
    assert {"left out" in tip for tip in tips} == {True, False}
    assert page.inner_text("#kernels tbody td >> nth=1") == "5,000"


def test_memory_and_a_launch_that_never_ended_are_drawn(report):
    def call(action, at_ms, size, error=None):
        when = START_NS + at_ms * MS
        return MemoryCall(action, GPU, when, when, "device", size, (), error)

    calls = [call("alloc", 100, 3 << 30), call("free", 400, 2 << 30)]
    calls.append(call("alloc", 800, 9 << 30, "out_of_memory"))
    first, _ = process([[kernel("k", 0, MS)]])
    gpu = replace(
        first.devices[0],
        memory={"device": Memory(1 << 30, 3 << 30, 1, 1, {"out_of_memory": 1})},
        oldest_age_ns=500 * MS,
        oldest_suspects=("spin",),
    )
    page = report([replace(first, devices=[gpu], events=[*first.events, *calls], ended=True)])

    assert tip_at(page, "unfinished", 0.7) == "spin or another Unfinished for 500 ms"
    assert tip_at(page, "device", 0.25).endswith("3.00 GiB")
    assert tip_at(page, "device", 0.6).endswith("1.00 GiB")
    assert tip_at(page, "device", 0.8).startswith("A request for 9.00 GiB failed")
    assert ink(page, "device", 0.15, 0.35) > 2 * ink(page, "device", 0.5, 0.7) > 0.2
