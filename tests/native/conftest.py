import cffi
import pytest

from telemetry.native_hook import SOURCES
from tests.support.compiler import compile_c

DECLARATIONS = """
void *probe_ring(void *header);
bool probe_write(void *ring, uint64_t time_ns, uint64_t size);
void probe_layout(uint64_t size, void *layout);
uint64_t probe_union(const uint64_t *intervals, size_t count);
void *probe_map(void);
size_t probe_remove_odd_values(void *map);
uintptr_t gt_map_get(void *map, uint64_t key);
bool gt_map_put(void *map, uint64_t key, uintptr_t value);
uintptr_t gt_map_remove(void *map, uint64_t key);
"""


@pytest.fixture(scope="session")
def probe(tmp_path_factory, request):
    parts = ["core/ring.c", "core/layout.c", "core/map.c", "reader/busy.c"]
    library = compile_c(
        tmp_path_factory.mktemp("probe") / "probe.so",
        request.config.rootpath / "tests/native/probe.c",
        *(SOURCES / part for part in parts),
        *("-shared", "-fPIC"),
    )
    ffi = cffi.FFI()
    ffi.cdef(DECLARATIONS)
    return ffi.dlopen(str(library))
