"""Recent work, from two batches."""

import re

from msgspec.structs import replace

from telemetry.cli.top.frame import plain_frame
from telemetry.cli.top.survey import Picture, Source
from telemetry.events import Sharing, Work
from telemetry.exporters.status import StatusBoard
from telemetry.exporters.status.activity import Activity, activities
from tests.export.batches import batch, device
from tests.top.workloads import row_of

SECOND = 10**9


def frame(before, after, **latest):
    board = StatusBoard()
    board.add(replace(batch(), devices=[before], traced_ns=100 * SECOND))
    board.add(replace(batch(), devices=[after], traced_ns=102 * SECOND, **latest))
    return text_of(board)


def text_of(board):
    picture = Picture("", Source(Activity(1, activities(board, 0))), [], [])
    return "\n".join(line.plain for line in plain_frame(picture, 100))


def busy_and_state(text):
    words = row_of(text, batch().process.executable)
    return words[0], " ".join(words[4:])


def gpu(busy_s, **fields):
    empty = {"kernels": {}, "graphs": {}, "copies": {}, "oldest_age_ns": 0, "busy_estimated": True}
    return replace(device(), busy_ns=int(busy_s * SECOND), **empty | fields)


OLD = {"old": Work(50, timed=50, time_ns=90 * SECOND)}


def test_only_recent_work_is_listed_and_estimates_are_marked():
    new = {"new": Work(200, timed=10, estimated=190, time_ns=SECOND)}

    text = frame(gpu(90, kernels=OLD), gpu(91, kernels=OLD | new))

    assert busy_and_state(text) == ("~50%", "traced")
    assert row_of(text, "  new") == ["100", "~1.00", "s", "100%", "5.00", "ms"]
    assert "  old" not in text


def test_a_zero_is_exact_and_only_for_a_process_known_to_be_at_rest():
    still = gpu(90, kernels=OLD)
    untimed = gpu(90, kernels=OLD | {"new": Work(200)})
    copying = gpu(90, kernels=OLD, copies={"host_to_device": Work(1, 4)})

    assert busy_and_state(frame(still, still)) == ("0%", "idle")
    assert busy_and_state(frame(still, copying)) == ("0%", "traced")
    assert busy_and_state(frame(still, untimed)) == ("-", "traced")
    assert busy_and_state(frame(still, replace(still, oldest_age_ns=SECOND))) == ("-", "traced")
    assert busy_and_state(frame(still, still, state="untimed")) == ("-", "not timed")
    assert busy_and_state(frame(still, still, state="no_kernels")) == ("-", "not traced")
    assert busy_and_state(frame(still, still, level="off")) == ("-", "level off")


def test_a_graph_has_the_time_of_its_kernels_and_a_neighbours_time_is_marked():
    after = gpu(
        1,
        kernels={"inside": Work(40, in_graphs=40)},
        graphs={"abc": Work(4, timed=4, time_ns=SECOND)},
        sharing=Sharing(SECOND, uncertain_ns=SECOND, graphs=frozenset({"abc"})),
    )

    text = frame(gpu(0), after)

    assert busy_and_state(text)[0] == "≤50%"
    assert row_of(text, "graph abc") == ["2", "≤1.00", "s", "100%", "250", "ms"]
    assert row_of(text, "inside") == ["20", "-", "-", "-"]


def test_a_pod_gives_way_to_its_rank_however_wide_its_letters():
    resource = {"k8s.pod.name": "训练" * 20 + "-abcde", "gputap.rank": 1234}

    text = frame(gpu(0), gpu(1), process=replace(batch().process, resource=resource))

    assert "…abcde #1234" in text


def test_the_kernels_of_a_process_on_two_gpus_say_which_is_which():
    board = StatusBoard()
    for second, kernels in ((100, {}), (102, OLD)):
        devices = [gpu(0, id=name, kernels=kernels) for name in ("GPU-aaaaaa", "GPU-bbbbbb")]
        board.add(replace(batch(), devices=devices, traced_ns=second * SECOND))

    assert re.findall(r"\) on …(\w+) · last", text_of(board)) == ["aaaaaa", "bbbbbb"]
