"""Reads objects from the API server, as the pod's service account."""

import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

import httpx2
import msgspec
from msgspec import Raw, Struct

from gputap import __version__
from telemetry.errors import GputapError
from telemetry.inject.kubernetes.objects import Object

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

T = TypeVar("T")
Kind = TypeVar("Kind", bound=Object)

_TIMEOUT_S = 10.0
_WATCH_S = 300  # The server ends a watch after this long, so a longer silence is a dead connection.
_PAGE_OBJECTS = 200


class ApiError(GputapError):
    """The API server could not be reached, or refused. `status` is HTTP's, or None for no reply."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _Position(Struct, rename={"version": "resourceVersion", "next_page": "continue"}):
    version: str = ""
    next_page: str = ""


class _Page(Struct, Generic[T]):
    metadata: _Position
    items: list[T]


class _Event(Struct):
    type: str
    object: Raw


class _Refusal(Struct):
    code: int = 0
    message: str = ""


class Api:
    """Its methods raise ApiError. Paths are the server's own, as in /api/v1/namespaces."""

    def __init__(self, client: httpx2.AsyncClient, token: Path) -> None:
        self._client = client
        self._token = token

    async def get(self, path: str, kind: type[T], query: Mapping[str, str] = {}) -> T:
        async with self._request(path, query, _TIMEOUT_S) as response:
            return msgspec.json.decode(await response.aread(), type=kind)

    async def list(
        self, path: str, kind: type[Kind], query: Mapping[str, str] = {}
    ) -> tuple[list[Kind], str]:
        """The objects, and the version from which to watch them."""
        found: list[Kind] = []
        paging = {"limit": str(_PAGE_OBJECTS)}
        while True:
            page = await self.get(path, _Page[kind], {**query, **paging})  # type: ignore[valid-type]
            found += page.items
            if not page.metadata.next_page:
                return found, page.metadata.version
            paging["continue"] = page.metadata.next_page

    async def watch(
        self,
        path: str,
        kind: type[Kind],
        version: str,
        on_change: Callable[[Kind, bool], None],
        query: Mapping[str, str] = {},
    ) -> str:
        """Call `on_change(object, deleted)` for each change after `version`, for some minutes.

        Returns the version from which to go on. After an ApiError, begin again with `list`.
        """
        watching = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_S),
        }
        async with self._request(path, {**query, **watching}, _WATCH_S + _TIMEOUT_S) as response:
            # Not aiter_lines, which also splits at Unicode's line breaks, within a user's text.
            rest = b""
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    event = msgspec.json.decode(line, type=_Event)
                    if event.type == "ERROR":
                        raise _refused(path, bytes(event.object))
                    if event.type != "BOOKMARK":
                        changed = msgspec.json.decode(event.object, type=kind)
                        on_change(changed, event.type == "DELETED")
                    marked = msgspec.json.decode(event.object, type=Object)
                    version = marked.metadata.resource_version
        return version

    @asynccontextmanager
    async def _request(
        self, path: str, query: Mapping[str, str], silence_s: float
    ) -> AsyncIterator[httpx2.Response]:
        try:
            # The kubelet replaces the token well before it expires, so it is never kept.
            headers = {"authorization": f"Bearer {_read_token(self._token)}"}
            timeout = httpx2.Timeout(_TIMEOUT_S, read=silence_s)
            async with self._client.stream(
                "GET", path, params=query, headers=headers, timeout=timeout
            ) as response:
                if response.status_code != 200:
                    raise _refused(path, await response.aread(), response.status_code)
                yield response
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise ApiError(
                f"no answer from the API server for {path} ({_cause_of(error)}); "
                "check that no network policy is in the way"
            ) from None
        except msgspec.DecodeError as error:
            raise ApiError(f"cannot read the API server's answer for {path}: {error}") from None


@asynccontextmanager
async def open_api(environment: Mapping[str, str], account: Path = ACCOUNT) -> AsyncIterator[Api]:
    """Raises ApiError outside a pod that has a service account's token."""
    host = environment.get("KUBERNETES_SERVICE_HOST")
    if not host:
        raise ApiError("KUBERNETES_SERVICE_HOST is not set; run this in a pod")
    try:
        trust = ssl.create_default_context(cafile=account / "ca.crt")
    except OSError as error:
        raise _no_account(account / "ca.crt", error) from None
    port = environment.get("KUBERNETES_SERVICE_PORT", "443")
    async with httpx2.AsyncClient(
        base_url=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        headers={"user-agent": f"gputap/{__version__}", "accept": "application/json"},
        verify=trust,
        trust_env=False,  # A proxy in the variables is for the backend.
    ) as client:
        yield Api(client, account / "token")


def _read_token(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError as error:
        raise _no_account(path, error) from None


def _cause_of(error: BaseException) -> str:
    """The client's own errors are often blank."""
    inner = error.__cause__ or error.__context__
    return str(error) or (inner and _cause_of(inner)) or type(error).__name__


def _no_account(path: Path, error: OSError) -> ApiError:
    return ApiError(f"cannot read {path}: {error.strerror}; mount the service account's token")


def _refused(path: str, body: bytes, status: int = 500) -> ApiError:
    refusal = _Refusal()
    with suppress(msgspec.DecodeError):
        refusal = msgspec.json.decode(body, type=_Refusal)
    said = f": {refusal.message[:300]}" if refusal.message else ""
    status = refusal.code or status
    return ApiError(f"the API server answered {status} for {path}{said}", status)
