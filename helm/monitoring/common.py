"""The variables and panels that more than one dashboard has."""

from helm.monitoring.metrics import FINDING, NOT_TRACING, PROCESSES, states
from helm.monitoring.page import variable
from helm.monitoring.panels import Column, Json, graph, link, stat, table
from helm.monitoring.promql import NOW, RANGE, Resources

WORKLOAD = "k8s_namespace_name, workload"
IN_NAMESPACE = 'k8s_namespace_name=~"$namespace"'
ON_NODE = ('k8s_node_name=~"$node", k8s_node_name!=""', 'k8s_node_name="", host_name=~"$node"')
TO_WORKLOAD = {
    "workload": [
        link("Open", "gputap-workload", namespace="k8s_namespace_name", workload="workload")
    ]
}
ANY = {"multi": True, "includeAll": True, "current": {"text": "All", "value": "$__all"}}

_SEVERITIES = [("cleared", "green"), ("info", "blue"), ("warning", "orange"), ("error", "red")]
_WORDS = {str(n): {"text": text, "color": color} for n, (text, color) in enumerate(_SEVERITIES)}
_SEVERITY = {
    "mappings": [{"type": "value", "options": _WORDS}],
    "custom.cellOptions": {"type": "color-text"},
}


def choice(name: str, about: str, label: str, among: Resources, **options: object) -> Json:
    query = f"group by ({label}) ({among.described(label, RANGE)})"
    return variable(name, about, query, f'/{label}="([^"]+)"/', **options)


# Their All takes in what lacks the label, too.
NAMESPACE = choice(
    "namespace", "Outside Kubernetes, keep All.", "k8s_namespace_name", PROCESSES, **ANY
) | {"allValue": ".*"}


def nodes(among: Resources) -> Json:
    return choice("node", "The Kubernetes node, or the host.", "node", among, **ANY, allValue=".*")


def or_zero(total: str, reporting: str) -> str:
    """Zero only while something reports, so that silence does not read as health."""
    return f"{total} or 0 * group({reporting})"


def census(chosen: Resources) -> list[Json]:
    everyone = chosen.join(states(), window=NOW)
    return [
        stat(
            "Processes",
            "Those that have reported in the last five minutes. A process without the hook is "
            "not known here.",
            f"count{everyone}",
        ),
        stat(
            "Not fully traced",
            "Processes whose hook is off, or cannot see or time their kernels. They are left out "
            "of the figures that they lack, and never counted as idle.",
            or_zero(f"count{chosen.join(states(NOT_TRACING), window=NOW)}", everyone),
            alarm=1,
        ),
    ]


def hook_states(chosen: Resources) -> Json:
    return graph(
        "Processes by hook state",
        "tracing: all is seen. untimed: counts, but no times. no_kernels: kernels go unseen. "
        "aside: nothing is seen. off: by its level. gputap status on the node gives the reason.",
        "short",
        {"{{gputap_hook_state}}": f"count by (gputap_hook_state) {chosen.join(states())}"},
        stacked=True,
    )


def findings(chosen: Resources, labels: str, links: dict[str, list[Json]] | None = None) -> Json:
    rows = f"{labels}, gputap_finding_kind"
    worst = f"{FINDING.most(RANGE)} > 0"
    now = f"{FINDING.last()} and {worst}"
    return table(
        "Findings",
        "What the collectors have found wrong in this time range. Now is blank once the process "
        "has gone. The collector's log has each finding's sentence, evidence and next step.",
        rows,
        [
            Column(title, f"max by ({rows}) {chosen.join(each, labels, RANGE)}", "none", _SEVERITY)
            for title, each in (("Worst", worst), ("Now", now))
        ],
        links=links,
    )
