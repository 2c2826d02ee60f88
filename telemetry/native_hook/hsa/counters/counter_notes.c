/* The one sentence that says why counters are not read, put together from its clauses. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "counters.h"

enum {
    CLAUSE_BYTES = 200,
    MAX_CLAUSES = 6,
};

static const char *const obstacles[GT_COUNTER_OBSTACLES] = {
    [GT_COUNTERS_NO_ROOM] = "a queue has no room for the packets that read them",
    [GT_COUNTERS_UNORDERED] = "kernels without the barrier bit cannot be measured",
    [GT_COUNTERS_NEVER_ALONE] = "no kernel could be given its GPU to itself",
    [GT_COUNTERS_UNSEEN_KERNELS] = "kernels that are not traced would be counted with others",
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char told[MAX_CLAUSES][CLAUSE_BYTES];
static uint32_t told_count;
static bool has_more;
static uint32_t obstructed[GT_COUNTER_OBSTACLES];

static char *append(char *text, char *end, const char *clause)
{
    return stpcpy(stpcpy(end, end == text ? "hardware counters: " : "; "), clause);
}

static void publish(void)
{
    char text[(MAX_CLAUSES + GT_COUNTER_OBSTACLES + 1) * CLAUSE_BYTES], *end = text;
    for (uint32_t i = 0; i < GT_COUNTER_OBSTACLES; i++) {
        if (obstructed[i])
            end = append(text, end, obstacles[i]);
    }
    for (uint32_t i = 0; i < told_count; i++)
        end = append(text, end, told[i]);
    if (has_more)
        end = append(text, end, "and more");
    gt_note(GT_NOTE_COUNTERS, end == text ? NULL : text);
}

void gt_counters_tell(const char *format, ...)
{
    char clause[CLAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    uint32_t i = 0;
    while (i < told_count && strcmp(told[i], clause) != 0)
        i++;
    if (i == MAX_CLAUSES)
        has_more = true;
    else if (i == told_count)
        strcpy(told[told_count++], clause);
    publish();
    pthread_mutex_unlock(&lock);
}

void gt_counters_obstacle(enum gt_counter_obstacle obstacle, bool *present, bool is_present)
{
    if (*present == is_present)
        return;
    *present = is_present;
    pthread_mutex_lock(&lock);
    obstructed[obstacle] += is_present ? 1 : -1;
    publish();
    pthread_mutex_unlock(&lock);
}
