"""A tenant that misuses its own folder costs its neighbour nothing."""

import re
from pathlib import Path

import pytest

from telemetry.collector.directory import segment_paths
from telemetry.collector.quotas import MAX_LIVE
from telemetry.collector.sites import MAX_FOLDERS
from tests.support.tracing import wait_for
from tests.tenants.rig import ALICE, BOB, Pod, launch, launches_by, log_of, series, watches_of

# Each runs in the tenant's own GPUTAP_DIR, beside a segment of its own, and then waits.
_MISUSE = """
import fcntl, glob, uuid
os.chdir(os.environ["GPUTAP_DIR"])
(real,) = glob.glob(f"{os.geteuid()}/*.seg")
def new_name():
    return f"{os.geteuid()}/{uuid.uuid4().hex}.seg"
def copy():
    image = bytearray(open(real, "rb").read())
    at = image.index(bytes.fromhex(os.path.basename(real)[:32]))
    image[at : at + 16] = uuid.uuid4().bytes
    file = os.open("%s/draft" % os.geteuid(), os.O_CREAT | os.O_WRONLY)
    os.write(file, image)
    os.fchmod(file, os.stat(real).st_mode)
    fcntl.flock(file, fcntl.LOCK_EX)
    return file, "%s/draft" % os.geteuid()
"""
_JUNK = """
for number in range(20_000):
    os.mkdir(str(10**6 + number), 0o777)
    os.chmod(str(10**6 + number), os.stat(str(os.geteuid())).st_mode)
os.symlink(os.environ["NEIGHBOUR"], "77")
for _ in range(300):
    os.symlink(os.environ["NEIGHBOUR"], new_name())
    os.mkfifo(new_name())
    with open(new_name(), "wb") as sparse:
        os.fchmod(sparse.fileno(), os.stat(real).st_mode)
        sparse.truncate(1 << 40)
print("ready")
while True:
    open(name := new_name(), "wb").close()
    os.unlink(name)
    time.sleep(0.001)
"""
_CROWD = """
for _ in range(300):
    os.rename(copy()[1], new_name())
print("ready")
sys.stdin.read()
"""
_UNDELETABLE = """
file, draft = copy()
os.rename(draft, new_name())
os.chmod(str(os.geteuid()), 0o555)
os.close(file)
print("ready")
sys.stdin.read()
"""


@pytest.fixture(params=["node", "host"])
def shared(request):
    """The directory, and the variables of two tenants."""
    users = request.getfixturevalue(request.param)
    if request.param == "host":
        return users, {}, {}
    return users, Pod(users.directory, "loud").env, Pod(users.directory, "quiet").env


def misuse(users, env, body, **more):
    return users.workload(BOB, env | {"GPUTAP_SEGMENT_MIB": "1", **more}, _MISUSE + body)


def assert_served(users, collector, env):
    """A process that starts now is found, counted exactly, and cleared away."""
    workload = users.workload(ALICE, env)
    launch(workload, 1234)
    wait_for(lambda: launches_by(collector, "process_pid").get(str(workload.pid)) == 1234)
    workload.stdin.close()
    folder = Path(env.get("GPUTAP_DIR", users.directory), str(ALICE))
    wait_for(lambda: (series(collector), not any(folder.iterdir()))[1])
    return f"(PID {workload.pid}"


def test_links_pipes_sparse_files_folders_and_churn(shared):
    users, loud, quiet = shared
    collector = users.collect()
    neighbour = f"{quiet.get('GPUTAP_DIR', users.directory)}/{ALICE}"
    misuse(users, loud, _JUNK, NEIGHBOUR=neighbour)

    name = assert_served(users, collector, quiet)

    assert watches_of(collector) <= MAX_FOLDERS + 10
    lines = log_of(collector).splitlines()
    assert len([line for line in lines if name in line]) == 1
    assert len(lines) <= 15


def test_more_processes_than_a_tenant_may_have(node):
    loud, quiet = Pod(node.directory, "loud"), Pod(node.directory, "quiet")
    crowd = misuse(node, loud.env, _CROWD)
    collector = node.collect()
    complaint = collector.stderr.readline()

    assert_served(node, collector, quiet.env)

    assert f"pod team-a/loud has more than {MAX_LIVE} processes" in complaint
    mapped = re.findall(r"\w+\.seg", Path(f"/proc/{collector.pid}/maps").read_text())
    assert (len(set(mapped)), crowd.poll()) == (MAX_LIVE, None)


def test_a_segment_that_cannot_be_removed_is_reported_once_and_leaves_no_checkpoint(node):
    loud, quiet = Pod(node.directory, "loud"), Pod(node.directory, "quiet")
    collector = node.collect()
    misuse(node, loud.env, _UNDELETABLE)

    assert_served(node, collector, quiet.env)

    assert len(segment_paths(node.directory)) == 2
    for path in segment_paths(node.directory):
        path.unlink()
    wait_for(lambda: len(list(node.directory.glob("checkpoints-*/*+*"))) == 1)  # The live one's.
    assert log_of(collector).count("in team-a/loud, main) ended") == 1


def test_a_user_cannot_come_by_anothers_instance_id(host):
    collector = host.collect()
    launch(host.workload(ALICE), 10)
    (shown,) = wait_for(lambda: series(collector))
    forgery = f"""
image = open(real, "rb").read()
own = bytes.fromhex(os.path.basename(real)[:32])
with open(real, "r+b") as file:
    file.write(image.replace(own, uuid.UUID({shown["instance"]!r}).bytes))
print("ready")
launch(1)
sys.stdin.read()
"""
    log_of(collector)
    misuse(host, {}, forgery)

    collector = host.collect()

    wait_for(lambda: sorted(each["value"] for each in series(collector)) == [1, 10])
    assert shown in series(collector)
