"""What the plugin knows of the cluster, held in memory so that no container waits for a request."""

import logging
import random
from collections.abc import Callable, Mapping
from typing import Generic, NoReturn

import msgspec
import trio

from telemetry.inject.kubernetes.api import Api, ApiError, Kind
from telemetry.inject.kubernetes.objects import Namespace, Object, Pod
from telemetry.inject.kubernetes.selection import INJECT, Policy

# The runtime creates no other container meanwhile, and drops a plugin that takes 2 s.
PATIENCE_S = 0.5

_MAX_RETRY_S = 30
_TOO_OLD = 410

_log = logging.getLogger("gputap")


class ConfigMap(Object, frozen=True):
    data: dict[str, str] = msgspec.field(default_factory=dict)


class Mirror(Generic[Kind]):
    """Some objects of one kind, by UID. While the API server is away they stay as last seen."""

    def __init__(
        self, path: str, kind: type[Kind], query: Mapping[str, str], changed: Callable[[], None]
    ) -> None:
        self.objects: dict[str, Kind] = {}
        self.is_listed = False
        self.is_failing = False
        self._path, self._query, self._changed = path, query, changed
        self._kind: type[Kind] = kind

    async def follow(self, api: Api) -> NoReturn:
        retry_s = 1
        while True:
            try:
                found, version = await api.list(self._path, self._kind, self._query)
                self.objects = {each.metadata.uid: each for each in found}
                self.is_listed, self.is_failing = True, False
                self._changed()
                while True:
                    version = await api.watch(
                        self._path, self._kind, version, self._apply, self._query
                    )
                    retry_s = 1
                    await trio.sleep(0.1)  # In case something on the way ends each watch at once.
            except ApiError as error:
                if error.status != _TOO_OLD and not self.is_failing:
                    _log.warning("%s", error)
                    self.is_failing = True
                    self._changed()
            # Every node tries again, so not all at once.
            await trio.sleep(random.uniform(retry_s / 2, retry_s))
            retry_s = min(2 * retry_s, _MAX_RETRY_S)

    def _apply(self, changed: Kind, is_deleted: bool) -> None:
        if is_deleted:
            self.objects.pop(changed.metadata.uid, None)
        else:
            self.objects[changed.metadata.uid] = changed
        self._changed()


class Cluster:
    """This node's pods, the namespaces that ask for tracing, and the operator's policy.

    The policy is watched too, so that the switch reaches all nodes at once and restarts nothing.
    """

    def __init__(self, node: str, namespace: str, config_map: str) -> None:
        self.policy: Policy | None = None
        self._changed = trio.Event()
        self._pods = Mirror(
            "/api/v1/pods", Pod, {"fieldSelector": f"spec.nodeName={node}"}, self._wake
        )
        self._namespaces = Mirror(
            "/api/v1/namespaces", Namespace, {"labelSelector": f"{INJECT}=true"}, self._wake
        )
        self._config_maps = Mirror(
            f"/api/v1/namespaces/{namespace}/configmaps",
            ConfigMap,
            {"fieldSelector": f"metadata.name={config_map}"},
            self._read_policy,
        )

    @property
    def is_known(self) -> bool:
        return self.policy is not None and self._pods.is_listed and self._namespaces.is_listed

    @property
    def hears_of_pods(self) -> bool:
        return self.is_known and not self._pods.is_failing

    async def follow(self, api: Api) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pods.follow, api)
            nursery.start_soon(self._namespaces.follow, api)
            nursery.start_soon(self._config_maps.follow, api)

    async def change(self) -> None:
        """Returns after the next one."""
        await self._changed.wait()

    def pod(self, uid: str) -> Pod | None:
        return self._pods.objects.get(uid)

    async def pod_soon(self, uid: str) -> Pod | None:
        """The kubelet may have heard of it a moment before us."""
        with trio.move_on_after(PATIENCE_S):
            while not (self._pods.is_failing or (self.pod(uid) and self.is_known)):
                await self.change()
        return self.pod(uid)

    def labels_of(self, namespace: str) -> Mapping[str, str]:
        known = (each.metadata for each in self._namespaces.objects.values())
        return next((each.labels for each in known if each.name == namespace), {})

    def _read_policy(self) -> None:
        """One that is deleted or spoiled leaves the last in force."""
        for config_map in self._config_maps.objects.values():
            try:
                self.policy = msgspec.json.decode(config_map.data.get("policy", ""), type=Policy)
            except msgspec.DecodeError as error:
                _log.warning(
                    "cannot read the ConfigMap %s: %s; 'helm upgrade' writes it again",
                    config_map.metadata.name,
                    error,
                )
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()
