"""The commands of docs/kubernetes.md, through `kubectl exec` in a collector's container."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from tests.cluster import manifests
from tests.cluster.kube import until
from tests.kubernetes.chart import MANUAL


def test_the_manuals_commands_work_and_name_the_pod(mode, release, make_namespace, tmp_path):
    release.ensure(mode)
    namespace = make_namespace("commands")
    namespace.create(manifests.pod("train-0"))
    namespace.wait_until_started("train-0")
    documented = "-n training train-0 -c gputap"
    place = documented if mode == "sidecar" else f"-n gputap {release.pod()} -c collector"

    def run(line):
        line = line.replace(documented, place).replace("training", namespace.name)
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    status, level, dump = re.findall(r"(?m)^kubectl exec .*", MANUAL)
    listed = rf"{namespace.name}/train-0 · main\n.*\n.*sim_busy_gemm"
    until(lambda: re.search(listed, run(status)), "status listing the pod")
    lines = [level, dump, status.replace("status", "top"), status.replace("status", "doctor")]
    with ThreadPoolExecutor() as pool:
        changed, _, top, doctor = pool.map(run, lines)

    assert "went from light to full" in changed
    assert "train-0" in top
    assert "No problems found." in doctor
    trace = Trace.FromString((tmp_path / "train-0.pftrace").read_bytes())
    assert "in train-0" in str(trace)
