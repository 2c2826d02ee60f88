"""Whether gputap keeps up, what it costs, and what it has lost."""

from helm.monitoring import common
from helm.monitoring import metrics as m
from helm.monitoring.common import ON_NODE, TO_WORKLOAD, WORKLOAD, or_zero
from helm.monitoring.page import dashboard
from helm.monitoring.panels import Column, Json, graph, stat, table
from helm.monitoring.promql import NOW, RANGE, Metric, Resources


def _own(name: str, suffix: str = "", labels: str = "") -> Metric:
    return Metric(f"gputap_collector_{name}", suffix, labels)


# Applications have metrics of these names too.
_NOT_OTHERS = 'job=~"gputap-collector|", service_name=~"gputap-collector|"'
_CPU = Metric("process_cpu_time", "_seconds_total", "cpu_mode").where(_NOT_OTHERS)
_MEMORY = Metric("process_memory_usage", "_bytes", "").where(_NOT_OTHERS)
_UPTIME = Metric("process_uptime", "_seconds", "").where(_NOT_OTHERS)
_FOLLOWED, _LAG = _own("processes"), _own("lag", "_seconds")
_REQUESTS = _own("requests", "_total", "gputap_export_signal, gputap_export_outcome")
_SPANS = {name: _own(f"spans_{name}", "_total") for name in ("produced", "sent")}

_COLLECTORS = Resources(
    (("target_info", 'job="gputap-collector"'), (_FOLLOWED.name, 'instance=""'))
)
_CHOSEN, _PROCESSES = _COLLECTORS.where(*ON_NODE), m.PROCESSES.where(*ON_NODE)
_WHO = "node, k8s_pod_name, service_version"
_NO_OTLP = "Nothing is pushed over OTLP"


def _now(series: str) -> str:
    return _CHOSEN.join(series, window=NOW)


def _highest(title: str, about: str, unit: str, series: str) -> Json:
    lines = {"{{node}} {{k8s_pod_name}}": f"topk(10, {_CHOSEN.join(series, _WHO)})"}
    return graph(title, f"{about} The ten highest at each moment.", unit, lines, width=8)


def _total(series: str, labels: str = "") -> str:
    return f"sum by ({labels}) {_CHOSEN.join(series)}"


_HEADLINES = [
    stat(
        "Collectors",
        "Those of gputap collect. gputap run has no metrics of its own.",
        f"count{_now(_FOLLOWED.read())}",
    ),
    stat("Processes followed", "Those that run now.", f"sum{_now(_FOLLOWED.read())}"),
    common.census(_PROCESSES)[1],
    stat(
        "Worst lag",
        "How overdue the oldest reading is. A collector that lags is short of CPU.",
        f"max{_now(_LAG.read())}",
        "s",
        alarm=5,
    ),
    stat(
        "Events lost",
        "In this time range, but for those that a budget, a sampler or a process's end explains. "
        "Counts and bytes stay exact.",
        or_zero(
            f"sum{_PROCESSES.join(m.UNPLANNED_LOSS.gain(RANGE), window=RANGE)}",
            _PROCESSES.described("", RANGE),
        ),
        alarm=1,
    ),
    stat(
        "Totals missed",
        "Processes that ended in this time range, and whose last totals reached no backend.",
        "sum"
        + _CHOSEN.join(_own("totals_missed", "_total", "gputap_exporter").gain(RANGE), "", RANGE),
        alarm=1,
    ),
]

_LOSSES = f"{WORKLOAD}, node"
_TABLES = [
    table(
        "Each collector",
        "CPU is the share of a core in the last five minutes.",
        f"{_WHO}, instance",
        [
            Column(title, f"sum by ({_WHO}, instance) {_CHOSEN.join(series, _WHO, NOW)}", unit)
            for title, series, unit in [
                ("Lag", _LAG.read(), "s"),
                ("Processes", _FOLLOWED.read(), "short"),
                ("CPU", _CPU.rate(NOW), "percentunit"),
                ("Memory", _MEMORY.read(), "bytes"),
                ("Up for", _UPTIME.read(), "s"),
            ]
        ],
    ),
    table(
        "Losses",
        "Events and spans lost in this time range, for any cause. docs/metrics-and-spans.md "
        "explains each.",
        f"{_LOSSES}, gputap_loss_cause",
        [
            Column(
                "Lost",
                f"sum by ({_LOSSES}, gputap_loss_cause) "
                f"{_PROCESSES.join(m.LOST.gain(RANGE), _LOSSES, RANGE)} > 0",
            )
        ],
        links=TO_WORKLOAD,
        width=12,
    ),
    common.hook_states(_PROCESSES),
]

_COST = [
    _highest("CPU", "The share of a core.", "percentunit", f"sum by (instance) ({_CPU.rate()})"),
    _highest("Memory", "Resident, with the segments that are mapped.", "bytes", _MEMORY.read()),
    _highest("Lag", "How overdue the oldest reading is.", "s", _LAG.read()),
]

_DELIVERY = [
    graph(
        "Requests",
        "Attempts to export. A collector that cannot reach this backend is missing here until it "
        "can.",
        "reqps",
        {
            "{{gputap_export_signal}} {{gputap_export_outcome}}": _total(
                _REQUESTS.rate(), _REQUESTS.labels
            )
        },
        empty=_NO_OTLP,
        width=8,
    ),
    graph(
        "Spans",
        "Those made and not sent are waiting, or lost.",
        "ops",
        {name: _total(metric.rate()) for name, metric in _SPANS.items()},
        empty=_NO_OTLP,
        width=8,
    ),
    graph(
        "Spans waiting",
        "These grow while the backend is slow or down.",
        "bytes",
        {
            "in memory": _total(_own("queue_usage", "_bytes").read()),
            "in the spool": _total(_own("spool_usage", "_bytes").read()),
        },
        empty=_NO_OTLP,
        width=8,
    ),
]

DASHBOARD = dashboard(
    "health",
    __doc__,
    [common.nodes(_COLLECTORS)],
    {"": [*_HEADLINES, *_TABLES], "Cost": _COST, "Delivery": _DELIVERY},
)
