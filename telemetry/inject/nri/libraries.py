"""The hooks on the node: a read-only tmpfs for each version, named after its content.

A tmpfs of our own can run programs where /run cannot, and leaves nothing on a disk. A container
that has one mounted keeps it alive, so neither an upgrade nor a clean-up can take its hooks away.
"""

import hashlib
from collections.abc import Container
from pathlib import Path

from telemetry.inject.nri import tmpfs
from telemetry.native_hook import library_path


class Libraries:
    def __init__(self, parent: Path) -> None:
        self._parent = parent
        hooks = (library_path("cuda"), library_path("hsa"))
        self._contents = {hook.name: hook.read_bytes() for hook in hooks}
        version = hashlib.sha256(b"".join(self._contents.values())).hexdigest()[:16]
        self._folder = parent / version

    def install(self) -> Path:
        """This release's folder, made again if it is gone or was left unfinished."""
        if not tmpfs.is_sealed(self._folder):
            tmpfs.mount(self._folder, "mode=755,size=64m", holds_programs=True)
            for name, content in self._contents.items():
                (self._folder / name).write_bytes(content)
                (self._folder / name).chmod(0o555)
            tmpfs.seal(self._folder)
        return self._folder

    def remove_other_versions(self, in_use: Container[Path]) -> None:
        """A container that is created, but not started, has yet to mount its version."""
        for folder in self._parent.iterdir():
            if folder != self._folder and folder not in in_use:
                tmpfs.remove(folder)
