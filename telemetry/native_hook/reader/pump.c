/* Hooks make no system call to wake us, so the pump looks. A look at an idle segment costs well
 * under a microsecond. */
#include <stdlib.h>

#include "reader/state.h"

/* Waking is most of what an idle collector costs, so larger rings get a longer pause. Between these
 * bounds, each rides out a burst of 3 million records a second from a standing start. */
#define IDLE_PAUSE_NS_PER_RECORD 333
#define LEAST_IDLE_PAUSE_NS (10 * GT_MILLISECOND)
#define MOST_IDLE_PAUSE_NS (30 * GT_MILLISECOND)
/* Below `full`, records are few by design. Once all rings have stayed all but empty for a while,
 * the pause is longer, and rides out a burst of a million a second. */
#define CALM_PAUSES 3
#define CALM_FILL (1.0 / 256)
#define CALM_AFTER_NS (5 * GT_SECOND)
/* Never none, or adding and removing readers would not get the lock. */
#define LEAST_PAUSE_NS (100 * GT_MICROSECOND)
/* The share of a ring that may fill during a pause. The rest is for when we are not scheduled. */
#define TARGET_FILL (1.0 / 16)
/* However many rings a guest keeps full, the others' turn comes after this long. */
#define GUEST_TURN_NS (4 * GT_MILLISECOND)

struct gt_pump {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct gt_reader *readers; /* Those of one guest are together. */
    uint64_t stirred_ns;       /* When it last was not calm. */
    bool stopped;
};

struct gt_pump *gt_pump_new(void)
{
    struct gt_pump *pump = calloc(1, sizeof *pump);
    if (pump) {
        pthread_condattr_t monotonic;
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&pump->changed, &monotonic);
        pthread_mutex_init(&pump->lock, NULL);
    }
    return pump;
}

void gt_pump_free(struct gt_pump *pump)
{
    free(pump);
}

/* Returns the share of its ring that it had. */
static double drain_one(struct gt_pump *pump, struct gt_reader *reader)
{
    struct gt_turn turn = gt_reader_drain(reader);
    double capacity = reader->header.layout.records.capacity + 1.0;
    double fill = turn.caught_up ? turn.records / capacity : 1;
    if (turn.times_all || fill > CALM_FILL)
        pump->stirred_ns = gt_now_ns();
    return fill;
}

/* Drains the readers from `first` on that are of one guest. Returns the link to the next guest's.
 */
static struct gt_reader **drain_guest(struct gt_pump *pump, struct gt_reader **first,
                                      double *fullest)
{
    uint64_t guest = (*first)->guest, until_ns = guest ? gt_now_ns() + GUEST_TURN_NS : 0;
    struct gt_reader **unserved = first;
    do {
        double fill = drain_one(pump, *unserved);
        *fullest = fill > *fullest ? fill : *fullest;
        unserved = &(*unserved)->next_in_pump;
    } while (*unserved && (*unserved)->guest == guest && (!guest || gt_now_ns() < until_ns));

    struct gt_reader **end = unserved;
    while (*end && (*end)->guest == guest)
        end = &(*end)->next_in_pump;
    if (end != unserved) {
        /* Those that had no turn come first next time, and soon. */
        struct gt_reader *served = *first;
        *first = *unserved;
        *unserved = *end;
        *end = served;
        *fullest = 1;
    }
    return unserved;
}

/* Returns the share of its ring that the fullest had. */
static double drain_all(struct gt_pump *pump)
{
    double fullest = 0;
    for (struct gt_reader **link = &pump->readers; *link;)
        link = drain_guest(pump, link, &fullest);
    return fullest;
}

static uint64_t idle_pause_ns(const struct gt_pump *pump)
{
    uint64_t pause_ns = MOST_IDLE_PAUSE_NS;
    for (const struct gt_reader *reader = pump->readers; reader; reader = reader->next_in_pump) {
        uint64_t records = reader->header.layout.records.capacity;
        if (records) /* A hook that stood aside has no ring. */
            pause_ns = gt_min(pause_ns, records * IDLE_PAUSE_NS_PER_RECORD);
    }
    bool is_calm = gt_now_ns() - pump->stirred_ns > CALM_AFTER_NS;
    return gt_max(pause_ns, LEAST_IDLE_PAUSE_NS) * (is_calm ? CALM_PAUSES : 1);
}

/* Lets go of the lock meanwhile. A new reader cuts it short. */
static void pause_for(struct gt_pump *pump, uint64_t ns)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    ns += until.tv_nsec;
    until = (struct timespec){until.tv_sec + ns / GT_SECOND, ns % GT_SECOND};
    pthread_cond_timedwait(&pump->changed, &pump->lock, &until);
}

void gt_pump_run(struct gt_pump *pump)
{
    uint64_t pause_ns = LEAST_IDLE_PAUSE_NS;
    pthread_mutex_lock(&pump->lock);
    while (!pump->stopped) {
        if (!pump->readers) {
            pthread_cond_wait(&pump->changed, &pump->lock);
            continue;
        }
        double fill = drain_all(pump);
        pause_ns *= fill > TARGET_FILL / 2 ? TARGET_FILL / fill : 2;
        pause_ns = gt_min(gt_max(pause_ns, LEAST_PAUSE_NS), idle_pause_ns(pump));
        pause_for(pump, pause_ns);
    }
    pthread_mutex_unlock(&pump->lock);
}

void gt_pump_stop(struct gt_pump *pump)
{
    pthread_mutex_lock(&pump->lock);
    pump->stopped = true;
    pthread_cond_signal(&pump->changed);
    pthread_mutex_unlock(&pump->lock);
}

void gt_pump_add(struct gt_pump *pump, struct gt_reader *reader, uint64_t guest)
{
    pthread_mutex_lock(&pump->lock);
    struct gt_reader **link = &pump->readers;
    while (*link && (*link)->guest != guest)
        link = &(*link)->next_in_pump;
    reader->guest = guest;
    reader->next_in_pump = *link;
    *link = reader;
    pump->stirred_ns = gt_now_ns();
    pthread_cond_signal(&pump->changed);
    pthread_mutex_unlock(&pump->lock);
}

void gt_pump_remove(struct gt_pump *pump, struct gt_reader *reader)
{
    pthread_mutex_lock(&pump->lock);
    struct gt_reader **link = &pump->readers;
    while (*link && *link != reader)
        link = &(*link)->next_in_pump;
    if (*link)
        *link = reader->next_in_pump;
    pthread_mutex_unlock(&pump->lock);
}
