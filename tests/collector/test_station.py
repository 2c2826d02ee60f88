import contextlib
import socket

from telemetry.collector import station


def test_a_link_in_the_sockets_place_is_not_followed(tmp_path):
    with socket.socket(socket.AF_UNIX) as other, contextlib.chdir(tmp_path):
        other.bind("other.sock")
        other.listen()
        (tmp_path / "collector.sock").symlink_to("other.sock")

        assert station.ask(tmp_path, station.STATUS_REQUEST) is None
