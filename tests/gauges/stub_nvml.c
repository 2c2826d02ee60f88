/* Stands in for libnvidia-ml. The folder STUB_NVML scripts it, and may change between calls:
 *
 *   DEVICE.FIELD   a value; or "error N", "hang" or "crash". Without the file: not supported.
 *   log            gains a line for each load, start, stop, and sample made or freed
 *
 * GPUs are 0, 1, ... and the partitions of GPU 0 are 100, 101, ... The driver itself is -1. */

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    UNINITIALIZED = 1,
    INVALID_ARGUMENT,
    NOT_SUPPORTED,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE
};
enum {
    VERSION_MISMATCH = 25,
    DRIVER = -1,
    FIRST_PARTITION = 100,
    TEXT = 96
};

typedef struct device *handle;
struct sample {
    int device;
    double time_s;
};
struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};
struct metrics_request {
    unsigned version, count;
    struct sample *first, *second;
    struct {
        unsigned id;
        int status;
        double value;
        char *names[3];
    } metrics[];
};

static int started, device_file = -1;

static FILE *open_in_folder(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STUB_NVML"), name);
    return fopen(path, mode);
}

static void note(const char *what)
{
    FILE *log = open_in_folder("log", "a");
    fprintf(log, "%s %d\n", what, getpid());
    fclose(log);
}

__attribute__((constructor)) static void loaded(void)
{
    note("load");
    puts("a library may print");
    fflush(stdout);
}

static int number_of(handle device)
{
    return (int)(intptr_t)device - 1;
}
static handle handle_of(int number)
{
    return (handle)(intptr_t)(number + 1);
}

static int text_of(int device, const char *field, char *text)
{
    char name[64];
    snprintf(name, sizeof name, "%d.%s", device, field);
    FILE *file = open_in_folder(name, "r");
    if (!file)
        return NOT_SUPPORTED;
    text[fread(text, 1, TEXT - 1, file)] = 0;
    fclose(file);
    if (strcmp(text, "crash") == 0)
        raise(SIGKILL);
    if (strcmp(text, "hang") == 0) {
        note("hang");
        sleep(120);
    }
    return strncmp(text, "error ", 6) == 0 ? atoi(text + 6) : 0;
}

static int get(int device, const char *field, double *value)
{
    char text[TEXT] = "";
    int status = started ? text_of(device, field, text) : UNINITIALIZED;
    *value = atof(text);
    return status;
}

#define GET(device, field, out)                                                                    \
    ({                                                                                             \
        double got;                                                                                \
        int outcome = get(device, field, &got);                                                    \
        *(out) = got;                                                                              \
        outcome;                                                                                   \
    })

int nvmlInitWithFlags(unsigned flags)
{
    char text[4096];
    int status = flags ? INVALID_ARGUMENT : text_of(DRIVER, "init", text);
    if (status)
        return status;
    snprintf(text, sizeof text, "%s/dev/nvidia0", getenv("STUB_NVML"));
    if (!started++) /* NVML counts its users. */
        device_file = open(text, O_RDONLY);
    note("start");
    return 0;
}

int nvmlShutdown(void)
{
    if (started && !--started)
        close(device_file);
    note("stop");
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return GET(DRIVER, "count", count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle *device)
{
    *device = handle_of(index);
    return 0;
}

int nvmlDeviceGetUUID(handle device, char *text)
{
    return text_of(number_of(device), "uuid", text);
}
int nvmlDeviceGetName(handle device, char *text)
{
    return text_of(number_of(device), "name", text);
}

int nvmlDeviceGetMemoryInfo_v2(handle device, struct memory_v2 *memory)
{
    if (memory->version != (sizeof *memory | 2 << 24))
        return VERSION_MISMATCH;
    return GET(number_of(device), "reserved", &memory->reserved)
               ?: GET(number_of(device), "total", &memory->total)
               ?: GET(number_of(device), "used", &memory->used);
}

int nvmlDeviceGetMemoryInfo(handle device, unsigned long long total_free_used[3])
{
    int status = GET(number_of(device), "total", total_free_used)
                     ?: GET(number_of(device), "used", total_free_used + 2);
    GET(number_of(device), "reserved", total_free_used + 1);
    total_free_used[2] += total_free_used[1];
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return status;
}

int nvmlDeviceGetUtilizationRates(handle device, unsigned gpu_memory[2])
{
    return GET(number_of(device), "busy", gpu_memory)
               ?: GET(number_of(device), "memory_busy", gpu_memory + 1);
}

int nvmlDeviceGetPowerUsage(handle device, unsigned *milliwatts)
{
    return GET(number_of(device), "milliwatts", milliwatts);
}

int nvmlDeviceGetTotalEnergyConsumption(handle device, unsigned long long *millijoules)
{
    return GET(number_of(device), "millijoules", millijoules);
}

int nvmlDeviceGetTemperature(handle device, int sensor, unsigned *degrees)
{
    return sensor ? INVALID_ARGUMENT : GET(number_of(device), "degrees", degrees);
}

int nvmlDeviceGetComputeRunningProcesses_v3(handle device, unsigned *count)
{
    unsigned room = *count;
    return GET(number_of(device), "processes", count) ?: *count > room ? INSUFFICIENT_SIZE : 0;
}

struct process_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm, memory, encoder, decoder;
};

