import socket

import pytest

from telemetry.cli.pod import nri
from telemetry.config import load_settings
from telemetry.exporters.prometheus.listener import open_listener
from tests.kubernetes.chart import render


def daemon_set(**values):
    (found,) = (each for each in render({"mode": "node", **values}) if each["kind"] == "DaemonSet")
    return found["spec"]["template"]["spec"]


def test_the_switch_and_the_level_restart_no_agent():
    assert daemon_set(enabled=False, level="full") == daemon_set()


@pytest.mark.parametrize("has_ipv6", [True, False])
def test_the_collector_listens_where_port_forward_connects(monkeypatch, has_ipv6):
    (value,) = (
        each["value"]
        for each in daemon_set()["containers"][0]["env"]
        if each["name"] == "GPUTAP_LISTEN"
    )
    host, _ = load_settings({}, {"GPUTAP_LISTEN": value}).listen
    if not has_ipv6:
        monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)

    with open_listener(host, 0) as listener:
        socket.create_connection(("127.0.0.1", listener.getsockname()[1])).close()
        assert has_ipv6 or listener.family == socket.AF_INET


def test_of_the_node_it_mounts_two_folders_and_the_plugin_is_told_where():
    pod = daemon_set(
        node={"dir": "/run/other", "nriSocket": "/run/k/nri.socket", "segmentsMiB": 64}
    )
    options = nri._parser().parse_args(pod["containers"][1]["args"])

    paths = [volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume]
    assert paths == ["/run/other", "/run/k"]
    assert (str(options.dir), str(options.socket)) == ("/run/other", "/nri/nri.socket")
    assert options.segments_mib == 64
