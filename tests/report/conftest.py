import pytest

from telemetry.cli import report as command
from telemetry.cli.parser import build_parser
from tests.recording.made import write_recording
from tests.report.browser import chromium, wait_until_shown
from tests.support import needs


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while it lives, this thread has an event loop that trio would meet."""
    with chromium(needs.program("chromium", "chromium")) as launched:
        yield launched


@pytest.fixture
def show(browser):
    """Opens a page. The test fails if that logs anything, or asks for anything else."""
    context = browser.new_context(viewport={"width": 1200, "height": 1600}, offline=True)
    troubles = []

    def show(path):
        page = context.new_page()
        page.troubles = troubles
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda each: each.url == path.as_uri() or troubles.append(each.url))
        page.goto(path.as_uri())
        wait_until_shown(page)
        return page

    yield show
    context.close()
    assert troubles == []


@pytest.fixture
def report(tmp_path, show):
    """The page of recordings, each given as a path or as its batches."""

    def report(*recordings):
        paths = [
            each
            if hasattr(each, "exists")
            else write_recording(tmp_path / f"{number}.rec", each, host=f"node-{number}")
            for number, each in enumerate(recordings)
        ]
        page = tmp_path / "report.html"
        command.main(build_parser().parse_args(["report", *map(str, paths), f"--output={page}"]))
        return show(page)

    return report
