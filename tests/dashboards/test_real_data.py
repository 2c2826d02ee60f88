"""The dashboards and alerts on the scene's metrics, in each kind of store."""

import pytest
import yaml

from helm.monitoring.files import RULES
from tests.dashboards.scene import BRIEF_KERNELS, FLOOD_KERNELS, GIB, HOST
from tests.dashboards.viewer import View, ask, unanswered

WORKLOADS = {"train", "serve", "hung", "notebook", "paused", "greedy", "brief", "flood"}
HALF = pytest.approx(0.5, abs=0.2)  # Of a few seconds, on a loaded machine.


@pytest.fixture
def view(store):
    return lambda name, **chosen: View(store.url, name, store.at, **chosen)


def test_every_query_and_variable_has_an_answer(store):
    assert unanswered(store.url, store.at) == set()


def test_the_fleet_adds_up_once(view, store):
    fleet = view("fleet", node=["node-1", HOST])
    held = {"serve": 4 * GIB, "notebook": 26 * GIB, "greedy": 0, "solver.v2": 2 * GIB}
    assert fleet.column("Workloads", 0, "workload").items() >= held.items()
    assert fleet.column("Workloads", 1, "workload") == {"notebook": 26 * GIB}
    processes = dict.fromkeys({*WORKLOADS, "solver.v2"}, 1) | {"train": 3, "serve": 2}
    assert fleet.column("Workloads", 4, "workload") == processes
    gpus = fleet.column("Workloads", 3, "workload")
    assert (gpus["train"], gpus["serve"]) == (3, 1)
    assert fleet.stat("Processes") == 12
    assert fleet.stat("Held idle") == 26 * GIB
    assert fleet.column("GPUs", 1, "hw_id")["GPU-synthetic-4"] == 4 * GIB
    assert fleet.column("Device power", 0, "node") == {"node-1": 412.5}
    found = {
        (labels["k8s_pod_name"], labels["gputap_finding_kind"])
        for labels, _ in fleet.answers("Findings")[0]
    }
    assert found >= {("hung-0", "stuck"), ("greedy-0", "out_of_memory"), ("train-2", "straggler")}


def test_idle_is_zero_and_not_traced_is_nothing(view):
    fleet, paused = view("fleet"), view("workload", workload="paused")
    busy = fleet.column("Workloads", 2, "workload")
    assert busy["notebook"] < 0.1
    assert "paused" not in busy
    for title in (
        "GPUs' worth of work (estimate)",
        "Memory by workload",
        "Oldest unfinished launch",
    ):
        assert "paused" not in fleet.column(title, 0, "workload"), title
    assert fleet.column("Workloads", 5, "workload") == {"paused": 1}
    assert paused.stat("Not fully traced") == 1
    assert paused.unanswered() >= {
        *("Busy share (estimate)", "Busy share by process (estimate)", "Memory held", "Copies"),
        *("Launches", "Launches/B", "Host waiting for the GPU", "Device time (estimate)"),
    }


def test_variables_narrow_the_view(view):
    web = view("fleet", namespace=["web"])
    assert set(web.choices["namespace"]) == {"ml", "web"}
    assert set(web.choices["node"]) >= {"node-1", HOST}
    assert (web.stat("Processes"), web.stat("Memory held")) == (2, 4 * GIB)
    assert set(view("workload", namespace=["ml"]).choices["workload"]) == WORKLOADS - {"serve"}
    processes = view("workload", workload="serve").choices["process"]
    assert sorted(text.split("/")[0] for text in processes.values()) == ["serve-0", "serve-1"]
    assert view("workload", workload="serve", process=[min(processes)]).stat("Processes") == 1
    assert view("workload", workload="absent").stat("Processes") is None


def test_a_host_outside_kubernetes_under_the_fleet_profile(view):
    assert view("fleet", node=[HOST]).column("Workloads", 2, "workload") == {"solver.v2": HALF}
    solver = view("workload", workload="solver.v2")
    assert (solver.stat("Busy share (estimate)"), solver.stat("Memory held")) == (HALF, 2 * GIB)
    assert set(solver.column("Kernels", 1, "gputap_kernel_name")) == {"_OTHER"}
    assert set(solver.column("Each process", 0, "service")) == {"solver.v2"}


def test_short_processes_have_their_exact_totals(view):
    brief = view("workload", workload="brief")
    assert (
        list(brief.column("Kernels", 1, "gputap_kernel_name").values()) == [BRIEF_KERNELS / 2] * 2
    )
    assert (brief.stat("Launches timed"), brief.stat("Failed allocations")) == (1, None)
    assert view("workload", workload="greedy").stat("Failed allocations") == 2
    timed = view("workload", workload="flood").stat("Launches timed") * FLOOD_KERNELS
    health = view("health")
    assert health.stat("Events lost") == pytest.approx(FLOOD_KERNELS - timed, abs=2)
    assert (health.stat("Collectors"), health.stat("Processes followed")) == (2, 9)


def test_the_slow_rank_and_the_hung_kernel_stand_out(view):
    train = view("workload", workload="train")
    waits = train.column("Time in collectives (estimate)", 0, "gputap_rank")
    assert waits["2"] < 0.25 < min(waits["0"], waits["1"])
    hung = view("workload", workload="hung")
    assert "spin" in hung.column("Where queues stood still", 0, "gputap_kernel_name")


def test_either_kind_of_histogram_has_quantiles(view, store):
    for workload in ["serve", "alone"] if store.exponential else ["serve"]:
        median, _ = view("workload", workload=workload).answers("Kernel duration (estimate)")
        low, high = {"serve": (3e-3, 1e-2), "alone": (2e-4, 6e-4)}[workload]
        assert [low < value < high for _, value in median] == [True]


def test_each_alert_names_its_pod_and_no_other(store):
    rules = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
    found = {
        (rule["alert"], labels.get("k8s_pod_name") or labels["workload"], labels["node"])
        for rule in rules
        for labels, _ in ask(store.url, rule["expr"], store.at)
    }
    assert found == {
        ("GpuProcessStuck", "hung-0", "node-1"),
        ("GpuOutOfMemory", "greedy-0", "node-1"),
        ("GpuHeldIdle", "notebook-0", "node-1"),
        ("GpuStraggler", "train-2", "node-1"),
        ("GputapEventsLost", "flood", "node-1"),
    }


def test_prometheus_runs_the_rules_as_they_are_shipped(played):
    _, scraper, _ = played
    firing = ask(scraper.url, 'ALERTS{alertname="GpuProcessStuck",alertstate="firing"}', scraper.at)
    assert [labels["namespace"] for labels, _ in firing] == ["ml"]
    shares = ask(scraper.url, "job_rank:gputap_collective_time:share", scraper.at)
    assert min(shares, key=lambda each: each[1])[0]["gputap_rank"] == "2"
