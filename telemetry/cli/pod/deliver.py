"""`deliver FOLDER [NAME=VALUE ...]`: copies the hooks into a pod, with their defaults."""

import logging
from pathlib import Path

from telemetry.errors import GputapError
from telemetry.inject.webhook import layout
from telemetry.native_hook import library_path


def main(arguments: list[str]) -> int:
    """Always succeeds, or the workload would never start."""
    try:
        _deliver(Path(arguments[0]), arguments[1:])
    except (OSError, GputapError) as error:
        logging.getLogger("gputap").error("this pod runs untraced: %s", error)
    return 0


def _deliver(folder: Path, defaults: list[str]) -> None:
    # The workload mounts this file, so it must exist. It names the library once that is whole.
    (folder / layout.PRELOAD_LIST).touch()
    _put(folder / layout.DEFAULTS, "".join(f"{entry}\0" for entry in defaults).encode())
    hsa, cuda = library_path("hsa"), library_path("cuda")
    for library in (hsa, cuda):
        _put(folder / library.name, library.read_bytes())
    _put(folder / layout.PRELOAD_LIST, f"{folder / cuda.name}\n".encode())


def _put(path: Path, content: bytes) -> None:
    """By renaming: an init container can run again, beside processes that have the file mapped."""
    draft = path.with_name("draft")
    draft.write_bytes(content)
    draft.chmod(0o644)
    draft.replace(path)
