/* The application's spans under which work is launched, and which launches become their children.
 *
 * At GT_LEVEL_LIGHT the sampler's lottery alone would leave most requests with no child. So some
 * launches are favoured: timed for certain, and therefore standing for no other. The rest enter the
 * lottery as usual, which keeps its estimates unbiased. */
#include "core/segment.h"
#include "core/thread_context.h"

enum {
    INDEX_BITS = 13,
    FAVOURED_FREELY = 16,
};

/* What only the hook needs of an entry. A race between threads can only change a choice. */
static struct family {
    uint32_t children;
    uint32_t longest_ns; /* The usual time of the slowest op among them. */
} families[GT_MAX_PARENTS];

/* Numbers by a hash of the span's id. Each has two places, so that it outlasts a collision. */
static uint32_t numbers[1 << INDEX_BITS];
static uint32_t last_number;

static uint32_t slot_of(uint32_t number)
{
    return number & (gt_segment.layout.parents.capacity - 1);
}

static bool stands_for(uint32_t number, const struct gt_span_ids *ids)
{
    const struct gt_parent *entry = &gt_segment.parents[slot_of(number)];
    return number && gt_load_acquire(&entry->number) == number &&
           gt_load(&entry->span_id) == ids->span && gt_load(&entry->trace_id[0]) == ids->trace[0] &&
           gt_load(&entry->trace_id[1]) == ids->trace[1];
}

GT_RARE static uint32_t enter(const struct gt_span_ids *ids, uint32_t *first, uint32_t *second)
{
    uint32_t number;
    while (!(number = (gt_add(&last_number, 1) + 1) % GT_FAVOURED))
        continue;
    struct gt_parent *entry = &gt_segment.parents[slot_of(number)];
    gt_store(&entry->number, 0);
    gt_store_release(&entry->trace_id[0], ids->trace[0]);
    gt_store_release(&entry->trace_id[1], ids->trace[1]);
    gt_store_release(&entry->span_id, ids->span);
    gt_store_release(&entry->launches, 0);
    gt_store(&families[slot_of(number)].children, 0);
    gt_store(&families[slot_of(number)].longest_ns, 0);
    gt_store_release(&entry->number, number);
    gt_store(number - gt_load(first) > number - gt_load(second) ? first : second, number);
    return number;
}

uint32_t gt_find_parent(void)
{
    struct gt_span_ids ids;
    if (!gt_read_thread_context(&ids))
        return 0;
    uint64_t place = ids.span * UINT64_C(0x9e3779b97f4a7c15) >> (64 - INDEX_BITS);
    uint32_t *first = &numbers[place], *second = &numbers[place ^ 1], number;
    if (stands_for(number = gt_load(first), &ids) || stands_for(number = gt_load(second), &ids))
        return number;
    return enter(&ids, first, second);
}

/* Counts a launch under `parent`. NULL unless it may become a child. */
static struct family *count_under(uint32_t parent)
{
    struct gt_parent *entry = &gt_segment.parents[slot_of(parent)];
    if (!parent || gt_load(&entry->number) != parent)
        return NULL;
    gt_add(&entry->launches, 1);
    struct family *family = &families[slot_of(parent)];
    return gt_load(&family->children) < GT_MAX_CHILDREN ? family : NULL;
}

uint32_t gt_adopt(uint32_t parent)
{
    struct family *family = count_under(parent);
    return family && gt_add(&family->children, 1) < GT_MAX_CHILDREN ? parent : 0;
}

/* A span's first child comes before any other's slow one, and that before the rest. */
static bool is_favoured(const struct family *family, uint64_t usual_ns)
{
    uint32_t children = gt_load(&family->children);
    if (children == 0)
        return gt_sampler_favour(0);
    if (usual_ns > gt_load(&family->longest_ns) * UINT64_C(3) / 2)
        return gt_sampler_favour(25);
    return children < FAVOURED_FREELY && gt_sampler_favour(50);
}

struct gt_choice gt_choose_under(struct gt_op *op, uint32_t parent)
{
    struct family *family = count_under(parent);
    if (!family)
        return (struct gt_choice){gt_sample(op), 0};
    uint32_t usual_ns = gt_min(gt_sampler_usual_ns(op), UINT32_MAX);
    struct gt_choice choice = {1, parent | GT_FAVOURED};
    if (gt_load(&gt_current_level) == GT_LEVEL_LIGHT && gt_load(&op->stride) > 1 &&
        is_favoured(family, usual_ns))
        gt_promise(op, 1);
    else if (!(choice = (struct gt_choice){gt_sample(op), parent}).weight)
        return choice;
    if (gt_add(&family->children, 1) >= GT_MAX_CHILDREN)
        choice.parent = 0;
    if (usual_ns > gt_load(&family->longest_ns))
        gt_store(&family->longest_ns, usual_ns);
    return choice;
}
