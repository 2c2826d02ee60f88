"""The CPU time that each tool adds to a dispatch."""

from statistics import median

from benchmarks.amd.contenders import BARE, TRACKER, Contender, added, take_turns, with_quartiles
from benchmarks.results import print_heading, print_row, verdict
from tests.support.tracing import Tracer

WORKLOADS = {
    "hsa": ("HSA, no signals", "hsa", "bursts"),
    "hsa-signals": ("HSA, a signal each", "hsa", "signalled-bursts"),
    "hip": ("HIP", "hip", "bursts"),
}
# Over the bare interceptor, a level may add the tracker's addition divided by this.
TARGETS = {"light": 30, "full": 6}
# A turn outlasts a heartbeat, so the sampler sees the rate of a program that never stops.
TURN_MS, WARM_UP_ROUNDS = 115, 3


def submitting_ns(turn):
    return median(turn["submitting_ns"])


def all_threads_ns(turn):
    return submitting_ns(turn) + turn["others_ns"]


def timed_share(contender, turns):
    """Also checks that the tool did its work, since one that stood aside would look cheap."""
    dispatches, kernels = sum(turn["dispatches"] for turn in turns), contender.finish()
    if contender.tool.name == TRACKER:
        assert turns[-1]["tracked"] == dispatches, "the tracker missed kernels"
        return 1
    if contender.tool.level in TARGETS:
        counted = sum(work.launches for work in kernels)
        assert counted == dispatches, f"{contender.tool.name}: {counted} of {dispatches} counted"
    return sum(work.timed for work in kernels) / dispatches


def judge(tool, turns, cost_ns):
    """The cells for one measure, and whether its target is met."""
    costs = {
        name: [cost_ns(turn) for turn in each[WARM_UP_ROUNDS:]] for name, each in turns.items()
    }
    ours = added(costs, tool.name, BARE)
    cells = [f"{median(costs[tool.name]):,.0f}", "" if tool.name == BARE else with_quartiles(ours)]
    if tool.level not in TARGETS:
        return [*cells, ""], True
    limit = median(added(costs, TRACKER, BARE)) / TARGETS[tool.level]
    is_met = median(ours) <= limit
    return [*cells, f"{limit:,.0f}: {verdict(is_met)}"], is_met


def measure(workload, clients, tools, rounds):
    """Prints a table, and returns whether every target is met."""
    title, client, request = WORKLOADS[workload]
    with Tracer(depth="slowest") as tracer:
        contenders = [Contender(tracer, clients[client], tool) for tool in tools]
        turns = take_turns(contenders, request, TURN_MS, WARM_UP_ROUNDS + rounds)
        shares = [timed_share(each, turns[each.tool.name]) for each in contenders]

    over_bare = "Over bare (quartiles)", "Limit"
    print_heading(
        title, "Submitting thread, ns", *over_bare, "All threads, ns", *over_bare, "Timed"
    )
    all_met = True
    for tool, share in zip(tools, shares, strict=True):
        submitting, submitting_met = judge(tool, turns, submitting_ns)
        everything, everything_met = judge(tool, turns, all_threads_ns)
        print_row(tool.name, *submitting, *everything, f"{share:.1%}" if share else "")
        all_met &= submitting_met and everything_met
    return all_met
