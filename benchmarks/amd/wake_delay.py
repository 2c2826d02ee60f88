"""The delay that each tool adds between a launch and the wake-up of the thread that waits."""

from statistics import median

from benchmarks.amd.contenders import NO_TOOL, Contender, added, take_turns, with_quartiles
from benchmarks.results import print_heading, print_row
from tests.rocm_sim import rig
from tests.support.tracing import Tracer

SHAPES = {"own-signal": "Kernel with a signal", "then-barrier": "Kernel, then barrier"}
LAUNCHES_IN_A_TURN, WARM_UP_ROUNDS = 20, 2
SPANS = {
    "Launch call": ("called", "returned"),
    "Kernel's end to wake-up": ("ended", "woken"),
    "Launch to wake-up": ("called", "woken"),
}


def with_ends(turns, log):
    """The client's times for each launch of each turn, and its end as the simulator logged it."""
    ends = (entry["end_ns"] for entry in rig.read_log(log).events("dispatch"))
    return [
        [
            {"called": called, "returned": returned, "ended": next(ends), "woken": woken}
            for called, returned, woken in turn
        ]
        for turn in turns
    ][WARM_UP_ROUNDS:]


def cells(name, launches, begin, end):
    spans_us = {
        each: [median(times[end] - times[begin] for times in turn) / 1000 for turn in turns]
        for each, turns in launches.items()
    }
    more = "" if name == NO_TOOL else with_quartiles(added(spans_us, name, NO_TOOL), digits=1)
    return f"{median(spans_us[name]):.1f}", more


def measure(shape, client, tools, rounds, scratch):
    logs = {tool.name: scratch / f"{shape}-{number}.jsonl" for number, tool in enumerate(tools)}
    with Tracer(depth="slowest") as tracer:
        contenders = [
            Contender(tracer, client, tool, SIMKFD_LOG=str(logs[tool.name])) for tool in tools
        ]
        turns = take_turns(contenders, shape, LAUNCHES_IN_A_TURN, WARM_UP_ROUNDS + rounds)
        timed = [sum(work.timed for work in each.finish()) for each in contenders]
    launches = {name: with_ends(turns[name], log) for name, log in logs.items()}

    headings = [cell for span in SPANS for cell in (f"{span}, µs", "Added (quartiles)")]
    print_heading(SHAPES[shape], *headings, "Timed")
    for tool, count in zip(tools, timed, strict=True):
        figures = [cell for span in SPANS.values() for cell in cells(tool.name, launches, *span)]
        share = count / (LAUNCHES_IN_A_TURN * (WARM_UP_ROUNDS + rounds))
        print_row(tool.name, *figures, f"{share:.0%}" if count else "")
