from telemetry.cli.pod import nri
from tests.kubernetes.chart import render


def daemon_set(**values):
    (found,) = (each for each in render({"mode": "node", **values}) if each["kind"] == "DaemonSet")
    return found["spec"]["template"]["spec"]


def test_the_switch_and_the_level_restart_no_agent():
    assert daemon_set(enabled=False, level="full") == daemon_set()


def test_of_the_node_it_mounts_two_folders_and_the_plugin_is_told_where():
    pod = daemon_set(
        node={"dir": "/run/other", "nriSocket": "/run/k/nri.socket", "segmentsMiB": 64}
    )
    options = nri._parser().parse_args(pod["containers"][1]["args"])

    paths = [volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume]
    assert paths == ["/run/other", "/run/k"]
    assert (str(options.dir), str(options.socket)) == ("/run/other", "/nri/nri.socket")
    assert options.segments_mib == 64
