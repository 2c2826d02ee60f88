"""Renders the chart with the real Helm."""

import json
import subprocess
from functools import cache
from pathlib import Path

import yaml

from tests.testbed.programs import installed

CHART = Path(__file__).parents[2] / "helm/gputap"
EXAMPLES = sorted((CHART / "examples").glob("*.yaml"))
SCHEMA = json.loads((CHART / "values.schema.json").read_text())
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
MANUAL = (CHART.parents[1] / "docs/kubernetes.md").read_text()


@cache
def helm(command, *flags, values="{}", release="gputap"):
    """`values` is the text of a values file."""
    named = [] if command == "lint" else [release]
    given = ["--namespace", "gputap", "--values", "-"]
    if "repository" not in values:
        given += ["--set", "image.repository=example.com/gputap"]
    return subprocess.run(
        [installed("helm"), command, *named, CHART, *given, *flags],
        input=values,
        capture_output=True,
        text=True,
        env={"KUBECONFIG": "/dev/null"},
    )


def render(values, *flags, release="gputap"):
    """The objects. `values` is a mapping, or the text of a file."""
    done = helm("template", *flags, values=_text(values), release=release)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def refusal(values, *flags):
    done = helm("template", *flags, values=_text(values))
    assert done.returncode != 0, "it rendered"
    return done.stderr


def notes(values):
    done = helm("install", "--dry-run=client", values=_text(values))
    assert done.returncode == 0, done.stderr
    return done.stdout.partition("\nNOTES:\n")[2]


def value_names(schema=SCHEMA, prefix=""):
    """Dotted. gputap's own settings count as one, as does a share."""
    for key, inner in schema["properties"].items():
        if "properties" in inner and key not in ("settings", "share"):
            yield from value_names(inner, f"{prefix}{key}.")
        elif key != "global":
            yield prefix + key


def _text(values):
    return values if isinstance(values, str) else json.dumps(values)
