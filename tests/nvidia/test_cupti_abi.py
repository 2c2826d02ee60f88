"""What the hook declares of CUPTI, against NVIDIA's own headers of any release."""

import os
import re
from pathlib import Path

import pytest

from tests.nvidia.rig import NATIVE, compile_c

OURS = NATIVE / "cuda" / "cupti" / "abi.h"
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
FOLDERS = [Path(os.environ.get("CUPTI_HOME", CUDA / "extras" / "CUPTI")), CUDA]
INCLUDES = [folder / "include" for folder in FOLDERS]
THEIRS = next((each for each in INCLUDES if (each / "cupti.h").exists()), None)

# Each record's name there, and its version in CUDA 12.0.
RECORDS = {
    "kernel": ("Kernel", 9),
    "copy": ("Memcpy", 5),
    "peer_copy": ("MemcpyPtoP", 4),
    "fill": ("Memset", 4),
}

pytestmark = pytest.mark.skipif(not THEIRS, reason="needs CUPTI's headers: set CUPTI_HOME")


def facts():
    ours = OURS.read_text()
    theirs = "".join(path.read_text() for path in THEIRS.glob("cupti_activity*.h"))
    yield from (f"GT_{name} == (int){name}" for name in re.findall(r"GT_(CUPTI_\w+) =", ours))
    for record, body in re.findall(r"struct gt_cupti_(\w+) \{(.*?)\};", ours, re.DOTALL):
        name, oldest = RECORDS[record]
        versions = {int(n) for n in re.findall(rf"\}} CUpti_Activity{name}(\d+);", theirs)}
        assert oldest in versions
        least = "KERNEL" if record == "kernel" else "RECORD"
        for version in versions - set(range(oldest)):
            a, b = f"struct gt_cupti_{record}", f"CUpti_Activity{name}{version}"
            yield f"sizeof({b}) >= GT_CUPTI_LEAST_{least}_BYTES"
            for field in re.findall(r"\b(?!unused)(\w+)[,;]", body):
                yield f"offsetof({a}, {field}) == offsetof({b}, {field})"
                yield f"sizeof((({a} *)0)->{field}) == sizeof((({b} *)0)->{field})"


def test_constants_and_every_version_of_each_record_agree(tmp_path):
    checks = [f'_Static_assert({fact}, "");\n' for fact in facts()]
    source = tmp_path / "facts.c"
    source.write_text(f'#include <cupti_activity.h>\n#include "{OURS}"\n{"".join(checks)}')
    assert any("graphId" in check for check in checks)
    compile_c(tmp_path / "facts.o", "-c", source, *(f"-isystem{each}" for each in INCLUDES))
