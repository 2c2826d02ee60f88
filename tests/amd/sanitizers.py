"""Builds the hook under a sanitizer, with the system's compiler since zig has none."""

import subprocess

from telemetry.native_hook import SOURCES
from tests.support.compiler import CORE, compile_c

RUNTIMES = {"address,undefined": "libasan.so", "thread": "libtsan.so"}


def build_hook(folder, sanitizer):
    """Returns the variables that load it. A finding makes the program fail."""
    hook = compile_c(
        folder / "libgputap_hsa.so",
        *sorted((SOURCES / "hsa").rglob("*.c")),
        *CORE,
        *("-O0", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"),
        *("-shared", "-fPIC", "-Wl,-z,nodelete", f"-Wl,--version-script={SOURCES}/hsa/exports.map"),
    )
    runtime = subprocess.check_output(["cc", f"-print-file-name={RUNTIMES[sanitizer]}"], text=True)
    return {
        "HSA_TOOLS_LIB": str(hook),
        "LD_PRELOAD": "",
        "ROCM_SIM_PRELOAD": runtime.strip(),
        "ASAN_OPTIONS": "detect_leaks=0:use_sigaltstack=0",
        # ROCr leaves a thread of its own unjoined.
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:report_thread_leaks=0",
    }
