"""The dashboards' queries, on what the chart's collectors have sent."""

from tests.cluster import manifests
from tests.dashboards.viewer import View
from tests.testbed.programs import eventually

# These need trouble, device gauges or another kind of program. tests/dashboards has them all.
MAY_BE_EMPTY = {
    "fleet": [
        *("Findings", "Findings/B", "Workloads/B", "Workloads/F"),
        *("Device utilization", "Device memory", "Device power"),
    ],
    "workload": [
        *("Findings", "Findings/B", "Where queues stood still", "Time in collectives (estimate)"),
        *("Launches/B", "Device time (estimate)/B", "Busy time that may be a neighbour's"),
        *("Copies", "Host waiting for the GPU"),
    ],
    "health": ["Losses"],
}


def test_the_dashboards_show_a_pod(mode, release, make_namespace, backends, stores):
    release.ensure(mode)
    namespace = make_namespace("shown")
    namespace.create(manifests.pod("shown", seconds=4))
    launches = namespace.launches("shown")
    eventually(lambda: stores.launches(namespace, "shown"), launches)

    def view(name):
        """Of this pod alone, since the other mode's series are in the store too."""
        return View(backends.victoria, name, namespace=[namespace.name])

    def kernels():
        return view("workload").column("Kernels", 1, "gputap_kernel_name")

    def unanswered():
        return {name: view(name).unanswered() - {*empty} for name, empty in MAY_BE_EMPTY.items()}

    def collectors():
        lags, *_ = view("health").answers("Each collector")
        return {labels.get("k8s_pod_name") for labels, _ in lags}

    eventually(lambda: launches.items() - kernels().items(), set())
    eventually(unanswered, {name: set() for name in MAY_BE_EMPTY}, timeout_s=10)
    assert {"node": None, "sidecar": "shown"}[mode] in collectors()
