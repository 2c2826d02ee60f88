"""The dashboards' queries, on what the chart's collectors have sent."""

from tests.cluster import manifests
from tests.dashboards.viewer import View, unanswered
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

    def kernels():
        view = View(backends.victoria, "workload", namespace=[namespace.name])
        return view.column("Kernels", 1, "gputap_kernel_name")

    eventually(lambda: launches.items() - kernels().items(), set())
    excused = {f"{name}: {title}" for name, titles in MAY_BE_EMPTY.items() for title in titles}
    eventually(lambda: unanswered(backends.victoria) - excused, set(), timeout_s=10)
