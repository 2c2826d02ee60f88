"""What an operator does, or what befalls gputap, while pods run. In either mode, in this order."""

import pytest

from tests.cluster import manifests
from tests.cluster.images import GPUTAP_NEXT
from tests.cluster.kube import until
from tests.cluster.release import image_values
from tests.testbed.programs import eventually

UPGRADED = {"image": image_values(GPUTAP_NEXT)}


@pytest.fixture(scope="module")
def team(mode, release, make_namespace, stores):
    """`steady` is stopped once it has been through all that may lose nothing. `dial` runs on."""
    release.ensure(mode)
    team = make_namespace("operated")
    team.create(manifests.pod("steady"), manifests.pod("dial"))
    for pod in ("steady", "dial"):
        wait_for_more_launches(stores, team, pod)
    return team


def wait_for_more_launches(stores, team, pod):
    """Two seconds' worth, which is more than can have been on its way."""

    def launches():
        return stores.launches(team, pod).get("sim_busy_gemm", 0)

    before = launches()
    until(lambda: launches() > before + 20, lambda: f"more launches:\n{team.describe(pod)}")


def assert_undisturbed(team):
    for pod in ("steady", "dial"):
        (main,) = team.get("pod", pod)["status"]["containerStatuses"]
        assert (list(main["state"]), main["restartCount"]) == (["running"], 0)


def test_an_annotation_sets_a_running_pods_level(team, stores):
    team.kubectl("annotate", "pod/dial", "gputap.io/level=off")
    eventually(lambda: stores.states(team, "dial"), ["off"], timeout_s=90)
    assert stores.states(team, "steady") == ["tracing"]

    team.kubectl("annotate", "pod/dial", "gputap.io/level-")
    eventually(lambda: stores.states(team, "dial"), ["tracing"], timeout_s=90)


def test_a_killed_collector_comes_back_and_disturbs_nothing(team, stores, release, mode):
    if mode == "sidecar":
        team.kill("steady", "gputap")
    else:
        release.kill(release.pod(), "collector")

    wait_for_more_launches(stores, team, "steady")
    assert_undisturbed(team)


def test_a_killed_injector_comes_back_and_disturbs_nothing(team, stores, release, mode):
    release.kill(release.pod(), "plugin" if mode == "node" else "injector")

    wait_for_more_launches(stores, team, "steady")
    assert_undisturbed(team)


def test_an_upgrade_disturbs_nothing_and_new_pods_are_traced(team, stores, release, mode):
    before = release.pod()

    release.ensure(mode, **UPGRADED)
    team.create(manifests.pod("newcomer", seconds=1))

    assert release.pod() != before
    assert team.launches("newcomer") == {"sim_busy_gemm": 10}
    eventually(lambda: stores.launches(team, "newcomer"), {"sim_busy_gemm": 10})
    assert_undisturbed(team)


def test_through_all_that_no_launch_was_lost_or_counted_twice(team, stores, backends):
    team.stop("steady")
    launches = team.launches("steady")

    eventually(lambda: stores.launches(team, "steady"), launches)
    series = f"gputap_kernel_launches_total{stores.selector(team, 'steady')}"
    assert backends.promql(f"max(resets({series}[1h]))") == [0]


def test_one_switch_turns_everything_off_and_on_again(team, stores, release, mode):
    release.ensure(mode, **UPGRADED, enabled=False)
    team.create(manifests.pod("while-off", command=["env"]))

    eventually(lambda: stores.states(team, "dial"), ["off"], timeout_s=90)
    team.wait_for_phase("while-off", "Succeeded")
    assert "gputap" not in team.logs("while-off").lower()

    release.ensure(mode, **UPGRADED)

    eventually(lambda: stores.states(team, "dial"), ["tracing"], timeout_s=90)


def test_uninstalling_disturbs_nothing_and_leaves_the_libraries(team, release):
    release.uninstall()
    team.create(manifests.pod("afterwards", seconds=1))

    mapped = team.exec("dial", "sh", "-c", "cat /proc/self/maps; train 1 10 2>&1")
    team.stop("dial")

    assert "libgputap_cuda.so" in mapped
    assert mapped.endswith('started\n{"sim_busy_gemm": 10, "sim_busy_softmax": 0}\n')
    assert team.launches("dial")["sim_busy_softmax"] == 20
    assert team.launches("afterwards") == {"sim_busy_gemm": 10}
