import math
import subprocess

import msgspec
import pytest
import trio
import trio.testing

from telemetry.inject.kubernetes.api import ApiError
from telemetry.inject.kubernetes.objects import Namespace, Pod
from telemetry.inject.nri import folders, tmpfs
from telemetry.inject.nri.cluster import Cluster, ConfigMap
from telemetry.inject.nri.messages import Container, Sandbox
from telemetry.inject.nri.plugin import Plugin
from tests.support.needs import missing


@pytest.fixture
def directory(tmp_path):
    """On a filesystem that runs no programs, as /run often is. Its mounts go with it."""
    run = tmp_path / "run"
    try:
        tmpfs.mount(run, "mode=755")
    except PermissionError:
        missing("needs root, and the right to mount")
    subprocess.run(["mount", "--make-private", run], check=True)
    (run / "gputap").mkdir()
    folders.prepare(run / "gputap")
    yield run / "gputap"
    tmpfs.remove(run)


class PretendApi:
    """It answers at once, unless its `trouble` is "down" or "silent"."""

    def __init__(self):
        self.trouble = None
        self._objects = {Pod: {}, Namespace: {}, ConfigMap: {}}
        self._changes = {kind: trio.open_memory_channel(math.inf) for kind in self._objects}

    async def list(self, path, kind, query):
        await self._be_in_trouble()
        return list(self._objects[kind].values()), "1"

    async def watch(self, path, kind, version, on_change, query):
        async for changed in self._changes[kind][1]:
            await self._be_in_trouble()
            on_change(changed, False)

    def put(self, kind, name, *, metadata=None, **fields):
        metadata = {"name": name, "uid": f"uid-{name}", **(metadata or {})}
        changed = self._objects[kind][name] = msgspec.convert({"metadata": metadata} | fields, kind)
        self._changes[kind][0].send_nowait(changed)

    def put_pod(self, name, annotations=None):
        main = {"name": "main", "resources": {"limits": {"amd.com/gpu": "1"}}}
        metadata = {"namespace": "team", "annotations": annotations or {}}
        self.put(Pod, name, metadata=metadata, spec={"containers": [main, {"name": "proxy"}]})

    def put_policy(self, **policy):
        text = msgspec.json.encode({"gpuResources": ["amd.com/gpu"], **policy}).decode()
        self.put(ConfigMap, "policy", data={"policy": text})

    async def _be_in_trouble(self):
        await trio.sleep(math.inf if self.trouble == "silent" else 0)
        if self.trouble == "down":
            raise ApiError("no answer from the API server")


class Node:
    """A plugin that can be started again, with the runtime's calls as methods."""

    def __init__(self, directory, nursery):
        self.directory = directory
        self.api = PretendApi()
        self.api.put(Namespace, "team", metadata={"labels": {"gputap.io/inject": "true"}})
        self.api.put_policy()
        self._nursery = nursery
        self._running = trio.CancelScope()

    async def start_plugin(self, containers=()):
        self._running.cancel()
        self._running = await self._nursery.start(self._run)
        self.plugin.synchronize(list(containers))
        await trio.testing.wait_all_tasks_blocked()

    async def create(self, pod, name="main", annotations=None):
        """The container as the runtime would list it afterwards."""
        sandbox = Sandbox(f"sandbox-{pod}", pod, f"uid-{pod}", "team", annotations or {}, "")
        container = Container(f"{pod}-{name}", sandbox.id, name, False, {}, [])
        changes = await self.plugin.create(sandbox, container)
        return msgspec.structs.replace(container, mounts=list(changes.mounts) if changes else [])

    async def run_pod(self, name, annotations=None):
        self.api.put_pod(name, annotations)
        return await self.create(name)

    def folder(self, pod):
        return self.directory / f"pods/uid-{pod}_main"

    async def _run(self, task_status):
        cluster = Cluster("node", "gputap", "policy")
        self.plugin = Plugin(self.directory, 1, cluster)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cluster.follow, self.api)
            nursery.start_soon(self.plugin.follow_levels)
            nursery.start_soon(self.plugin.upkeep.run)
            task_status.started(nursery.cancel_scope)


@pytest.fixture
async def node(directory, nursery):
    node = Node(directory, nursery)
    await node.start_plugin()
    return node
