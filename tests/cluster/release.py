"""The chart's one release in the cluster."""

import json
from pathlib import Path

from tests.cluster import manifests
from tests.cluster.images import GPUTAP
from tests.cluster.kube import Namespace, run, until

CHART = Path(__file__).parents[2] / "helm/gputap"
MODES = ("node", "sidecar")


def image_values(image):
    repository, tag = image.split(":")
    return {"repository": repository, "tag": tag}


class Release(Namespace):
    """It is also the namespace of the chart's own pods."""

    def __init__(self, endpoint):
        super().__init__("gputap")
        self.values = None
        self._usual = {
            "image": image_values(GPUTAP),
            "otlp": {"endpoint": endpoint},
            "env": {"OTEL_METRIC_EXPORT_INTERVAL": "1000", "OTEL_BSP_SCHEDULE_DELAY": "1000"},
            "injector": {"replicas": 1},
            "sidecar": {"switchIntervalSeconds": 1},
        }

    def ensure(self, mode, **values):
        """Installs or upgrades, unless it already has just these values over the usual ones."""
        values = self._usual | values | {"mode": mode}
        if values == self.values:
            return self
        if self.values and self.values["mode"] != mode:
            self.uninstall()
        self.values = values | {"unfinished": True}
        options = ["--install", "--create-namespace", "--values", "-", "--wait", "--timeout=2m"]
        self.helm("upgrade", "gputap", CHART, *options, stdin=json.dumps(values))
        if mode == "sidecar" and values.get("enabled", True):
            assert self._webhook_answers(), f"helm did not wait for the webhook:\n{self.report()}"
        self.values = values
        return self

    def uninstall(self):
        self.helm("uninstall", "gputap", "--wait")
        self.values = None
        until(lambda: not self.get("pods")["items"], "the chart's pods ending")

    def helm(self, *arguments, stdin=None):
        return run("helm", "--namespace", self.name, *arguments, stdin=stdin)

    def pod(self):
        """The name of the injector's pod, or the node agent's."""
        return until(self.pods, "the chart's pod")[0]["metadata"]["name"]

    def report(self):
        return "".join(self.describe(pod["metadata"]["name"]) for pod in self.pods())

    def _webhook_answers(self):
        pod = manifests.pod("probe", annotations={"gputap.io/inject": "true"})
        dry_run = ["create", "--dry-run=server", "--output=json", "--filename=-"]
        admitted = Namespace("default").kubectl(*dry_run, stdin=json.dumps(pod))
        return "initContainers" in json.loads(admitted)["spec"]
