import os
import subprocess
from pathlib import Path

from tests.amd.support import HOOK, NATIVE
from tests.rocm_sim import rig


def test_our_declarations_agree_with_the_runtimes_headers():
    rig.require()
    headers = os.environ.get("HSA_HEADERS") or rig.PREFIX / "include/hsa"
    compiler = subprocess.run(
        [
            *("c++", "-std=c++17", "-fsyntax-only", "-DAMD_INTERNAL_BUILD", f"-I{NATIVE}"),
            *("-isystem", headers, Path(__file__).with_name("abi_check.cpp")),
        ],
        capture_output=True,
        text=True,
    )
    assert compiler.returncode == 0, compiler.stderr


def test_only_the_entry_points_are_exported():
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", HOOK], text=True)
    names = {line.split()[-1] for line in symbols.splitlines()}
    assert names == {"OnLoad", "OnUnload", "HSA_AMD_TOOL_PRIORITY"}
