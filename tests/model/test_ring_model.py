"""The ring's protocol holds in every order of steps, and each of its safeguards is needed."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support import needs

MODEL = Path(__file__).with_name("ring.pml")

# SLOTS are for each lane, and RECORDS for each writer. Writers have DEATHS, and collectors KILLS.
SIZES = ("WRITERS", "LANES", "SLOTS", "RECORDS", "DEATHS", "KILLS")
A_WRITER_DIES = (2, 2, 1, 2, 1, 0)
WRITERS_SHARE_A_LANE = (2, 1, 2, 2, 0, 0)
COLLECTORS_ARE_KILLED = (1, 1, 2, 4, 0, 2)
BOTH_DIE = (2, 2, 1, 1, 1, 1)

# How Spin quotes the assertions.
TORN, REPEATED, OUT_OF_ORDER = "copy==back", "own.seen>>", "own.seen&"
MISCOUNTED, STAYS_FULL = "produced==", "result=="
STUCK = "finished==|invalid end state"

# The sizes, a piece of the model, what takes its place, and what must then go wrong.
MUTANTS = {
    "the lane is taken without comparing": (
        WRITERS_SHARE_A_LANE,
        "atomic { head[lane] == seen_head -> head[lane] = seen_head | 1 }",
        "skip;",
        f"{TORN}|{REPEATED}|{MISCOUNTED}",
    ),
    "the reader reads a slot that is being written": (
        A_WRITER_DIES,
        "#define UNREAD(lane) (WHOLE(head[lane]) != mine[lane])",
        "#define UNREAD(lane) (WHOLE(head[lane] + 1) > mine[lane])",
        TORN,
    ),
    "a full lane is written to": (
        COLLECTORS_ARE_KILLED,
        "- position >= SLOTS",
        "- position > SLOTS",
        f"{TORN}|{REPEATED}",
    ),
    "slots are given back before they are read": (
        COLLECTORS_ARE_KILLED,
        "inline take_turn() {",
        "inline take_turn() { read_position[lane] = seen_head;",
        f"{TORN}|{REPEATED}",
    ),
    "a writer waits for a lane that is taken": (
        A_WRITER_DIES,
        "&& IS_TAKEN(lane) -> result",
        "&& false -> result",
        STUCK,
    ),
    "a drop is not counted": (A_WRITER_DIES, "dropped + (result != WRITTEN)", "0", MISCOUNTED),
    "the reader does not move on": (COLLECTORS_ARE_KILLED, "mine[lane]++;", "", REPEATED),
    "the reader takes the newer of two first": (
        WRITERS_SHARE_A_LANE,
        "NEXT_SLOT SLOT(lane, mine[lane])",
        "NEXT_SLOT ((mine[lane] + (seen_head - read_position[lane] == 2)) % 2)",
        OUT_OF_ORDER,
    ),
    "drains are counted after the lanes were tried": (
        COLLECTORS_ARE_KILLED,
        "all_full -> seen_drains + 1",
        "all_full -> drains + 1",
        STAYS_FULL,
    ),
    "a new collector announces no drain": (
        COLLECTORS_ARE_KILLED,
        "drains++ /* In case",
        "skip /* In case",
        STAYS_FULL,
    ),
    "a new collector forgets what the last one took": (
        COLLECTORS_ARE_KILLED,
        "own.lost + own.taken - saved.taken",
        "own.lost",
        MISCOUNTED,
    ),
    "a new collector begins from the start": (
        COLLECTORS_ARE_KILLED,
        "mine[lane] = read_position[lane];",
        "mine[lane] = 0;",
        f"{TORN}|{REPEATED}",
    ),
}


def first_fault(model, sizes, folder):
    """Spin's words for it, or None once every state has been seen."""
    (folder / MODEL.name).write_text(model)
    defines = [f"-D{name}={size}" for name, size in zip(SIZES, sizes, strict=True)]
    subprocess.run(
        [needs.program("spin", "spin"), *defines, "-a", MODEL.name], cwd=folder, check=True
    )
    options = ("-w", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=500")
    subprocess.run(["cc", *options, "pan.c", "-o", "pan"], cwd=folder, check=True)
    report = subprocess.run(
        ["./pan", "-n", "-w21"], cwd=folder, capture_output=True, text=True
    ).stdout
    if fault := re.search(r"^pan:1: (.*)", report, re.MULTILINE):
        return fault[1]
    assert "errors: 0" in report, report
    assert not re.search("not completed|too small|MEMLIM", report), report
    return None


@pytest.mark.parametrize(
    "sizes", [A_WRITER_DIES, WRITERS_SHARE_A_LANE, COLLECTORS_ARE_KILLED, BOTH_DIE], ids=str
)
def test_no_order_of_steps_breaks_the_ring(sizes, tmp_path):
    assert first_fault(MODEL.read_text(), sizes, tmp_path) is None


@pytest.mark.slow
@pytest.mark.parametrize("mutant", MUTANTS)
def test_the_model_fails_without_a_safeguard(mutant, tmp_path):
    sizes, piece, replacement, expected = MUTANTS[mutant]
    model = MODEL.read_text()
    assert model.count(piece) == 1
    fault = first_fault(model.replace(piece, replacement), sizes, tmp_path)
    assert re.search(expected, fault or "none")
