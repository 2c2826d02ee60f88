#include "escort.h"

uint32_t gt_hsa_escorting;

struct gt_hsa_escort gt_hsa_escort(struct gt_traced_queue *queue,
                                   const struct gt_hsa_packet *dispatch, struct gt_op *op)
{
    (void)queue, (void)dispatch, (void)op;
    return (struct gt_hsa_escort){0};
}

bool gt_hsa_escorts_poll(void)
{
    return false;
}

void gt_hsa_escorts_forget_queue(struct gt_traced_queue *queue)
{
    (void)queue;
}

void gt_hsa_attach_escorts(void)
{
}

void gt_hsa_detach_escorts(void)
{
}
