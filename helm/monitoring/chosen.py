"""The workload dashboard's variables, and readings of the processes that they choose."""

from helm.monitoring import common, traces
from helm.monitoring import metrics as m
from helm.monitoring.page import variable
from helm.monitoring.panels import ESTIMATE, NOT_IN_FLEET, Json, graph
from helm.monitoring.promql import RANGE, RATE, Metric, selector

# A series has one of these labels or both. Selecting by them spares the store the whole fleet.
OWN = 'instance=~"$process|", service_instance_id=~"$process|"'
CHOSEN = m.PROCESSES.where(OWN)
_IN_NAMESPACE = m.PROCESSES.where(common.IN_NAMESPACE)
_IN_WORKLOAD = _IN_NAMESPACE.where(
    'gputap_workload="$workload"',
    'gputap_workload="", service_name="$workload"',
    'gputap_workload="", service_name="", job="$workload"',
)
VARIABLES = [
    common.NAMESPACE,
    common.choice("workload", "Outside Kubernetes, the service's name.", "workload", _IN_NAMESPACE),
    variable(
        "process",
        "The pod or host, and the PID.",
        _IN_WORKLOAD.described("process", RANGE),
        '/instance="(?<value>[^"]+)|process="(?<text>[^"]+)/g',
        **common.ANY,
    ),
    *traces.SOURCES,
]


def gain(metric: Metric) -> str:
    # A kernel's series pauses for as long as others have its slot.
    return metric.where(OWN).gain(RANGE, pause="1d")


def rate(metric: Metric, blind: str) -> str:
    return m.seen(metric.where(OWN).rate(), blind, RATE, OWN)


def by_process(
    title: str, about: str, unit: str, series: str, empty: str = "Nothing to show"
) -> Json:
    """A line for each process and GPU."""
    lines = {"{{process}} {{hw_id}}": CHOSEN.join(series, "process")}
    return graph(title, about, unit, lines, empty=empty)


def quantiles(title: str, about: str, name: str) -> Json:
    # Explicit buckets or VictoriaMetrics' own, and then native histograms.
    forms = [f"{name}{unit}{part}" for part in ("_bucket", "") for unit in ("_seconds", "")]
    rates = [f"sum by (le, vmrange) (rate({selector(form, OWN)}[{RATE}]))" for form in forms]
    lines = {
        legend: " or ".join(f"histogram_quantile({rank}, {rate}) >= 0" for rate in rates)
        for legend, rank in (("median", 0.5), ("99th percentile", 0.99))
    }
    return graph(title, about + ESTIMATE, "s", lines, empty=NOT_IN_FLEET, exemplars=True)
