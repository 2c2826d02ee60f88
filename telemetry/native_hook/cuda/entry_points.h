/* Every driver entry point that the hook wraps. Include it with GT_ENTRY defined:
 *
 *   GT_ENTRY(name, suffix, since, stream_suffix, default_stream, parameters, arguments, kind, ...)
 *
 *   name, since     What cuGetProcAddress is asked for to get this signature. A later version
 *                   with another signature is another row, and passes through until it has one.
 *   suffixes        Joined to the name, they give the symbol that the driver exports.
 *   default_stream  What a null stream means here. Rows apply it with STREAM().
 *   kind, ...       The wrapper fills a `struct gt_KIND_call` (calls.h) from these initialisers,
 *                   and hands it to gt_before_KIND and gt_after_KIND. `real` is the
 *                   driver's function.
 */

/* clang-format off */
#define ONE(name, suffix, since, ...) GT_ENTRY(name, suffix, since, , CU_STREAM_LEGACY, __VA_ARGS__)
/* With its twin for per-thread default streams. */
#define TWO(name, suffix, since, twin_suffix, twin_since, ...) \
    ONE(name, suffix, since, __VA_ARGS__) \
    GT_ENTRY(name, suffix, twin_since, twin_suffix, CU_STREAM_PER_THREAD, __VA_ARGS__)
#define LIST(...) __VA_ARGS__

ONE(cuGetProcAddress, , 11030,
    (const char *name, void **found, int version, cuuint64_t flags),
    (name, found, version, flags),
    lookup, .name = name, .found = found, .ask_v1 = real)
ONE(cuGetProcAddress, _v2, 12000,
    (const char *name, void **found, int version, cuuint64_t flags,
     CUdriverProcAddressQueryResult *status),
    (name, found, version, flags, status),
    lookup, .name = name, .found = found, .ask = real)
/* clang-format on */

#include "rows/copies.h"
#include "rows/graphs.h"
#include "rows/kernels.h"
#include "rows/memory.h"
#include "rows/streams.h"

#undef LIST
#undef TWO
#undef ONE
#undef GT_ENTRY
