/* What the clients share. Each reads a request from a line of input, and answers with JSON. */
#ifndef TURNS_H
#define TURNS_H

#include <stdint.h>

enum {
    BURST = 256, /* Fits every queue, so that no launch waits for room. */
};

/* The client exports this, for the benchmark's own tools to fill in. */
struct tool_counts {
    __attribute__((aligned(128))) uint64_t started; /* Kernels that the tracker has taken on. */
    __attribute__((aligned(128))) uint64_t finished;
    int64_t live_signals;
};
extern struct tool_counts tools;

/* Launches bursts for `duration_ms`, and prints what a dispatch cost. Waiting is not counted. */
void measure_cost(long duration_ms, void (*launch_burst)(void), void (*wait)(void));
/* Prints when each of `count` launches was called, returned, and woke its waiter. */
void measure_delay(long count, void (*launch)(void), void (*wait)(void));

#endif
