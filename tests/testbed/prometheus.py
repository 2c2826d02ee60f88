"""Runs the real Prometheus, its promtool, and its translator of OTLP names."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.error import HTTPError

from tests.testbed.programs import eventually, free_addresses, get, installed, running


@dataclass
class Prometheus:
    """Or any store with its API."""

    url: str

    def api(self, path, **query):
        return json.loads(get(f"{self.url}/api/v1/{path}", **query))["data"]

    def promql(self, query, label=None):
        """The query's values: a list, or with `label` a dict by that label."""
        result = self.api("query", query=query)["result"]
        if label:
            return {series["metric"].get(label): float(series["value"][1]) for series in result}
        return [float(series["value"][1]) for series in result]


def scraping(address, **options):
    """A configuration that scrapes HOST:PORT each second."""
    job = {"job_name": "gputap", "honor_labels": True, "static_configs": [{"targets": [address]}]}
    return {"global": {"scrape_interval": "1s"}, "scrape_configs": [job | options]}


@contextmanager
def running_prometheus(directory, config):
    """`config` is a dict or YAML text. Exemplars and native histograms are stored."""
    (address,) = free_addresses(1)
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / "prometheus.yaml"
    path.write_text(config if isinstance(config, str) else json.dumps(config))
    arguments = [
        f"--config.file={path}",
        f"--web.listen-address={address}",
        f"--storage.tsdb.path={directory}/prometheus",
        "--enable-feature=exemplar-storage,native-histograms",
        "--web.enable-remote-write-receiver",
        "--scrape.discovery-reload-interval=100ms",  # The first scrape still waits about 5 s.
    ]
    with running("prometheus", arguments, directory, [address]):
        eventually(lambda: _ready(f"http://{address}"))
        yield Prometheus(f"http://{address}")


def promtool(*arguments, text=None):
    """Its exit status, and all that it printed."""
    done = subprocess.run(
        [installed("promtool"), *arguments], input=text, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def translated(entries):
    """Prometheus's name for each ("label", key), or (kind, name, unit) of an OTLP metric.

    The kinds are counter, updown, gauge and histogram.
    """
    lines = "".join(f"{' '.join(entry)}\n" for entry in entries)
    return subprocess.check_output([installed("otlp-names")], input=lines, text=True).splitlines()


def _ready(url):
    try:
        return bool(get(f"{url}/-/ready"))
    except HTTPError:
        return False
