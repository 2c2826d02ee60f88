"""Decides for each new container, and keeps running ones at the level that they should have."""

import logging
from pathlib import Path

import msgspec

from telemetry.config.pod_file import PodFile
from telemetry.inject.kubernetes.objects import Pod
from telemetry.inject.kubernetes.selection import Policy, level_of, traced_containers
from telemetry.inject.kubernetes.workload import pod_attributes
from telemetry.inject.nri import folders
from telemetry.inject.nri.adjustment import adjustment, obstacle
from telemetry.inject.nri.cluster import Cluster
from telemetry.inject.nri.libraries import Libraries
from telemetry.inject.nri.messages import Adjustment, Container, Sandbox
from telemetry.inject.nri.upkeep import Upkeep

_log = logging.getLogger("gputap")


class Plugin:
    """A session's Handler. The runtime must know `directory` by the same path."""

    def __init__(self, directory: Path, segments_mib: int, cluster: Cluster) -> None:
        self._directory = directory
        self._segments_mib = segments_mib
        self._cluster = cluster
        self._libraries = Libraries(directory / folders.LIBRARIES)
        self.upkeep = Upkeep(directory, self._libraries)

    @property
    def is_ready(self) -> bool:
        """Whether a new pod would be traced."""
        return self.upkeep.knows_containers and self._cluster.hears_of_pods

    def synchronize(self, containers: list[Container]) -> None:
        for container in containers:
            if not container.is_stopped:
                self.upkeep.add(container.id, container.sandbox_id, container.mounts)
        self.upkeep.resume()

    def disconnected(self) -> None:
        self.upkeep.pause()

    def sandbox_ended(self, sandbox_id: str) -> None:
        self.upkeep.remove_sandbox(sandbox_id)

    def container_removed(self, container_id: str) -> None:
        self.upkeep.remove_container(container_id)

    async def create(self, sandbox: Sandbox, container: Container) -> Adjustment | None:
        # Whoever gave it mounts from our directory, their sources must stay.
        self.upkeep.add(container.id, sandbox.id, container.mounts)
        # The API server knows a static pod by another UID, if at all.
        if sandbox.annotations.get("kubernetes.io/config.source", "api") != "api":
            return None
        name = f"{sandbox.namespace}/{sandbox.name}/{container.name}"
        pod, policy = await self._cluster.pod_soon(sandbox.uid), self._cluster.policy
        if pod is None or policy is None:
            _log.warning("%s starts untraced: the API server has not told of it", name)
            return None
        labels = self._cluster.labels_of(sandbox.namespace)
        if container.name not in traced_containers(pod, labels, policy):
            return None
        if reason := obstacle(sandbox, container):
            _log.warning("%s starts untraced: %s", name, reason)
            return None
        try:
            changes = self._equip(pod, container, policy)
        except OSError as error:
            _log.warning("%s starts untraced: %s", name, error)
            return None
        self.upkeep.add(container.id, sandbox.id, changes.mounts)
        _log.info("tracing %s", name)
        return changes

    def _equip(self, pod: Pod, container: Container, policy: Policy) -> Adjustment:
        """Makes sure of both mounts' sources each time, since a missing one fails the container."""
        folders.prepare(self._directory)
        libraries = self._libraries.install()
        level = level_of(pod.metadata.annotations, policy)
        folder = folders.folder_of(self._directory, pod.metadata.uid, container.name)
        description = PodFile(attributes=pod_attributes(pod, container.name), level=level)
        folder.make(description, self._segments_mib)
        return adjustment(container, policy, level, libraries, folder.segments)

    async def follow_levels(self) -> None:
        while True:
            try:
                for folder in folders.all_folders(self._directory):
                    self._update_level(folder)
            except OSError as error:
                _log.warning("cannot change any pod's level: %s", error)
            await self._cluster.change()

    def _update_level(self, folder: folders.Folder) -> None:
        pod, policy = self._cluster.pod(folder.pod_uid), self._cluster.policy
        if policy is None or (pod is None and policy.enabled):
            return
        try:
            folder.set_level(level_of(pod.metadata.annotations if pod else {}, policy))
        except (OSError, msgspec.DecodeError) as error:
            _log.warning("cannot set the level of %s: %s", folder.name, error)
