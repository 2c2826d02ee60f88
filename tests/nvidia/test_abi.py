"""What the hook declares of the driver, against NVIDIA's own headers."""

import re
import subprocess

from tests.nvidia.headers import INCLUDE, VERSION, needs_headers, rows_of
from tests.nvidia.rig import NATIVE, compile_c

pytestmark = needs_headers


def declared_facts():
    """C expressions for every constant, size and offset in abi.h."""
    source = subprocess.check_output(["cc", "-E", "-P", NATIVE / "cuda" / "abi.h"], text=True)
    source = source[source.index("typedef int CUdevice") :]
    facts = ["CU_STREAM_LEGACY", "CU_STREAM_PER_THREAD", *re.findall(r"(CU\w+) =", source)]
    if "LOCALITY_DOMAIN" in (INCLUDE / "cuda.h").read_text():
        facts.append("CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN")
    facts += [f"sizeof({name})" for name in re.findall(r"typedef [\w ]+ (CUd\w+|cu\w+);", source)]
    for body, names in re.findall(r"typedef struct \{(.*?)\} (.*?);", source, re.DOTALL):
        name = names.split()[-1]
        fields = re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
        facts += [f"sizeof({each})" for each in names.split(", ")]
        facts += [f"offsetof({name}, {field})" for field in fields]
        facts += [f"sizeof((({name} *)0)->{field})" for field in fields]
    return facts


def test_constants_and_layouts_are_those_of_cuda_h(tmp_path):
    facts = declared_facts()
    prints = "".join(f'printf("{fact} %ld\\n", (long){fact});\n' for fact in facts)
    source = tmp_path / "facts.c"
    source.write_text(f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{prints}}}\n")
    ours, theirs = (
        subprocess.check_output([compile_c(tmp_path / "facts", source, "-include", header)])
        for header in (NATIVE / "cuda" / "abi.h", INCLUDE / "cuda.h")
    )
    assert b"offsetof(CUDA_MEMCPY3D_PEER, dstContext)" in ours
    assert ours.splitlines() == theirs.splitlines()


def test_each_row_has_the_signature_of_its_version_and_of_its_symbol(tmp_path):
    # The macro declares every version of each function under the symbol that the driver exports.
    lines = ["#define __CUDA_API_VERSION_INTERNAL", "#include <cudaTypedefs.h>"]
    for row in rows_of("entry_points.h") + rows_of("driver_calls.h"):
        if row.since <= VERSION:
            for theirs in (f"PFN_{row.versioned}", f"__typeof__(&{row.symbol})"):
                alike = f"__builtin_types_compatible_p(CUresult (*){row.parameters}, {theirs})"
                lines.append(f'_Static_assert({alike}, "{row.symbol}");')
    assert len(lines) > 100
    source = tmp_path / "signatures.c"
    source.write_text("\n".join(lines))
    compile_c(tmp_path / "out.o", "-c", source, "-isystem", INCLUDE, "-Wno-deprecated-declarations")
