"""The machine's own Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def wait_until_shown(page):
    page.wait_for_selector("#status", state="detached")
    settle(page)


def settle(page):
    """Until what has changed is painted."""
    page.evaluate(
        "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }"
    )
