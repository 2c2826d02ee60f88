/* The reader is compiled to call these in place of the C library's. */
#undef clock_gettime
#undef mmap
#undef munmap

#include <sys/mman.h>

#include "reader_fuzzer.h"

#define GUARD_BYTES ((size_t)1 << 33) /* Further than any offset that a segment can give. */

uint64_t now_ns;

int fixed_clock(clockid_t clock, struct timespec *now)
{
    (void)clock;
    now_ns += GT_MILLISECOND; /* So that some turns run out of time. */
    *now = (struct timespec){now_ns / GT_SECOND, now_ns % GT_SECOND};
    return 0;
}

/* ASan does not watch mappings, so each is put where a stray access faults. */
void *guarded_mmap(void *place, size_t size, int access, int flags, int from, off_t offset)
{
    if (!place) {
        int unbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        char *room = mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE, unbacked, -1, 0);
        assert(room != MAP_FAILED);
        place = room + GUARD_BYTES;
    }
    return mmap(place, size, access, flags | MAP_FIXED, from, offset);
}

int guarded_munmap(void *place, size_t size)
{
    return munmap((char *)place - GUARD_BYTES, size + 2 * GUARD_BYTES);
}
