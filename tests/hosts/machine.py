"""A throw-away node: real systemd, users, Slurm and Apptainer, in namespaces of its own."""

import os
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.commands import without_reading_ahead

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gputap")
TOOLS = (CACHE / "hosts").resolve()
USERS = {"alice": 61001, "bob": 61002}
PATH = f"/opt/gputap/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{TOOLS}/conda/bin"


def require_tools():
    if not (TOOLS / "installed").exists():
        needs.missing(f"needs Slurm and Apptainer: {needs.WITH_MICROMAMBA}, run {HERE}/install.sh")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


class Machine:
    def __init__(self, pid):
        self._pid = pid
        self.files = Path(f"/proc/{pid}/root")

    def start(self, script, user="root"):
        """A script for bash, in the user's home, with no profile read."""
        uid, home = USERS.get(user, 0), f"/home/{user}"
        command = ["nsenter", "--all", f"--target={self._pid}"]
        command += ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        command += ["env", "-i", f"--chdir={home if uid else '/'}", f"HOME={home}", f"PATH={PATH}"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command += ["bash", "--norc", "-ec", script]
        return without_reading_ahead(subprocess.Popen(command, text=True, **pipes))

    def attempt(self, script, user="root"):
        process = self.start(script, user)
        stdout, stderr = process.communicate(timeout=90)
        return subprocess.CompletedProcess(script, process.returncode, stdout, stderr)

    def run(self, script, user="root"):
        result = self.attempt(script, user)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def __call__(self, script, user="root"):
        """What a script printed. It must succeed, and complain of nothing."""
        result = self.run(script, user)
        assert result.stderr == ""
        return result.stdout.strip()


@contextmanager
def _own_cgroup():
    """Below ours, since systemd takes over the one that it starts in."""
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    top = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    if not (top and os.access(top, os.W_OK)):
        needs.missing("needs a writable cgroup2 hierarchy")
    ours = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    group = Path(top, ours, f"gputap-test-{os.getpid()}")
    group.mkdir()
    try:
        yield group
    finally:
        eventually(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


@contextmanager
def booted(scratch, places):
    """`places` maps further folders of ours to where the machine sees them, read-only."""
    needs.root()
    needs.program("systemctl", "systemd")
    require_tools()
    places = {
        sys.base_prefix: "/opt/python",
        sysconfig.get_path("purelib"): "/opt/packages",
        ROOT: "/opt/source",
        TOOLS: TOOLS,
        **places,
    }
    unshare = ["unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "--kill-child"]
    boot = [HERE / "boot.sh", scratch, *(f"{ours}={its}" for ours, its in places.items())]
    with _own_cgroup() as group:
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group]
        # It ends with us, however we end.
        command = [*join, "setpriv", "--pdeathsig=KILL", *unshare, *boot]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as keeper:
            try:
                machine = Machine(eventually(lambda: _systemd_under(keeper)))
                is_up = "systemctl is-active multi-user.target"
                eventually(lambda: machine.attempt(is_up).returncode == 0)
                machine(f"/opt/source/tests/hosts/furnish.sh {TOOLS}")
                yield machine
            finally:
                keeper.kill()


def _systemd_under(keeper):
    assert keeper.poll() is None, "the machine did not boot"
    found = ["pgrep", "--parent", str(keeper.pid), "--exact", "systemd"]
    return subprocess.run(found, capture_output=True, text=True).stdout.strip()
