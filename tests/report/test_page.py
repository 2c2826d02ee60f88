"""What the page says, in the real Chromium."""

import re

from msgspec.structs import replace

from telemetry.findings import Finding
from telemetry.wording import duration
from tests.export.batches import GPU, SECOND, START_NS
from tests.recording.made import write_recording
from tests.report.jobs import MS, kernel, process, rank

MARKUP = [
    "</script><script>document.title = 'run'</script>",
    "<img src=x onerror=\"document.title = 'run'\">",
    "<!-- $script ${data} \"'`&amp; </style>",
    "void deep<" + "outer<inner, 128>, " * 105 + "int>(float*)",
    "שלום<1, 2>",
]


def rows(page, section, part="tbody"):
    found = page.locator(f"#{section} {part} tr").all()
    return [row.locator("td").all_inner_texts() for row in found]


def test_the_page_of_a_real_run_agrees_with_its_summary(gputap, tmp_path, show):
    recording, path = tmp_path / "demo.rec", tmp_path / "demo.html"
    gputap("demo", "--record", recording, "--summary", gputap.summary_file)
    result = gputap("report", recording, "--output", path)
    page, summary = show(path), gputap.summary()

    assert (result.returncode, result.stdout) == (0, "")
    assert re.fullmatch(rf"gputap: wrote {path} \(.* KiB\); open it in a browser\n", result.stderr)
    assert summary["verdict"]["sentence"] in page.inner_text("#verdicts")
    assert [(row[1], row[-2].lstrip("~>")) for row in rows(page, "kernels")] == [
        (f"{row['launches']:,}", duration(row["time_s"])) for row in summary["by_kernel"]
    ]
    assert rows(page, "copies")[0][:4] == ["host to device", "80", "3.75 GiB", "48.0 MiB"]
    assert rows(page, "memory")[0] == ["device", "81", "80", "0", "14.3 GiB"]
    assert "only a sample" in page.inner_text("#timeline-notes")
    assert page.locator("#time .parts .compute").first.is_visible()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text_wherever_it_comes_from(report, tmp_path):
    names = [*MARKUP, "turned\u202eround"]
    launches = [kernel(name, n * 100 * MS, (90 - n) * MS) for n, name in enumerate(names)]
    finding = Finding("stuck", "ERROR", GPU, START_NS, *MARKUP[:2], details=(MARKUP[2],))
    batches = process([launches], findings=(finding,), notes=(MARKUP[1],))
    page = report(write_recording(tmp_path / "r", batches, title=MARKUP[0], host=MARKUP[1]))

    for opener in page.locator("#kernels td.name button").all():
        opener.click()
    lane = page.get_by_label("queue 1")
    lane.hover(position={"x": 20, "y": 10})

    assert page.locator("tr.more .code").all_inner_texts() == [*MARKUP, r"turned\u202eround"]
    assert page.inner_text("#tip h3") == page.inner_text("td.name >> nth=0")
    assert page.title() == f"{MARKUP[0]} · gputap report"
    assert all(each in page.inner_text("#verdicts") for each in MARKUP[:3])
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.evaluate("document.documentElement.scrollWidth") == 1200


def test_the_policy_refuses_markup_and_anything_from_outside(report):
    page = report([])

    refused = page.evaluate("""async () => {
        const seen = [];
        const both = new Promise((done) => addEventListener("securitypolicyviolation", (event) => {
            if (seen.push(event.effectiveDirective) === 2) done();
        }));
        try { document.body.innerHTML = "<b>"; } catch {}
        await fetch("data:,").catch(() => {});
        await both;
        return seen.sort();
    }""")

    assert refused == ["connect-src", "require-trusted-types-for"]
    page.troubles.clear()


def test_kernels_sort_by_their_numbers_and_filter_by_their_whole_names(report):
    launches = [kernel(f"k{n}(arg{n})", n * 40 * MS, n * 100_000) for n in range(1, 21)]
    page = report(process([[*launches, kernel("sampled", 900 * MS, 1000, weight=1500)]]))

    def names():
        return [row[0] for row in rows(page, "kernels")]

    assert names()[:2] == ["k20", "k19"]
    assert len(names()) == 12
    page.get_by_role("button", name="Launches").click()
    assert rows(page, "kernels")[0] == ["sampled", "1,500", "1", "1.00 µs", "~1.50 ms", "7%"]
    for _ in range(2):
        page.locator("#kernels").get_by_role("button", name="Each").click()
    page.get_by_text("Show all 21").click()
    assert names() == ["sampled", *(f"k{n}" for n in range(1, 21))]
    page.get_by_label("Filter").fill("ARG17")
    assert names() == ["k17"]


def test_nodes_merge_and_the_slow_rank_is_named_though_no_node_could_tell(report):
    page = report(*(rank(number, 90 if number == 2 else 40) for number in range(4)))

    assert "Rank 2 is slow" in page.inner_text("#verdicts")
    assert "4 nodes" in page.inner_text("#facts")
    assert [row[:2] + row[3:6] for row in rows(page, "ranks")] == [
        ["0", "node-0", "40%", "58%", "400"],
        ["1", "node-1", "40%", "58%", "400"],
        ["2, to blame", "node-2", "90%", "8%", "400"],
        ["3", "node-3", "40%", "58%", "400"],
    ]
    assert page.locator(".track").count() == 4


def test_nodes_in_step_blame_nobody(report):
    page = report(*(rank(number, 85 + number) for number in range(3)))

    assert "Verdict: healthy" in page.inner_text("#verdicts")
    assert len(rows(page, "ranks")) == 3
    assert "blame" not in page.inner_text("main")


def test_a_cut_recording_is_reported_up_to_the_cut(report, tmp_path, caplog):
    path = write_recording(tmp_path / "cut.rec", rank(0, 50, seconds=10))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])

    page = report(path)

    assert page.inner_text("#alerts").startswith("cut.rec was cut short")
    assert "cut short" in caplog.text
    assert rows(page, "kernels")[0][1] in ("30", "40", "50", "60")
    assert not re.search("Nothing was lost|outlived", page.inner_text("#notes"))


def test_a_recording_and_its_copies_count_once(report, tmp_path, caplog):
    whole, part = write_recording(tmp_path / "a", rank(0, 50, seconds=10)), tmp_path / "b"
    part.write_bytes(whole.read_bytes()[:-500])

    page = report(part, whole, whole)

    assert rows(page, "kernels", "tfoot")[0][:2] == ["all", "200"]
    assert page.inner_text("#alerts") == ""
    assert "it counts once" in caplog.text


def test_an_empty_recording_says_so_and_shows_nothing_else(report):
    page = report([])

    assert "No GPU work was recorded" in page.inner_text("#verdicts")
    assert page.locator("section:visible").count() == 0


def test_a_finding_that_cleared_is_kept_and_leads_to_its_moment(report):
    finding = Finding("stuck", "ERROR", GPU, START_NS + 20 * SECOND, "It stood still.", "Look.")
    batches = list(rank(0, 90))
    finding = replace(finding, device_id=batches[0].devices[0].id)
    batches[25] = replace(batches[25], findings=(finding,))
    batches[26] = replace(batches[26], cleared=(finding.key,))
    page = report(batches)

    page.get_by_text("Show in the timeline").click()
    page.locator("#tracks").get_by_label("busy").hover()

    assert "from 20.0 s in, since cleared" in page.inner_text("#findings")
    assert "It stood still." in page.inner_text("#tip")
