#include "notes.h"

#include <stdio.h>

#include "abi.h"
#include "core/producer.h"

#define LASTING_COST "graph launches stay slower until the process ends"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool attached;
static const char *why_unused;

static void show(void)
{
    char text[320];
    if (why_unused && gt_load(&gt_current_level) == GT_LEVEL_FULL) {
        snprintf(text, sizeof text,
                 "level full times launches with events, and not inside graphs: %s%s", why_unused,
                 attached ? "; " LASTING_COST : "");
        gt_note(GT_NOTE_PROFILER, text);
    } else {
        gt_note(GT_NOTE_PROFILER,
                attached ? "CUPTI is loaded for level full, so " LASTING_COST : NULL);
    }
}

void gt_note_cupti_attached(void)
{
    pthread_mutex_lock(&lock);
    attached = true;
    why_unused = NULL;
    show();
    pthread_mutex_unlock(&lock);
}

void gt_note_cupti_unused(const char *why)
{
    pthread_mutex_lock(&lock);
    if (why != why_unused) {
        why_unused = why;
        show();
    }
    pthread_mutex_unlock(&lock);
}

void gt_refresh_cupti_note(void)
{
    pthread_mutex_lock(&lock);
    show();
    pthread_mutex_unlock(&lock);
}

const char *gt_cupti_refusal(int result)
{
    static char why[64];
    snprintf(why, sizeof why, "CUPTI refused, with error %d", result);
    return result == GT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? GT_CUPTI_TAKEN : why;
}
