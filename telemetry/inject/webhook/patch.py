"""The JSON Patch (RFC 6902) between two documents."""

from collections.abc import Iterator

from telemetry.inject.webhook.model import Json


def patch_between(old: object, new: object, path: str = "") -> Iterator[Json]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            inner = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in new:
                yield {"op": "remove", "path": inner}
            elif key not in old:
                yield {"op": "add", "path": inner, "value": new[key]}
            else:
                yield from patch_between(old[key], new[key], inner)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from patch_between(before, after, f"{path}/{index}")
    else:
        yield {"op": "replace", "path": path, "value": new}
