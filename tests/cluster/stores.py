"""What the backends hold of a pod."""

from dataclasses import dataclass

from tests.testbed.backends import Backends


@dataclass
class Stores:
    backends: Backends

    @staticmethod
    def selector(namespace, pod):
        return f'{{k8s_namespace_name="{namespace.name}", k8s_pod_name="{pod}"}}'

    def launches(self, namespace, pod):
        """VictoriaMetrics's totals by kernel, to compare with Namespace.launches()."""
        series = f"last_over_time(gputap_kernel_launches_total{self.selector(namespace, pod)}[1h])"
        query = f"sum by (gputap_kernel_name) ({series}) > 0"
        return self.backends.promql(query, "gputap_kernel_name")

    def total(self, metric, namespace, pod):
        """The sum of that metric's latest values, or None if it has no series."""
        series = f"last_over_time({metric}{self.selector(namespace, pod)}[1h])"
        return next(iter(self.backends.promql(f"sum({series})")), None)

    def states(self, namespace, pod):
        """What its hooks are doing now."""
        series = f"last_over_time(gputap_hook_status{self.selector(namespace, pod)}[1h])"
        return sorted(self.backends.promql(f"{series} == 1", "gputap_hook_state"))

    def resources(self, namespace, pod, signal="metrics"):
        """The attributes of the pod's traced processes, in the order that they were sent."""
        found = [
            {each["key"]: next(iter(each["value"].values())) for each in attributes}
            for request in self.backends.collector.requests(signal)
            for (entries,) in [request.values()]
            for entry in entries
            for attributes in [entry["resource"].get("attributes", [])]
        ]
        own = {"k8s.namespace.name": namespace.name, "k8s.pod.name": pod}
        return [
            attributes
            for attributes in found
            if own.items() <= attributes.items()
            and attributes.get("service.name") != "gputap-collector"  # A sidecar's own.
        ]
