"""Whatever a release has offered by name, later ones offer too."""

from pathlib import Path

from tests.public.offered import offered

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()
PROMISED = {line for line in LINES if line and not line.startswith("#")}


def as_lines():
    return {f"{kind} {name}" for kind, names in offered().items() for name in names}


def test_no_name_is_gone():
    gone = sorted(PROMISED - as_lines())
    assert not gone, "users depend on these, so bring them back:\n" + "\n".join(gone)


def test_each_new_name_is_listed():
    new = sorted(as_lines() - PROMISED)
    assert not new, "if these are to be kept for ever, add them to names.txt:\n" + "\n".join(new)
