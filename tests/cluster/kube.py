"""The cluster as its admin sees it, through kubectl."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass


class Refused(Exception):
    """A command failed. This is what it said."""


def run(*command, stdin=None):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise Refused(f"{' '.join(map(str, command))}: {done.stderr}")
    return done.stdout


def kubectl(*arguments, stdin=None):
    return run("kubectl", *arguments, stdin=stdin)


def from_a_pod(url):
    """How a pod reaches what listens on the tests' loopback."""
    return url.replace("127.0.0.1", os.environ["TESTBED_HOST_IP"])


def until(probe, what, timeout_s=90):
    """The first true result of `probe`. `what` is words for the failure, or a function for them."""
    deadline = time.monotonic() + timeout_s
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.5)
    return found


@dataclass
class Namespace:
    name: str

    def kubectl(self, *arguments, stdin=None):
        return kubectl("--namespace", self.name, *arguments, stdin=stdin)

    def create(self, *manifests):
        items = {"apiVersion": "v1", "kind": "List", "items": manifests}
        self.kubectl("create", "--filename", "-", stdin=json.dumps(items))

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output", "json"))

    def pods(self, selector=""):
        """Those that are not being deleted."""
        found = self.get("pods", "--selector", selector)["items"]
        return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]

    def pod_of(self, owner):
        """The name of the first pod of a job() or a deployment()."""
        pods = until(lambda: self.pods(f"app={owner}"), lambda: self._events(f"a pod of {owner}"))
        return pods[0]["metadata"]["name"]

    def logs(self, pod, container="main"):
        return self.kubectl("logs", pod, "--container", container)

    def exec(self, pod, *command, container="main"):
        return self.kubectl("exec", pod, "--container", container, "--", *command)

    def wait_until_started(self, *pods):
        """Until `train` has its GPU."""
        for pod in pods:
            self.wait_for_phase(pod, "Running", "Succeeded")
            until(lambda pod=pod: "started" in self.logs(pod), f"{pod} starting its work")

    def wait_for_phase(self, pod, *phases):
        def reached():
            phase = self.get("pod", pod)["status"]["phase"]
            assert phase in phases or phase not in ("Failed", "Succeeded"), self.describe(pod)
            return phase in phases

        until(reached, lambda: f"{pod} reaching {phases}:\n{self.describe(pod)}")

    def stop(self, *pods):
        """Sends `train` SIGTERM, without deleting its pod."""
        for pod in pods:
            self.exec(pod, "sh", "-c", "kill 1")

    def kill(self, pod, container):
        """With SIGKILL. Returns once the kubelet has it ready again."""

        def status():
            found = self.get("pod", pod)["status"]
            statuses = found["containerStatuses"] + found.get("initContainerStatuses", [])
            return next(each for each in statuses if each["name"] == container)

        def is_back():
            now = status()
            return now["containerID"] != killed and now["ready"]

        killed = status()["containerID"]
        run("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", killed.split("/")[-1])
        until(is_back, lambda: f"{container} coming back:\n{self.describe(pod)}")

    def launches(self, pod):
        """Waits for the pod to succeed. What `train` says that it launched, by kernel."""
        self.wait_for_phase(pod, "Succeeded")
        counts = json.loads(re.findall(r'{"sim_busy_gemm".*', self.logs(pod))[-1])
        return {kernel: count for kernel, count in counts.items() if count}

    def describe(self, pod):
        logs = ["logs", pod, "--all-containers", "--prefix", "--ignore-errors", "--tail=30"]
        said = subprocess.run(["kubectl", "-n", self.name, *logs], capture_output=True, text=True)
        return self.kubectl("describe", "pod", pod) + said.stdout

    def _events(self, what):
        return f"{what}:\n{self.kubectl('get', 'events')}"


def new_namespace(name, labels):
    metadata = {"name": name, "labels": labels}
    namespace = Namespace(name)
    namespace.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    until(lambda: namespace.get("serviceaccounts")["items"], f"a service account in {name}")
    return namespace
