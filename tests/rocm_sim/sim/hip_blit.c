/* The kernels with which HIP copies and fills buffers. They really move their bytes, so a client
 * that checks its memory also checks this reading of their arguments. */
#include <string.h>

#include "sim.h"

static uint32_t low(uint64_t word)
{
    return word;
}

static void copy(const struct queue *queue, const uint64_t *args, uint32_t grid)
{
    if (low(args[5]) == grid)
        copy_bytes(queue, args[1], args[0], args[2]);
    else /* HIP 6.0 */
        copy_bytes(queue, args[1] + args[3], args[0] + args[2], (args[4] - 1) * 4 + low(args[5]));
}

static void copy_rect(const struct queue *queue, const uint64_t *args)
{
    const uint64_t *from = args + 4, *to = args + 8, *size = args + 12, unit = size[3];
    copy_box(queue, (struct surface){args[1] + to[2] * unit, to[0] * unit, to[1] * unit},
             (struct surface){args[0] + from[2] * unit, from[0] * unit, from[1] * unit},
             (struct box){size[0] * unit, size[1], size[2]});
}

/* The first four arguments are one buffer, as elements of 1, 2, 4 or 8 bytes. */
static void fill_typed(const struct queue *queue, const uint64_t *args, uint64_t patterns,
                       uint64_t rows, uint64_t pitch)
{
    unsigned shift = args[0] ? 0 : args[1] ? 1 : args[2] ? 2 : 3;
    uint64_t pattern_bytes = low(args[5]) << shift;
    fill_box(queue, (struct surface){args[shift] + (args[6] << shift), pitch << shift, 0},
             memory_at(args[4], pattern_bytes), pattern_bytes,
             (struct box){patterns * pattern_bytes, rows, 1});
}

static void fill(const struct queue *queue, const uint64_t *args)
{
    uint64_t pattern_bytes = low(args[2]) * (args[2] >> 32);
    if (args[0] && args[1])
        fill_box(queue, (struct surface){.address = args[0]}, memory_at(args[1], pattern_bytes),
                 pattern_bytes, (struct box){args[3] - args[0], 1, 1});
    else /* HIP 6.0 */
        fill_typed(queue, args, args[7], 1, 0);
}

/* Null in a process without HIP, where a kernel of such a name is a namesake from kernels.cl. */
extern int hipInit(unsigned flags) __attribute__((weak, visibility("default")));

void hip_blit_run(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet,
                  const char *name)
{
    static const char prefix[] = "__amd_rocclr_";
    if (!hipInit || strncmp(name, prefix, strlen(prefix)) != 0)
        return;

    name += strlen(prefix);
    const uint64_t *args = memory_at((uintptr_t)packet->kernarg_address, sizeof *args);
    uint32_t grid = packet->grid_size_x;
    running_hip_blit = true;
    if (strcmp(name, "copyBuffer") == 0)
        copy(queue, args, grid);
    else if (strncmp(name, "copyBufferRect", strlen("copyBufferRect")) == 0)
        copy_rect(queue, args);
    else if (strcmp(name, "fillBufferAligned") == 0)
        fill(queue, args);
    else if (strcmp(name, "fillBufferAligned2D") == 0)
        fill_typed(queue, args, args[7] < grid ? args[7] : grid, args[8], args[9]);
    running_hip_blit = false;
}
