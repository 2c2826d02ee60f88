#include "notes.h"

#include <stdio.h>

#include "abi.h"
#include "core/producer.h"

#define LASTING_COST "graph launches stay slower until the process ends"

static bool attached;

void gt_note_cupti_attached(void)
{
    attached = true;
    gt_note(GT_NOTE_PROFILER, "CUPTI is loaded for level full, so " LASTING_COST);
}

void gt_note_cupti_unused(const char *why)
{
    char text[320];
    snprintf(text, sizeof text,
             "level full times launches with events, and not inside graphs: %s%s", why,
             attached ? "; " LASTING_COST : "");
    gt_note(GT_NOTE_PROFILER, text);
}

const char *gt_cupti_refusal(int result)
{
    static char why[64];
    snprintf(why, sizeof why, "CUPTI refused, with error %d", result);
    return result == GT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? GT_CUPTI_TAKEN : why;
}
