/* A stream can be lent to a graphics API, which records its work in a command buffer. The driver
 * forbids a gate there, so meanwhile launches are counted, and none is timed or probed for. */
#include "calls.h"
#include "gate.h"
#include "probes.h"

void gt_before_begin_graphics(struct gt_begin_graphics_call *call)
{
    (void)call;
    gt_add(&gt_gate_vetoes, 1);
    gt_add(&gt_open_captures, 1);
    if (gt_active())
        gt_await_probe();
}

static void resume(void)
{
    gt_subtract(&gt_open_captures, 1);
    gt_subtract(&gt_gate_vetoes, 1);
}

void gt_after_begin_graphics(struct gt_begin_graphics_call *call, CUresult result)
{
    (void)call;
    if (result != CUDA_SUCCESS)
        resume();
}

void gt_after_end_graphics(struct gt_end_graphics_call *call, CUresult result)
{
    (void)call;
    if (result == CUDA_SUCCESS)
        resume();
}
