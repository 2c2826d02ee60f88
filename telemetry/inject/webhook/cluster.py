"""Asks the API server what a pod must meet. Nothing of a namespace is kept, so none is stale."""

import re

import trio
from msgspec import Struct

from telemetry.inject.kubernetes.api import Api, ApiError
from telemetry.inject.webhook.constraints import Constraints, LimitRange, Quota
from telemetry.inject.webhook.model import UntraceableError

# Within the webhook's timeout, so that the pod is told why.
PATIENCE_S = 3.0
# An older server drops a sidecar's restartPolicy, and the pod would wait for it to end.
_FIRST_WITH_SIDECARS = [1, 29]


class _Version(Struct, rename="camel"):
    git_version: str


class Cluster:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._has_sidecars = False

    async def constraints_of(self, namespace: str) -> Constraints:
        """Raises UntraceableError."""
        if not re.fullmatch(r"[a-z0-9-]{1,63}", namespace):
            raise UntraceableError("the request names no namespace")
        try:
            with trio.fail_after(PATIENCE_S):
                await self._check_version()
                path = f"/api/v1/namespaces/{namespace}"
                ranges, _ = await self._api.list(f"{path}/limitranges", LimitRange)
                quotas, _ = await self._api.list(f"{path}/resourcequotas", Quota)
        except (ApiError, trio.TooSlowError) as error:
            cause = str(error) or "the API server is slow; create the pod again"
            raise UntraceableError(f"cannot read the namespace's quotas: {cause}") from None
        return Constraints(ranges, quotas)

    async def _check_version(self) -> None:
        if not self._has_sidecars:
            version = (await self._api.get("/version", _Version)).git_version
            if [int(part) for part in re.findall(r"[0-9]+", version)[:2]] < _FIRST_WITH_SIDECARS:
                raise UntraceableError(f"Kubernetes {version} has no sidecars; upgrade it to 1.29")
            self._has_sidecars = True