/* Two samples for each process that is "at_work", one for a process that only decodes video, and
 * one of 0%, as an H200 gives for a process that has just made its context. */
int nvmlDeviceGetProcessUtilization(handle device, struct process_sample *samples, unsigned *count)
{
    unsigned at_work;
    int status = GET(number_of(device), "at_work", &at_work);
    note("ask");
    *count = 2 * at_work + 2;
    if (status || !samples)
        return status ?: INSUFFICIENT_SIZE;
    samples[0] = (struct process_sample){.pid = 7, .decoder = 50};
    samples[1] = (struct process_sample){.pid = 8};
    for (unsigned i = 0; i < 2 * at_work; i++)
        samples[i + 2] = (struct process_sample){.pid = 100 + i / 2, .sm = 40};
    return 0;
}

int nvmlDeviceGetMigMode(handle device, unsigned *now)
{
    return GET(number_of(device), "mig", now);
}

int nvmlDeviceGetMaxMigDeviceCount(handle device, unsigned *count)
{
    *count = number_of(device) == 0 ? 7 : 0;
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle gpu, unsigned index, handle *partition)
{
    char text[TEXT];
    *partition = handle_of(FIRST_PARTITION + index);
    return number_of(gpu) || text_of(FIRST_PARTITION + index, "uuid", text) ? NOT_FOUND : 0;
}

int nvmlDeviceGetGpuInstanceId(handle partition, unsigned *instance)
{
    *instance = number_of(partition) - FIRST_PARTITION + 1;
    return 0;
}

int nvmlGpmQueryDeviceSupport(handle device, unsigned version_supported[2])
{
    return GET(number_of(device), "gpm", version_supported + 1);
}

int nvmlGpmSampleAlloc(struct sample **sample)
{
    note("alloc");
    *sample = calloc(1, sizeof **sample);
    return 0;
}

int nvmlGpmSampleFree(struct sample *sample)
{
    note("free");
    free(sample);
    return 0;
}

static int take_sample(int device, struct sample *sample)
{
    struct timespec now;
    double unused;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *sample = (struct sample){device, now.tv_sec + now.tv_nsec / 1e9};
    return get(device, "sample", &unused);
}

int nvmlGpmSampleGet(handle gpu, struct sample *sample)
{
    return number_of(gpu) < FIRST_PARTITION ? take_sample(number_of(gpu), sample)
                                            : INVALID_ARGUMENT;
}

int nvmlGpmMigSampleGet(handle gpu, unsigned instance, struct sample *sample)
{
    return number_of(gpu) ? INVALID_ARGUMENT : take_sample(FIRST_PARTITION + instance - 1, sample);
}

int nvmlGpmMetricsGet(struct metrics_request *request)
{
    struct sample *first = request->first, *second = request->second;
    if (first->device != second->device || second->time_s - first->time_s < 0.1)
        return INVALID_ARGUMENT;
    for (unsigned i = 0; i < request->count; i++) {
        char field[32];
        snprintf(field, sizeof field, "metric%u", request->metrics[i].id);
        request->metrics[i].status = get(first->device, field, &request->metrics[i].value);
    }
    return 0;
}
