/* The little that the hook needs of CUPTI. A test compares it with NVIDIA's headers.
 *
 * CUPTI has a new version of a record whenever it adds a field, and adds them at the end. These are
 * the beginnings that all versions since CUDA 12.0 share. Only CUPTI knows a record's full size.
 */
#ifndef GT_CUPTI_ABI_H
#define GT_CUPTI_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    GT_CUPTI_SUCCESS = 0,
    GT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,

    GT_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,
    GT_CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT = 2,

    GT_CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    GT_CUPTI_ACTIVITY_KIND_MEMSET = 2,
    GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    GT_CUPTI_ACTIVITY_KIND_MEMCPY2 = 22, /* Between peers. */

    GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    GT_CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3,
    GT_CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4,
    GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9,
    GT_CUPTI_ACTIVITY_MEMCPY_KIND_PTOP = 10,
};

/* No version of a record is smaller. */
#define GT_CUPTI_LEAST_RECORD_BYTES 64
#define GT_CUPTI_LEAST_KERNEL_BYTES 208

struct gt_cupti_kernel {
    uint32_t kind;
    uint32_t unused1[3];
    uint64_t start, end;
    uint64_t unused2;
    uint32_t deviceId, contextId, streamId;
    int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
    uint32_t unused3[4];
    uint32_t correlationId;
    uint64_t unused4;
    const char *name;
    uint32_t unused5[11];
    uint32_t graphId;
};

struct gt_cupti_copy {
    uint32_t kind;
    uint8_t copyKind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId;
    uint64_t unused1[3];
    uint32_t graphId;
};

struct gt_cupti_peer_copy {
    uint32_t kind;
    uint8_t copyKind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId;
    uint32_t unused1[4];
    uint32_t correlationId;
    uint64_t unused2[2];
    uint32_t graphId;
};

struct gt_cupti_fill {
    uint32_t kind;
    uint64_t bytes, start, end;
    uint32_t deviceId, contextId, streamId, correlationId;
    uint64_t unused1[3];
    uint32_t graphId;
};

typedef void gt_cupti_lend(uint8_t **memory, size_t *bytes, size_t *max_records);
typedef void gt_cupti_return(void *context, uint32_t stream, uint8_t *memory, size_t bytes,
                             size_t filled);
typedef void gt_cupti_callback(void *argument, uint32_t domain, uint32_t id, const void *data);

/* Each returns a CUptiResult. */
#define GT_CUPTI_CALLS(CALL)                                                                       \
    CALL(cuptiActivityDisable, (uint32_t))                                                         \
    CALL(cuptiActivityEnable, (uint32_t))                                                          \
    CALL(cuptiActivityFlushAll, (uint32_t))                                                        \
    CALL(cuptiActivityGetNextRecord, (uint8_t *, size_t, void **))                                 \
    CALL(cuptiActivityRegisterCallbacks, (gt_cupti_lend *, gt_cupti_return *))                     \
    CALL(cuptiActivitySetAttribute, (uint32_t, size_t *, void *))                                  \
    CALL(cuptiGetDeviceId, (void *, uint32_t *))                                                   \
    CALL(cuptiGetGraphExecId, (void *, uint32_t *))                                                \
    CALL(cuptiGetStreamIdEx, (void *, void *, uint8_t, uint32_t *))                                \
    CALL(cuptiGetTimestamp, (uint64_t *))                                                          \
    CALL(cuptiSubscribe, (void **, gt_cupti_callback *, void *))                                   \
    CALL(cuptiUnsubscribe, (void *))

#endif
