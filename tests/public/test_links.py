"""Every link between the project's pages leads somewhere, and the README leads to every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [
    README,
    *sorted(page for top in ("docs", "helm", "tests") for page in (ROOT / top).rglob("*.md")),
]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    """Each relative link, as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), f"{path} has no heading for #{anchor}"


def test_the_readme_leads_to_every_page_and_picture():
    reached, unread = {README}, [README]
    while unread:
        new = {path for path, _ in links(unread.pop())} - reached
        reached |= new
        unread += new.intersection(PAGES)

    assert {*PAGES, *ROOT.glob("docs/images/*.png")} - reached == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_paths_and_modules_that_a_page_names_exist(page):
    tops = "telemetry|tests|benchmarks|helm|configs|docs"
    text = page.read_text()
    paths = re.findall(rf"(?<![\w/.-])(?:{tops})/[\w./-]*\w", text)
    modules = [name.replace(".", "/") for name in re.findall(rf"-m ((?:{tops})[\w.]*\w)", text)]

    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [name for name in modules if not {*ROOT.glob(name), *ROOT.glob(f"{name}.py")}] == []


def test_the_short_paths_in_contributing_are_those_of_sources():
    page = (ROOT / "docs/contributing.md").read_text()
    sources = list((ROOT / "telemetry").rglob("*"))
    for name in re.findall(r"`([\w/]+(?:\.(?:c|h|py)|/))`", page):
        assert (ROOT / name).exists() or any(source.match(name) for source in sources), name


def test_contributing_names_every_suite():
    suites = {
        f"tests/{test.relative_to(ROOT).parts[1]}" for test in ROOT.glob("tests/*/**/test_*.py")
    }
    page = (ROOT / "docs/contributing.md").read_text()
    assert [suite for suite in suites if suite not in page] == []
