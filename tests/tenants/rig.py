"""Directories as a node's plugin or an administrator makes them, and processes of several users."""

import json
import os
import re
import struct
import sys
from contextlib import closing
from http.client import HTTPException
from pathlib import Path

import msgspec

from telemetry.collector.directory import segment_paths
from telemetry.collector.segment_file import SegmentFile
from telemetry.config.pod_file import PodFile
from tests.serve.scraper import LAUNCHES, scrape
from tests.support.commands import Commands, synthetic_program

COLLECTOR, ALICE, BOB = 65532, 61001, 61002

_AS_USER = str(Path(__file__).with_name("as_user.py"))
_GPUTAP = "from telemetry.cli.main import *; sys.exit(run_command_line(sys.argv[1:]))"
# For each line, it launches that many kernels.
_WORKLOAD = """
print("ready")
for line in sys.stdin:
    launch(int(line))
    print("done")
"""


def share_with(directory, uid, *, group_rights=0):
    """As `setfacl -d -m u::rwx,u:UID:rwx,g::-,m::rwx,o::-` does."""
    nobody = 0xFFFF_FFFF
    entries = [(1, 7, nobody), (2, 7, uid), (4, group_rights, nobody), (16, 7, nobody)]
    packed = b"".join(struct.pack("<HHI", *entry) for entry in [*entries, (32, 0, nobody)])
    os.setxattr(directory, "system.posix_acl_default", struct.pack("<I", 2) + packed)


def make_folder(path, mode, owner=0):
    path.mkdir()
    os.chown(path, owner, 0)
    path.chmod(mode)
    return path


class Pod:
    def __init__(self, directory, name, namespace="team-a", container="main"):
        self.folder = make_folder(directory / "pods" / f"uid-of-{name}_{container}", 0o755)
        self.segments = make_folder(self.folder / "segments", 0o1777)
        self.env = {"GPUTAP_DIR": str(self.segments), "GPUTAP_PRIVATE": "false"}
        self._attributes = {
            "k8s.pod.name": name,
            "k8s.namespace.name": namespace,
            "k8s.container.name": container,
            "k8s.node.name": "node-7",
            "service.name": name,
        }
        self.set_level(None)

    def set_level(self, level):
        draft = self.folder / "draft"
        draft.write_bytes(msgspec.json.encode(PodFile(attributes=self._attributes, level=level)))
        draft.chmod(0o644)
        draft.rename(self.folder / "pod.json")


class Users(Commands):
    def python(self, uid, code, *arguments, **options):
        command = [sys.executable, "-u", _AS_USER, str(uid), code, *map(str, arguments)]
        return self.spawn(command, **options)

    def command(self, uid, *arguments, **options):
        return self.finish(self.python(uid, _GPUTAP, *arguments, **options))

    def seen_by(self, uid):
        (directory,) = json.loads(self.command(uid, "status", "--json").stdout)["directories"]
        return directory["processes"]

    def collect(self, env=None, *, first=""):
        """A collector with a user of its own, and its `url`. It runs the code in `first`."""
        env, code = {"GPUTAP_DEVICE_GAUGES": "false", **(env or {})}, f"{first}\n{_GPUTAP}"
        collector = self.python(COLLECTOR, code, "collect", "--listen", "127.0.0.1:0", env=env)
        line = collector.stderr.readline()
        assert "collecting from" in line, line + collector.stderr.read()
        collector.url = re.search(r"(\S+)/metrics", line)[1]
        return collector

    def workload(self, uid, env=None, body=_WORKLOAD):
        process = self.python(uid, synthetic_program(body)[-1], env=env)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process


def launch(workload, count):
    print(count, file=workload.stdin, flush=True)
    assert workload.stdout.readline() == "done\n"


def level_in(directory):
    """The level that the one hook there has taken."""
    (path,) = segment_paths(directory)
    with closing(SegmentFile(path, "totals")) as segment:
        return segment.control().level


def series(collector, name=LAUNCHES):
    """Each with its labels, those of its resource included, and its "value"."""
    text = scrape(collector)

    def parsed(metric):
        for labels, value in re.findall(rf"(?m)^{metric}{{(.*)}} (\S+)$", text):
            yield dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)) | {"value": float(value)}

    resources = {each["instance"]: each for each in parsed("target_info")}
    return [resources.get(each["instance"], {}) | each for each in parsed(name)]


def launches_by(collector, label):
    totals = {}
    for each in series(collector):
        totals[each.get(label)] = totals.get(each.get(label), 0) + each["value"]
    return totals


def watches_of(process):
    descriptors = Path(f"/proc/{process.pid}/fd").iterdir()
    numbers = (each.name for each in descriptors if "inotify" in os.path.realpath(each))
    listed = (Path(f"/proc/{process.pid}/fdinfo/{number}").read_text() for number in numbers)
    return "".join(listed).count("inotify wd")


def log_of(collector):
    """Stops it."""
    collector.terminate()
    while collector.poll() is None:
        try:
            scrape(collector)  # It waits for a last one.
        except (OSError, HTTPException):
            break
    log = collector.communicate(timeout=60)[1]
    assert collector.returncode == 0, log
    return log
