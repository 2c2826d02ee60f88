/* Opening a segment, and the small accesses that need no lock. */
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "reader/state.h"

static bool fits(const struct gt_header *header, struct gt_table table, size_t entry_bytes,
                 uint32_t most)
{
    return table.offset % 64 == 0 && table.capacity <= most &&
           table.offset + (uint64_t)table.capacity * entry_bytes <= header->size;
}

static bool is_well_formed(const struct gt_header *header, uint64_t file_size)
{
    const struct gt_layout *layout = &header->layout;
    uint32_t lanes = layout->lanes.capacity;
    uint32_t lane_records = lanes ? layout->records.capacity / lanes : 1;
    return header->size == file_size && file_size <= GT_MAX_SEGMENT_BYTES &&
           fits(header, layout->strings, 1, GT_MAX_STRING_TABLE_BYTES) &&
           fits(header, layout->devices, sizeof(struct gt_device), GT_MAX_DEVICES) &&
           fits(header, layout->shortages, sizeof(struct gt_shortage), GT_MAX_DEVICES) &&
           fits(header, layout->ops, sizeof(struct gt_op), GT_MAX_OPS) &&
           fits(header, layout->queues, sizeof(struct gt_queue), GT_MAX_QUEUES) &&
           fits(header, layout->counters, sizeof(struct gt_counter), GT_MAX_COUNTERS) &&
           fits(header, layout->parents, sizeof(struct gt_parent), GT_MAX_PARENTS) &&
           fits(header, layout->lanes, sizeof(struct gt_lane), GT_MAX_LANES) &&
           fits(header, layout->read_positions, sizeof(uint64_t), GT_MAX_LANES) &&
           fits(header, layout->records, sizeof(struct gt_record), UINT32_MAX) &&
           layout->read_positions.capacity == lanes && __builtin_popcount(lane_records) == 1;
}

/* A hook reserves its pages. Reading a hole in tmpfs would allocate one, at our expense. */
static bool has_holes(int file)
{
    struct stat status;
    struct statfs filesystem;
    return fstat(file, &status) == 0 && status.st_blocks * 512 < status.st_size &&
           fstatfs(file, &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
}

static enum gt_refusal read_header(int file, struct gt_header *header)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return GT_SYSTEM_ERROR;
    if (!S_ISREG(status.st_mode) || pread(file, header, sizeof *header, 0) != sizeof *header ||
        header->magic != GT_MAGIC)
        return GT_NOT_A_SEGMENT;
    if (header->abi_version != GT_ABI_VERSION)
        return GT_OTHER_VERSION;
    return is_well_formed(header, status.st_size) ? 0 : GT_MALFORMED;
}

/* These are sized for the worst, but only the pages that get used take memory. They are mapped,
 * since calloc would clear every page of a block that an ended process had given back. */
static bool allocate(struct gt_reader *reader)
{
    size_t ops = reader->header.layout.ops.capacity + 1;
    size_t counters = reader->header.layout.counters.capacity + 1;
    size_t devices = reader->header.layout.devices.capacity;
    bool keeps_all = reader->reading == GT_READ_ALL;
    size_t records = keeps_all
                         ? GT_MAX_KEPT_RECORDS
                         : GT_COUNT(reader->slowest) * GT_SLOWEST_OF_A_KIND + GT_MAX_CHILD_RECORDS;
    size_t bytes = ops * (sizeof *reader->ops + sizeof *reader->harvest.ops) +
                   counters * (sizeof *reader->counters + sizeof *reader->harvest.counters) +
                   records * (1 + keeps_all) * sizeof(struct gt_record) +
                   devices * sizeof(struct gt_device_state);
    void *tables = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tables == MAP_FAILED)
        return false;
    madvise(tables, bytes, MADV_NOHUGEPAGE);
    reader->table_bytes = bytes;
    reader->ops = tables;
    reader->harvest.ops = (void *)(reader->ops + ops);
    reader->counters = (void *)(reader->harvest.ops + ops);
    reader->harvest.counters = (void *)(reader->counters + counters);
    struct gt_device_state *states = (void *)(reader->harvest.counters + counters);
    for (size_t i = 0; i < devices; i++)
        reader->devices[i] = &states[i];
    reader->harvest.records = (void *)(states + devices);
    reader->kept = keeps_all ? reader->harvest.records + records : NULL;
    return true;
}

struct gt_reader *gt_reader_open(int file, enum gt_reading reading, enum gt_refusal *refusal,
                                 uint32_t *abi_version)
{
    struct gt_header header = {0};
    *refusal = read_header(file, &header);
    *abi_version = header.abi_version;
    bool is_hollow = !*refusal && has_holes(file);
    if (is_hollow && !gt_is_hollowed(file, &header))
        *refusal = GT_MALFORMED;
    if (*refusal)
        return NULL;
    struct gt_reader *reader = calloc(1, sizeof *reader);
    if (reader) {
        pthread_mutex_init(&reader->lock, NULL);
        reader->reading = reading;
        reader->header = header;
        reader->header.started_ns = gt_min(header.started_ns, gt_now_ns());
    }
    if (!reader || !allocate(reader) ||
        !(is_hollow
              ? gt_copy_hollowed(reader, file)
              : gt_mapping_open(&reader->mapping, file, header.size, reading != GT_READ_TOTALS))) {
        *refusal = GT_SYSTEM_ERROR;
        gt_reader_close(reader);
        return NULL;
    }
    gt_resume_reading(reader);
    return reader;
}

void gt_reader_close(struct gt_reader *reader)
{
    GT_KEEP_ERRNO;
    if (!reader)
        return;
    gt_mapping_close(&reader->mapping);
    if (reader->ops)
        munmap(reader->ops, reader->table_bytes);
    free(reader->exponential);
    free(reader->families);
    gt_tape_free(&reader->tape);
    gt_tape_free(&reader->harvested_tape);
    gt_recent_free(&reader->recent);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

const struct gt_header *gt_reader_header(const struct gt_reader *reader)
{
    return &reader->header;
}

uint32_t gt_reader_string(struct gt_reader *reader, uint64_t string, char *text)
{
    struct gt_table strings = reader->header.layout.strings;
    uint64_t offset = string >> 32, length = (uint32_t)string;
    if (length > GT_MAX_STRING_BYTES || offset + length > strings.capacity)
        return 0;
    gt_mapping_enter(&reader->mapping);
    memcpy(text, (char *)gt_shared(reader, strings) + offset, length);
    return gt_mapping_leave(&reader->mapping) ? length : 0;
}

static void request(struct gt_reader *reader, uint64_t *field, uint64_t value)
{
    gt_mapping_enter(&reader->mapping);
    if (reader->reading != GT_READ_TOTALS)
        gt_store_release(field, value);
    gt_mapping_leave(&reader->mapping);
}

void gt_reader_request_level(struct gt_reader *reader, uint64_t level_request, bool profiler)
{
    request(reader, &gt_shared_header(reader)->control.profiler_request,
            profiler ? level_request : 0);
    request(reader, &gt_shared_header(reader)->control.level_request, level_request);
}

void gt_reader_request_call(struct gt_reader *reader, uint64_t call_request)
{
    request(reader, &gt_shared_header(reader)->control.call_request, call_request);
}

void gt_reader_request_budget(struct gt_reader *reader, uint64_t overhead_budget_ppm)
{
    request(reader, &gt_shared_header(reader)->control.overhead_budget_ppm, overhead_budget_ppm);
}
