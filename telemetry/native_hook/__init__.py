"""The native libraries, and the thin Python that reaches them."""

from pathlib import Path
from typing import Literal

from telemetry.errors import GputapError

SOURCES = Path(__file__).parent
LIBRARIES = SOURCES / "lib"


def library_path(name: Literal["cuda", "hsa", "reader", "synth"]) -> Path:
    return built_file(f"libgputap_{name}.so")


def built_file(name: str) -> Path:
    path = LIBRARIES / name
    if not path.exists():
        raise GputapError(
            f"{path} is missing; in a checkout, run 'make native', or else install gputap again"
        )
    return path
