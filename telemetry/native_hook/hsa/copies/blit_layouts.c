/* HIP changes its kernels' arguments and keeps their names. But each layout says something twice,
 * or repeats the grid, so a size is believed only if those agree. */
#include "blit_layouts.h"

#include <string.h>

/* Arguments may be in a GPU's memory, where each read crosses the bus. So they are copied once. */
#define TAKE(layout) (room >= sizeof(layout) && memcpy(&(layout), arguments, sizeof(layout)))

static bool is_element_size(uint64_t bytes)
{
    return bytes && bytes <= 16 && !(bytes & (bytes - 1));
}

/* Whether a grid is `items`, rounded up to whole workgroups. */
static bool covers(uint32_t grid_size, uint16_t group_size, uint64_t items)
{
    return items && items <= grid_size && grid_size - items < group_size;
}

struct gt_blit_work gt_blit_copy(const void *arguments, uint64_t room,
                                 const struct gt_hsa_packet *dispatch)
{
    union {
        struct {
            uint64_t source, destination, bytes;
            uint32_t remainder, element_bytes;
            uint64_t end;
            uint32_t stride;
        };
        struct { /* HIP 6.0: whole words, then one more item for the odd bytes. */
            uint64_t source, destination, source_offset, destination_offset, items;
            uint32_t remainder;
        } old;
    } a;
    if (!TAKE(a))
        return (struct gt_blit_work){0};
    if (a.stride == dispatch->grid_size_x && is_element_size(a.element_bytes) &&
        a.remainder < a.element_bytes && a.end + a.remainder == a.destination + a.bytes)
        return (struct gt_blit_work){a.destination, a.source, a.bytes};
    if (a.old.remainder < 4 &&
        covers(dispatch->grid_size_x, dispatch->workgroup_size_x, a.old.items))
        return (struct gt_blit_work){a.destination + a.old.destination_offset,
                                     a.source + a.old.source_offset,
                                     (a.old.items - 1) * 4 + a.old.remainder};
    return (struct gt_blit_work){a.destination, a.source, 0};
}

struct gt_blit_work gt_blit_copy_rect(const void *arguments, uint64_t room,
                                      const struct gt_hsa_packet *dispatch)
{
    struct {
        uint64_t source, destination, padding[2];
        struct {
            uint64_t row, slice, start, unused;
        } from, to; /* In elements. */
        uint64_t width, height, depth, element_bytes;
    } a;
    if (!TAKE(a))
        return (struct gt_blit_work){0};
    if (is_element_size(a.element_bytes) &&
        covers(dispatch->grid_size_x, dispatch->workgroup_size_x, a.width) &&
        covers(dispatch->grid_size_y, dispatch->workgroup_size_y, a.height) &&
        covers(dispatch->grid_size_z, dispatch->workgroup_size_z, a.depth))
        return (struct gt_blit_work){a.destination + a.to.start * a.element_bytes,
                                     a.source + a.from.start * a.element_bytes,
                                     a.width * a.height * a.depth * a.element_bytes};
    return (struct gt_blit_work){a.destination, a.source, 0};
}

/* An image's size depends on its format, which is in a descriptor that only the GPU can read. */
struct gt_blit_work gt_blit_copy_to_image(const void *arguments, uint64_t room,
                                          const struct gt_hsa_packet *dispatch)
{
    (void)dispatch;
    uint64_t buffer;
    return (struct gt_blit_work){.source = TAKE(buffer) ? buffer : 0};
}

struct gt_blit_work gt_blit_copy_from_image(const void *arguments, uint64_t room,
                                            const struct gt_hsa_packet *dispatch)
{
    (void)dispatch;
    struct {
        uint64_t image, buffer;
    } a;
    return (struct gt_blit_work){.destination = TAKE(a) ? a.buffer : 0};
}

/* The start of the two-dimensional fill's arguments, and of HIP 6.0's linear one. */
struct typed_fill {
    uint64_t buffers[4]; /* Of elements of 1, 2, 4 and 8 bytes. One is set. */
    uint64_t pattern;
    uint32_t pattern_elements;
    uint64_t offset;
    uint64_t width;
};

/* The bytes of one pattern, or 0. */
static uint64_t pattern_bytes(const struct typed_fill *fill)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < 4; i++) {
        if (fill->buffers[i] && bytes)
            return 0;
        if (fill->buffers[i])
            bytes = (uint64_t)fill->pattern_elements << i;
    }
    return bytes <= 128 ? bytes : 0;
}

struct gt_blit_work gt_blit_fill(const void *arguments, uint64_t room,
                                 const struct gt_hsa_packet *dispatch)
{
    struct {
        uint64_t buffer, pattern;
        uint32_t pattern_elements, element_bytes;
        uint64_t end;
        uint32_t stride;
    } a;
    if (TAKE(a) && a.buffer && a.pattern && a.buffer < a.end && is_element_size(a.element_bytes) &&
        a.stride && a.stride == (uint64_t)dispatch->grid_size_x * a.pattern_elements)
        return (struct gt_blit_work){.bytes = a.end - a.buffer};

    struct typed_fill old;
    if (TAKE(old) && covers(dispatch->grid_size_x, dispatch->workgroup_size_x, old.width))
        return (struct gt_blit_work){.bytes = old.width * pattern_bytes(&old)};
    return (struct gt_blit_work){0};
}

struct gt_blit_work gt_blit_fill_2d(const void *arguments, uint64_t room,
                                    const struct gt_hsa_packet *dispatch)
{
    struct {
        struct typed_fill row;
        uint64_t height;
    } a;
    if (!TAKE(a) || !covers(dispatch->grid_size_y, dispatch->workgroup_size_y, a.height))
        return (struct gt_blit_work){0};
    /* The width is in bytes, but the kernel takes it for patterns and writes to the grid's edge. */
    uint64_t each = pattern_bytes(&a.row);
    if (!each || !covers(dispatch->grid_size_x, dispatch->workgroup_size_x, a.row.width / each))
        return (struct gt_blit_work){0};
    uint64_t patterns = a.row.width < dispatch->grid_size_x ? a.row.width : dispatch->grid_size_x;
    return (struct gt_blit_work){.bytes = patterns * each * a.height};
}

/* Newer than ROCm 7.2: odd bytes and a word on each side of a body of 16-byte tiles. */
struct gt_blit_work gt_blit_fill_unaligned(const void *arguments, uint64_t room,
                                           const struct gt_hsa_packet *dispatch)
{
    (void)dispatch;
    struct {
        uint64_t buffer, patterns[5], tiles, unused[6], tail, body;
        uint16_t head_bytes, head_words, tail_words, tail_bytes;
    } a;
    if (!TAKE(a))
        return (struct gt_blit_work){0};
    uint64_t before_tail = a.head_bytes + 8 * (a.head_words + a.tail_words) + 16 * a.tiles;
    bool agrees = a.buffer && a.tail == a.buffer + before_tail;
    return (struct gt_blit_work){.bytes = agrees ? before_tail + a.tail_bytes : 0};
}
