"""The alerts that rest on one process's metrics.

A process may end with its first sample, and a scraper then drops it within minutes. So an alert
about an event looks back over a window that outlasts its `for`.
"""

from helm.monitoring import metrics as m
from helm.monitoring.panels import Json

_WHERE = "k8s_namespace_name, workload, node"
_WHO = f"{_WHERE}, k8s_pod_name, gputap_job_id, gputap_rank"
_NAME = (
    "{{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}"
    "{{ or $labels.k8s_pod_name $labels.workload }} on {{ $labels.node }}"
)
# Alertmanager's routes in Kubernetes usually go by this label.
NAMESPACE = {"namespace": "{{ $labels.k8s_namespace_name }}"}


def _finding(kind: str, least: int, window: str) -> str:
    severity = m.FINDING.where(f'gputap_finding_kind="{kind}"').last(window)
    return m.PROCESSES.by("max", _WHO, f"{severity} >= {least}", window)


def _alert(name: str, severity: str, query: str, wait: str, summary: str, advice: str) -> Json:
    return {
        "alert": name,
        "expr": query,
        "for": wait,
        "labels": {"severity": severity, **NAMESPACE},
        "annotations": {"summary": summary, "description": advice},
    }


_LOST = m.PROCESSES.join(m.UNPLANNED_LOSS.gain("15m"), _WHERE, "15m")

GROUP = {
    "name": "gputap",
    "rules": [
        _alert(
            "GpuProcessStuck",
            "critical",
            _finding("stuck", 3, "5m"),
            "0s",
            f"{_NAME} is stuck: its GPU has work, and finishes none.",
            "The workload dashboard names the kernel. If it is a collective, look for the rank "
            "that has not joined it. Run `gputap dump` for the last launches before you restart "
            "the job. If the kernel is merely long, raise stuck_after_s.",
        ),
        _alert(
            "GpuOutOfMemory",
            "warning",
            _finding("out_of_memory", 2, "15m"),
            "1m",  # For an allocator to free its cache and recover.
            f"{_NAME} ran out of GPU memory.",
            "The collector's log says how much was asked for, and who held the rest. Use a "
            "smaller batch or a larger GPU, or move a neighbour. If memory climbs on the workload "
            "dashboard, look for a leak.",
        ),
        _alert(
            "GpuHeldIdle",
            "info",
            _finding("idle_holder", 1, "5m"),
            "20m",
            f"{_NAME} holds GPU memory, and launches nothing.",
            "Unless it is a server that waits for requests, ask its owner to end it or to free "
            "the memory. The fleet dashboard shows how much it holds.",
        ),
        _alert(
            "GpuStraggler",
            "warning",
            _finding("straggler", 2, "5m"),
            "2m",
            f"{_NAME} holds up its job: the others wait for rank {{{{ $labels.gputap_rank }}}}.",
            "The collector's log says whether the rank is slow, silent or behind. Compare it "
            "with the others on the workload dashboard, and check its GPU's clocks and its input.",
        ),
        _alert(
            "GputapEventsLost",
            "warning",
            f"sum by ({_WHERE}, gputap_loss_cause) {_LOST} > 0",
            "0s",
            f"gputap lost {{{{ $value | humanize }}}} events of {_NAME} in 15 minutes "
            "({{ $labels.gputap_loss_cause }}).",
            "Counts and bytes are still exact, but times or spans are missing. For ring_full, "
            "give the collector more CPU, raise segment_mib or go back to the level light. For "
            "the causes that begin with span, see Delivery on the health dashboard.",
        ),
    ],
}
