#include "reader/flight.h"

#include "last_launches.h"
#include "reader/state.h"

/* Entries of a table that the segment may lack, or may have put anywhere. */
static uint32_t entries(const struct gt_reader *reader, struct gt_table table, size_t entry_bytes)
{
    bool fits = table.offset % 64 == 0 &&
                table.offset + (uint64_t)table.capacity * entry_bytes <= reader->header.size;
    return fits ? table.capacity : 0;
}

static struct gt_lineup suspects_of(const struct gt_queue *queue, uint64_t launches)
{
    uint32_t count = gt_load_acquire(&queue->suspect_count);
    struct gt_lineup lineup = {.launches = launches, .has_others = count > GT_SUSPECTS};
    for (uint32_t i = 0; i < gt_min(count, GT_SUSPECTS); i++)
        gt_lineup_add(&lineup, gt_load(&queue->suspects[i]));
    return lineup;
}

static void keep_if_long(struct gt_flight_report *report, struct gt_still_queue queue)
{
    if (report->still_count < GT_MAX_STANDSTILLS) {
        report->still[report->still_count++] = queue;
        return;
    }
    struct gt_still_queue *shortest = report->still;
    for (uint32_t i = 1; i < GT_MAX_STANDSTILLS; i++)
        if (report->still[i].still_ns < shortest->still_ns)
            shortest = &report->still[i];
    if (queue.still_ns > shortest->still_ns)
        *shortest = queue;
}

static void read_standstills(struct gt_reader *reader, uint32_t queue_count, uint32_t devices,
                             struct gt_flight_report *report)
{
    const struct gt_layout *layout = &reader->header.layout;
    const struct gt_queue *queues = gt_shared(reader, layout->queues);
    const struct gt_standstill *all = gt_shared(reader, layout->standstills);
    uint32_t count = gt_min(queue_count, entries(reader, layout->standstills, sizeof *all));
    for (uint32_t i = 1; i < count; i++) {
        struct gt_still_queue queue = {.still_ns = gt_load_acquire(&all[i].still_ns)};
        if (!queue.still_ns)
            continue;
        queue.id = gt_load_acquire(&queues[i].id);
        queue.device = gt_load(&queues[i].device);
        queue.suspects = suspects_of(&queues[i], gt_load(&all[i].launches));
        bool has_moved = gt_load_acquire(&all[i].still_ns) < queue.still_ns;
        if (queue.id && queue.device < devices && !has_moved)
            keep_if_long(report, queue);
    }
}

static void read_faults(struct gt_reader *reader, uint32_t devices, struct gt_flight_report *report)
{
    struct gt_table table = reader->header.layout.faults;
    const struct gt_fault *all = gt_shared(reader, table);
    for (uint32_t i = 0; i < gt_min(devices, entries(reader, table, sizeof *all)); i++) {
        if (!gt_load_acquire(&all[i].time_ns))
            continue;
        struct gt_device_fault *copy = &report->faults[report->fault_count++];
        *copy = (struct gt_device_fault){i, all[i]};
        /* Or the compiler might check the shared count, and keep another reading of it. */
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        copy->fault.suspects.count = gt_min(gt_load(&copy->fault.suspects.count), GT_SUSPECTS);
    }
}

static void read_in_flight(struct gt_reader *reader, uint32_t queue_count, uint32_t devices,
                           struct gt_flight_report *report)
{
    const struct gt_queue *queues = gt_shared(reader, reader->header.layout.queues);
    bool seen[GT_MAX_DEVICES] = {false};
    for (uint32_t i = 1; i < queue_count; i++) {
        const struct gt_queue *queue = &queues[i];
        uint32_t device = gt_load(&queue->device);
        if (!gt_load(&queue->id) || device >= devices || seen[device] ||
            !gt_load(&queue->oldest_ns) || gt_load(&queue->finished) >= gt_load(&queue->submitted))
            continue;
        seen[device] = true;
        report->in_flight[report->in_flight_count++] =
            (struct gt_device_in_flight){device, gt_last_launches(queues, queue_count, device)};
    }
}

void gt_reader_flight(struct gt_reader *reader, uint32_t devices, bool ended,
                      struct gt_flight_report *report)
{
    const struct gt_header *header = gt_shared_header(reader);
    devices = gt_min(devices, GT_MAX_DEVICES);
    report->still_count = report->fault_count = report->in_flight_count = 0;
    gt_mapping_enter(&reader->mapping);
    report->life = gt_load(&header->life);
    uint32_t queue_count =
        gt_min(gt_load_acquire(&header->queue_count), reader->header.layout.queues.capacity);
    read_standstills(reader, queue_count, devices, report);
    read_faults(reader, devices, report);
    if (ended)
        read_in_flight(reader, queue_count, devices, report);
    if (!gt_mapping_leave(&reader->mapping))
        report->still_count = report->fault_count = report->in_flight_count = 0;
}
