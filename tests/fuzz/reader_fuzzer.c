/* libFuzzer's target. An input is a script of steps, played on a copy of a real segment: some
 * change the segment, and the others call the reader as a collector does. FUZZ_SEGMENT names it.
 *
 * The reader is compiled to report each load. So a step can change a word between any two of the
 * reader's looks at it, and a race that is found happens on every run. */
#undef mmap

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reader/flight.h"
#include "reader_fuzzer.h"

#define UNWATCHED __attribute__((no_sanitize("coverage", "address")))
#define MAX_STEPS 48

enum action {
    POKE,
    WRITE_RECORDS,
    CHANGE_AT_A_LOAD,
    TRUNCATE_AT_A_LOAD,
    COLLECT,
    REOPEN,
    ACTIONS
};

struct step {
    uint8_t action, table, entry, width;
    uint16_t offset, count;
    uint64_t value;
};

static char *original, *segment; /* The second is the hook's view. */
static struct gt_header header;
static int file;
static bool is_truncated;
static struct gt_reader *reader;
static struct gt_op_time *times;
static struct step ambush;

UNWATCHED static void before_load(const void *address, size_t bytes)
{
    if (!ambush.count || !reader || is_truncated)
        return;
    size_t offset = (const char *)address - reader->mapping.base;
    if (offset > header.size - bytes || --ambush.count)
        return;
    if (ambush.action % ACTIONS == CHANGE_AT_A_LOAD)
        memcpy(segment + offset, &ambush.value, bytes);
    else
        is_truncated = ftruncate(file, ambush.value % header.size) == 0;
}

#define WATCH_LOADS(bytes)                                                                         \
    UNWATCHED void __sanitizer_cov_load##bytes(const void *address)                                \
    {                                                                                              \
        before_load(address, bytes);                                                               \
    }
WATCH_LOADS(1)
WATCH_LOADS(2)
WATCH_LOADS(4)
WATCH_LOADS(8)

/* By the honest layout, so that most changes fall on a field that is in use. */
static void poke(struct step step)
{
    static const size_t entry_bytes[] = {
        1,
        sizeof(struct gt_device),
        sizeof(struct gt_op),
        sizeof(struct gt_queue),
        sizeof(struct gt_lane),
        sizeof(uint64_t),
        sizeof(struct gt_record),
        sizeof(struct gt_counter),
        sizeof(struct gt_shortage),
        sizeof(struct gt_standstill),
        sizeof(struct gt_fault),
        sizeof(struct gt_parent),
    };
    size_t index = step.table % 16, bytes = 1 << step.width % 4;
    size_t offset = step.offset % sizeof header;
    if (index < GT_COUNT(entry_bytes)) {
        struct gt_table table = ((struct gt_table *)&header.layout)[index];
        offset = table.offset +
                 step.entry % gt_min(gt_max(table.capacity, 1), 40) * entry_bytes[index] +
                 step.offset % entry_bytes[index];
    }
    memcpy(segment + offset / bytes * bytes, &step.value, bytes);
}

/* Enough believable ones to fill the reader's tables, which single changes would never do. */
static void write_records(struct step step)
{
    uint32_t lane = step.table % header.layout.lanes.capacity;
    uint32_t room = header.layout.records.capacity / header.layout.lanes.capacity;
    struct gt_lane *lanes = (void *)(segment + header.layout.lanes.offset);
    struct gt_record *records = (void *)(segment + header.layout.records.offset);
    uint64_t duration_ns = (uint32_t)step.value >> step.offset % 32;
    uint64_t end_ns = header.started_ns + duration_ns + (step.value >> 32);
    for (uint32_t i = 0; i < gt_min(step.count, room); i++, lanes[lane].head += 2) {
        end_ns += step.offset;
        records[lane * room + lanes[lane].head / 2 % room] = (struct gt_record){
            .type = step.width % 16 > GT_RECORD_UNMAP ? GT_RECORD_LAUNCH : step.width % 16,
            .begin_ns = end_ns - duration_ns,
            .end_ns = end_ns,
            .launch = {step.entry % 16, 1 + step.entry / 16, .parent = step.width / 16},
        };
    }
}

static void reopen(struct step step)
{
    if (reader && step.width & 1)
        gt_reader_hollow(reader, file);
    gt_reader_close(reader);
    reader = NULL;
    free(times);
    times = NULL;
    enum gt_refusal refusal;
    uint32_t version;
    if (!(reader = gt_reader_open(file, GT_READ_ALL - step.table % 4, &refusal, &version)))
        return;
    times = calloc(reader->header.layout.ops.capacity, sizeof *times);
    gt_reader_resume_busy(reader, step.entry % 4, step.count, step.value - step.offset, step.value);
    gt_reader_begin_lineage(reader);
    gt_reader_request_level(reader, step.value, false);
    if (step.width & 2)
        gt_reader_fold_exponential(reader);
    if (step.width & 4)
        gt_reader_start_tape(reader);
}

static void estimate(const struct gt_harvest *harvest, struct step step)
{
    static struct gt_work work[GT_MAX_OPS];
    bool launched_on[GT_MAX_DEVICES] = {false};
    gt_op_times_update(times, harvest->ops, harvest->op_count, step.width & 1, launched_on);
    gt_op_times_recount(times, reader->op_count);
    for (uint32_t i = 0; i < harvest->device_count; i++)
        gt_op_times_close(times, reader->op_count, i, harvest->devices[i]->unfinished,
                          step.width & 2, work);
}

static void collect(struct step step)
{
    static struct gt_record recent[1024];
    static struct gt_flight_report flight;
    if (step.width & 4)
        gt_reader_keep_recent(reader, 1 + step.count);
    gt_reader_drain(reader);
    gt_reader_copy_recent(reader, recent, step.offset % GT_COUNT(recent));
    const struct gt_harvest *harvest = step.width & 8 ? NULL : gt_reader_harvest(reader);
    if (!harvest)
        return;
    check_harvest(reader, harvest, times);
    estimate(harvest, step);
    gt_reader_has_news(reader);
    gt_reader_flight(reader, harvest->device_count, step.width & 16, &flight);
    for (uint32_t i = 0; i < flight.fault_count; i++)
        assert(flight.faults[i].fault.suspects.count <= GT_SUSPECTS);
}

static void play(struct step step)
{
    enum action action = step.action % ACTIONS;
    if (action == POKE && !is_truncated)
        poke(step);
    else if (action == WRITE_RECORDS && !is_truncated)
        write_records(step);
    else if (action == CHANGE_AT_A_LOAD || action == TRUNCATE_AT_A_LOAD)
        ambush = step;
    else if (action == REOPEN || !reader)
        reopen(step);
    if (action == COLLECT && reader)
        collect(step);
}

static void load_segment(void)
{
    int source = open(getenv("FUZZ_SEGMENT"), O_RDONLY);
    assert(read(source, &header, sizeof header) == sizeof header);
    original = mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, source, 0);
    file = memfd_create("segment", 0);
    segment = mmap(NULL, header.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (!original)
        load_segment();
    assert(pwrite(file, original, header.size, 0) == (ssize_t)header.size);
    is_truncated = false;
    ambush.count = 0;
    now_ns = header.heartbeat_ns;
    for (size_t i = 0; i < gt_min(size / sizeof(struct step), MAX_STEPS); i++) {
        struct step step;
        memcpy(&step, input + i * sizeof step, sizeof step);
        play(step);
    }
    play((struct step){.action = COLLECT, .width = 16});
    gt_reader_close(reader);
    reader = NULL;
    return 0;
}
