"""NVIDIA's own headers, and the hook's tables to compare with them."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.nvidia.rig import NATIVE

INCLUDE = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
_HEADER = INCLUDE / "cuda.h"
VERSION = int(re.search(r"CUDA_VERSION (\d+)", _HEADER.read_text())[1]) if _HEADER.exists() else 0

needs_headers = pytest.mark.skipif(
    VERSION < 12080, reason="needs the headers of CUDA 12.8 or later: set CUDA_HOME"
)


class Row(NamedTuple):
    name: str
    suffix: str
    since: int
    stream_suffix: str
    parameters: str

    @property
    def symbol(self):
        return self.name + self.suffix + self.stream_suffix

    @property
    def versioned(self):
        """As cudaTypedefs.h has it."""
        return f"{self.name}_v{self.since}{self.stream_suffix}"


def rows_of(table):
    source = f"""
        #define GT_ENTRY(name, suffix, since, stream, null, parameters, ...) \\
            @name|suffix|since|stream|parameters
        #define GT_DRIVER_CALL(name, suffix, since, parameters) @name|suffix|since||parameters
        #include "{NATIVE / "cuda" / table}"
    """
    text = subprocess.check_output(["cc", "-E", "-P", "-"], input=source, text=True)
    rows = ([cell.strip() for cell in row.split("|")] for row in text.split("@")[1:])
    return [Row(name, suffix, int(since), *rest) for name, suffix, since, *rest in rows]
