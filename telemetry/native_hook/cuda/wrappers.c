/* The wrappers, all made from entry_points.h. */
#include "arrays.h"
#include "binding.h"
#include "calls.h"
#include "faults.h"

#define STREAM(stream) ((stream) ? (stream) : null_stream)

/* A kernel's launch notices its own, in a branch that it takes anyway. */
#define NOTICES_ERRORS(call) __builtin_types_compatible_p(__typeof__(call), struct gt_kernel_call)

#define WRAPPER(symbol, default_stream, parameters, arguments, kind, ...)                          \
    static CUresult wrap_##symbol parameters                                                       \
    {                                                                                              \
        CUresult(*real) parameters = gt_load(&gt_bound[GT_ENTRY_##symbol]);                        \
        __attribute__((unused)) const CUstream null_stream = default_stream;                       \
        struct gt_##kind##_call call = {__VA_ARGS__};                                              \
        gt_before_##kind(&call);                                                                   \
        CUresult result = real arguments;                                                          \
        gt_after_##kind(&call, result);                                                            \
        if (!NOTICES_ERRORS(call) && gt_unlikely(result != CUDA_SUCCESS))                          \
            gt_notice_error(NULL, result, NULL);                                                   \
        return result;                                                                             \
    }

#define GT_ENTRY(name, suffix, since, stream_suffix, ...)                                          \
    WRAPPER(name##suffix##stream_suffix, __VA_ARGS__)
#include "entry_points.h"

const struct gt_entry gt_entries[GT_ENTRY_COUNT] = {
#define GT_ENTRY(name, suffix, since, stream_suffix, ...)                                          \
    {#name, #name #suffix #stream_suffix, since, sizeof(#stream_suffix) > 1,                       \
     wrap_##name##suffix##stream_suffix},
#include "entry_points.h"
};
