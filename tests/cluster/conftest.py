"""These tests run inside the cluster that run.sh starts. README.md describes the fixtures."""

import json
import os
from itertools import count
from pathlib import Path

import pytest

from tests.cluster import images
from tests.cluster.kube import from_a_pod, kubectl, new_namespace
from tests.cluster.manifests import GPU
from tests.cluster.release import MODES, Release
from tests.cluster.stores import Stores
from tests.testbed.backends import running_backends

_HERE = Path(__file__).parent
_namespace_numbers = count(1)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """One mode after the other, each ending with its uninstall, so that each is installed once."""

    def turn(item):
        chosen = item.callspec.params.get("mode") if hasattr(item, "callspec") else None
        mode = chosen or next((each for each in MODES if each in item.path.name), "")
        return mode, item.path.name == "test_operating.py"

    places = [place for place, item in enumerate(items) if item.path.parent == _HERE]
    for place, item in zip(places, sorted((items[at] for at in places), key=turn), strict=True):
        items[place] = item


@pytest.fixture(scope="session", autouse=True)
def cluster():
    # Not needs.missing(): CI runs the suite, but after the others and through run.sh.
    if "TESTBED_CLUSTER_DIR" not in os.environ:
        pytest.skip("runs inside a cluster of its own: use `make test-cluster`")
    images.load()
    gpus = json.dumps({"status": {"capacity": {GPU: "100"}}})
    kubectl("patch", "node", os.environ["TESTBED_NODE"], "--subresource=status", "--patch", gpus)


@pytest.fixture(scope="session")
def backends(cluster, tmp_path_factory):
    with running_backends(tmp_path_factory.mktemp("backends")) as running:
        yield running


@pytest.fixture(scope="session")
def stores(backends):
    return Stores(backends)


@pytest.fixture(scope="session")
def release(backends):
    return Release(from_a_pod(backends.otlp))


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def make_namespace():
    """Traced and `restricted`, unless told otherwise. Its pods are deleted with the module."""
    made = []

    def make(name, *, inject="true", security="restricted"):
        labels = {"gputap.io/inject": inject, "pod-security.kubernetes.io/enforce": security}
        labels = {key: value for key, value in labels.items() if value}
        made.append(new_namespace(f"{name}-{next(_namespace_numbers)}", labels))
        return made[-1]

    yield make
    for namespace in made:
        namespace.kubectl("delete", "deployments,jobs,pods", "--all", "--now", "--wait=false")
