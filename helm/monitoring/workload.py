"""What one workload's processes do on their GPUs."""

from helm.monitoring import common, traces
from helm.monitoring import metrics as m
from helm.monitoring.chosen import CHOSEN, OWN, VARIABLES, by_process, gain, quantiles, rate
from helm.monitoring.page import dashboard
from helm.monitoring.panels import ESTIMATE, NOT_IN_FLEET, Column, graph, stat, table
from helm.monitoring.promql import NOW, RANGE

_BUSY_NOW = m.share(m.BUSY.where(OWN), NOW)
_HELD = m.seen(m.MEMORY.where(OWN).read(), m.NOTHING, NOW, OWN)
_WHO = "process, gputap_rank, gputap_job_id, node, service"
_KERNEL = "gputap_kernel_name"


_HEADLINES = [
    *common.census(CHOSEN),
    stat(
        "Busy share (estimate)",
        "The time with a kernel running, in the last five minutes: the mean over the fully "
        "traced processes." + ESTIMATE,
        f"avg{_BUSY_NOW}",
        "percentunit",
    ),
    stat(
        "Launches timed",
        "The share of this time range's kernels on which the times rest. At 100% they are "
        "measured, not estimated.",
        f"sum{gain(m.TIMED)} / (sum{gain(m.LAUNCHES)} > 0)",
        "percentunit",
    ),
    stat("Memory held", "Device memory that the processes asked for.", f"sum{_HELD}", "bytes"),
    stat(
        "Failed allocations",
        "In this time range. An allocator may free its cache, try again and succeed.",
        common.or_zero("sum" + gain(m.ALLOCATIONS.where('error_type!=""')), gain(m.ALLOCATIONS)),
        alarm=1,
    ),
]

_PROCESSES = table(
    "Each process",
    "Those of this time range. Click one for its traces. Busy share and memory are of the last "
    "five minutes, and a dash is a figure that was not measured." + ESTIMATE,
    f"{_WHO}, instance",
    [
        Column(title, f"{how} by ({_WHO}, instance) {CHOSEN.join(series, _WHO, RANGE)}", unit)
        for title, how, series, unit in [
            ("Kernels", "sum", gain(m.LAUNCHES), "short"),
            ("Busy (estimate)", "avg", _BUSY_NOW, "percentunit"),
            ("Memory held", "sum", _HELD, "bytes"),
            (
                "Fully traced",
                "min",
                m.STATUS.where(OWN, 'gputap_hook_state="tracing"').last(RANGE),
                "bool_yes_no",
            ),
        ]
    ],
    links={"process": traces.LINKS},
    hidden=("service",),
)

_COPIED = f"sum by (gputap_copy_direction) {rate(m.COPIED, m.NOTHING)}"
_ACTIVITY = [
    by_process(
        "Busy share by process (estimate)",
        "The time with a kernel or graph running. A gap is a time that was not traced. On a "
        "shared GPU it may include a neighbour's time." + ESTIMATE,
        "percentunit",
        m.share(m.BUSY.where(OWN)),
    ),
    by_process("Memory by process", "Device memory that each has asked for.", "bytes", _HELD),
    graph(
        "Launches",
        "Exact. Graphs are counted on NVIDIA.",
        "ops",
        {
            "kernels": f"sum{rate(m.LAUNCHES, m.NO_KERNELS)}",
            "graphs": f"sum{rate(m.GRAPHS, m.NO_KERNELS)}",
        },
    ),
    graph(
        "Copies",
        "Bytes submitted. Exact, but for a copy whose size the hook cannot read.",
        "Bps",
        {"{{gputap_copy_direction}}": _COPIED},
    ),
    by_process(
        "Host waiting for the GPU",
        "The time that the process spent in calls that wait.",
        "percentunit",
        rate(m.SYNC, m.NOTHING),
        NOT_IN_FLEET,
    ),
    by_process(
        "Busy time that may be a neighbour's",
        "On a shared GPU, this much of the busy share is an upper bound.",
        "percentunit",
        m.share(m.UNCERTAIN.where(OWN)),
        "No GPU is known to be shared",
    ),
]

_HEAVIEST = f"topk(10, sum by ({_KERNEL}) {rate(m.KERNEL_TIME, m.NO_TIMES)})"
_KERNELS = [
    table(
        "Kernels",
        "Totals for this time range. _OTHER has the kernels with no series of their own, which "
        "under the fleet profile is all of them." + ESTIMATE,
        _KERNEL,
        [
            Column("Time (estimate)", f"sum by ({_KERNEL}) {gain(m.KERNEL_TIME)}", "s"),
            Column("Launches", f"sum by ({_KERNEL}) {gain(m.LAUNCHES)}"),
        ],
        width=12,
    ),
    graph(
        "Device time (estimate)",
        "GPUs' worth of time, of the ten heaviest kernels at each moment, and of graphs. Under "
        "CUPTI a graph's time is in its kernels' too." + ESTIMATE,
        "short",
        {
            "{{gputap_kernel_name}}": _HEAVIEST,
            "graphs": f"sum{rate(m.GRAPH_TIME, m.NO_TIMES)}",
        },
    ),
    quantiles(
        "Kernel duration (estimate)",
        "Interpolated within a bucket. A dot is an exemplar, which leads to its trace.",
        "gputap_kernel_duration",
    ),
    quantiles("Queue delay (estimate)", "From a launch to its start.", "gputap_queue_delay"),
]

_UNFINISHED = f"process, hw_id, {_KERNEL}, gputap_kernel_certain"
_HANGS = [
    by_process(
        "Oldest unfinished launch",
        "A line that climbs is a hung kernel, or a very long one.",
        "s",
        m.seen(m.OLDEST_AGE.where(OWN).read(), m.NO_TIMES, NOW, OWN),
    ),
    table(
        "Where queues stood still",
        "In this time range. Where Certain is false, the kernel is one of several that it may be.",
        _UNFINISHED,
        [
            Column(
                "For",
                f"max by ({_UNFINISHED}) "
                + CHOSEN.join(m.UNFINISHED.where(OWN).most(RANGE), "process", RANGE),
                "s",
            )
        ],
        width=12,
    ),
    graph(
        "Time in collectives (estimate)",
        "A collective waits for the slowest rank, so look for the lowest line." + ESTIMATE,
        "percentunit",
        {
            "rank {{gputap_rank}} {{process}}": CHOSEN.join(
                m.share(m.COLLECTIVE_TIME.where(OWN)), "process, gputap_rank"
            )
        },
        empty="No collectives have been timed",
    ),
    common.hook_states(CHOSEN),
]

DASHBOARD = dashboard(
    "workload",
    __doc__,
    VARIABLES,
    {
        "": [*_HEADLINES, _PROCESSES, common.findings(CHOSEN, "process, gputap_rank")],
        "Activity": _ACTIVITY,
        "Kernels": _KERNELS,
        "Hangs and ranks": _HANGS,
    },
)
