"""Who uses the GPUs, and who is in trouble."""

from helm.monitoring import common
from helm.monitoring import metrics as m
from helm.monitoring.common import ON_NODE, TO_WORKLOAD, WORKLOAD, or_zero
from helm.monitoring.page import dashboard
from helm.monitoring.panels import ESTIMATE, Column, Json, graph, stat, table
from helm.monitoring.promql import NOW, Metric, Resources

_CHOSEN = m.PROCESSES.where(common.IN_NAMESPACE).where(*ON_NODE)
_GAUGE_READERS = Resources(
    (
        ("target_info", 'job="gputap"'),
        ("", '__name__=~"hw_gpu_memory_limit(_bytes)?"', 'service_name="gputap"', 'instance=""'),
    )
).where(*ON_NODE)

_BUSY_NOW = m.share(m.BUSY, NOW)
_HELD = m.seen(m.MEMORY.read(), m.NOTHING, NOW)
_OLDEST_AGE = m.seen(m.OLDEST_AGE.read(), m.NO_TIMES, NOW)
_IDLE_HOLDERS = m.FINDING.where('gputap_finding_kind="idle_holder"').read()
_HELD_IDLE = f"{_HELD} > 0 and on (instance, hw_id) {_IDLE_HOLDERS} > 0"
_LEGEND = "{{k8s_namespace_name}} {{workload}}"
_OVERLAP = " Processes on one GPU are added up, to 100% at most, though they may have overlapped."


def _now(series: str, labels: str = "") -> str:
    return _CHOSEN.join(series, labels, NOW)


def _busy_gpus(labels: str, busy: str) -> str:
    return f"clamp_max(sum by ({labels}) {busy}, 1)"


def _gauge(title: str, metric: Metric, unit: str) -> Json:
    return graph(
        title,
        "The driver's figure for each whole GPU, whoever uses it, in any namespace. The ten "
        "highest at each moment.",
        unit,
        {
            "{{node}} {{hw_id}}": "topk(10, max by (node, hw_id) "
            f"{_GAUGE_READERS.join(metric.read(), 'node')})"
        },
        empty="No device gauges. The chart leaves them off by default.",
        width=8,
    )


_HEADLINES = [
    *common.census(_CHOSEN),
    stat(
        "Busy share (estimate)",
        "The time with a kernel running, in the last five minutes: the mean over the GPUs that "
        "have a fully traced process." + _OVERLAP + ESTIMATE,
        f"avg({_busy_gpus('hw_id', _now(_BUSY_NOW))})",
        "percentunit",
    ),
    stat(
        "Memory held",
        "Device memory that traced processes have asked for.",
        f"sum{_now(_HELD)}",
        "bytes",
    ),
    stat(
        "Held idle",
        "Device memory of processes that have launched nothing for idle_after_s.",
        or_zero(f"sum{_now(_HELD_IDLE)}", _now(_HELD)),
        "bytes",
        alarm=1,
    ),
    stat(
        "In trouble",
        "Processes with a warning or an error among their findings, in the last five minutes.",
        or_zero(f"count(group by (instance) {_now(m.FINDING.last() + ' > 1')})", _now(m.states())),
        alarm=1,
    ),
]

_WORKLOADS = table(
    "Workloads",
    "The last five minutes. Outside Kubernetes, a workload is a service name. A dash is a figure "
    "that was not measured." + ESTIMATE,
    WORKLOAD,
    [
        Column("Memory held", _CHOSEN.by("sum", WORKLOAD, _HELD, NOW), "bytes"),
        Column("Held idle", _CHOSEN.by("sum", WORKLOAD, _HELD_IDLE, NOW), "bytes"),
        Column(
            "Busy (estimate)",
            f"avg by ({WORKLOAD}) ({_busy_gpus(f'{WORKLOAD}, hw_id', _now(_BUSY_NOW, WORKLOAD))})",
            "percentunit",
        ),
        Column(
            "GPUs",
            f"count by ({WORKLOAD}) "
            f"(group by ({WORKLOAD}, hw_id) {_now(m.TRACED.last(), WORKLOAD)})",
        ),
        Column("Processes", _CHOSEN.by("count", WORKLOAD, m.states(), NOW)),
        Column("Not fully traced", _CHOSEN.by("count", WORKLOAD, m.states(m.NOT_TRACING), NOW)),
    ],
    links=TO_WORKLOAD,
)

_GPUS = table(
    "GPUs",
    "What the chosen processes did on each GPU in the last five minutes. A GPU with no traced "
    "process is not listed, and may be idle or not." + _OVERLAP + ESTIMATE,
    "node, hw_id",
    [
        Column(
            "Busy (estimate)", _busy_gpus("node, hw_id", _now(_BUSY_NOW, "node")), "percentunit"
        ),
        Column("Memory held", f"sum by (node, hw_id) {_now(_HELD, 'node')}", "bytes"),
        Column("Processes", f"count by (node, hw_id) {_now(m.TRACED.last(), 'node')}"),
    ],
)

_HISTORY = [
    graph(
        "GPUs' worth of work (estimate)",
        "Busy time for each second, of the ten busiest workloads at each moment." + ESTIMATE,
        "short",
        {_LEGEND: f"topk(10, {_CHOSEN.by('sum', WORKLOAD, m.seen(m.BUSY.rate(), m.NO_TIMES))})"},
        stacked=True,
    ),
    graph(
        "Memory by workload",
        "Device memory of the ten workloads that hold most at each moment.",
        "bytes",
        {_LEGEND: f"topk(10, {_CHOSEN.by('sum', WORKLOAD, _HELD)})"},
        stacked=True,
    ),
    graph(
        "Oldest unfinished launch",
        "A line that climbs is a hung kernel, or a very long one. The ten highest at each moment.",
        "s",
        {_LEGEND: f"topk(10, {_CHOSEN.by('max', WORKLOAD, _OLDEST_AGE)})"},
    ),
    common.hook_states(_CHOSEN),
]

DASHBOARD = dashboard(
    "fleet",
    __doc__,
    [common.NAMESPACE, common.nodes(m.PROCESSES)],
    {
        "": [
            *_HEADLINES,
            _WORKLOADS,
            common.findings(_CHOSEN, f"{WORKLOAD}, k8s_pod_name, node", TO_WORKLOAD),
        ],
        "Over time": _HISTORY,
        "By GPU": [
            _GPUS,
            _gauge("Device utilization", Metric("hw_gpu_utilization", "_ratio"), "percentunit"),
            _gauge("Device memory", Metric("hw_gpu_memory_usage", "_bytes"), "bytes"),
            _gauge("Device power", Metric("hw_power", "_watts"), "watt"),
        ],
    },
)
