/* What GPUTAP_COUNTERS asks for, and which event of which block each name stands for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"

enum {
    MAX_EVENT = 1023, /* No block's selector is wider. */
    NONE = -1,
};

/* By the start of a GPU's name. */
static const char *const architectures[] = {"gfx908", "gfx90a", "gfx94", "gfx950",
                                            "gfx103", "gfx110", "gfx120"};

/* A name starts with that of its block. */
static const struct {
    const char *name;
    int16_t events[GT_COUNT(architectures)];
} known[] = {
    {"GL2C_HIT", {NONE, NONE, NONE, NONE, 42, 42, 41}},
    {"GL2C_MISS", {NONE, NONE, NONE, NONE, 43, 43, 42}},
    {"GRBM_COUNT", {0, 0, 0, 0, 0, 0, 0}},
    {"GRBM_GUI_ACTIVE", {2, 2, 2, 2, 2, 2, 2}},
    {"SQ_ACTIVE_INST_VALU", {72, 99, 104, 120, NONE, NONE, NONE}},
    {"SQ_BUSY_CYCLES", {3, 3, 3, 3, 3, 3, 3}},
    {"SQ_INSTS_FLAT", {33, 58, 62, 64, 57, 56, 44}},
    {"SQ_INSTS_LDS", {35, 60, 65, 67, 59, 57, 45}},
    {"SQ_INSTS_MFMA", {27, 52, 56, 58, NONE, NONE, NONE}},
    {"SQ_INSTS_SALU", {31, 56, 60, 62, 60, 58, 46}},
    {"SQ_INSTS_SMEM", {32, 57, 61, 63, 61, 59, 47}},
    {"SQ_INSTS_VALU", {26, 26, 26, 26, 64, 62, 50}},
    {"SQ_INSTS_VALU_MFMA_MOPS_BF16", {NONE, 49, 51, 52, NONE, NONE, NONE}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F16", {NONE, 48, 50, 51, NONE, NONE, NONE}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F32", {NONE, 50, 52, 53, NONE, NONE, NONE}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F64", {NONE, 51, 53, 54, NONE, NONE, NONE}},
    {"SQ_INSTS_VALU_MFMA_MOPS_F8", {NONE, NONE, 55, 56, NONE, NONE, NONE}},
    {"SQ_INSTS_VALU_MFMA_MOPS_I8", {NONE, 47, 49, 50, NONE, NONE, NONE}},
    {"SQ_INSTS_VMEM_RD", {29, 54, 58, 60, NONE, NONE, NONE}},
    {"SQ_INSTS_VMEM_WR", {28, 53, 57, 59, NONE, NONE, NONE}},
    {"SQ_LDS_BANK_CONFLICT", {94, 121, 126, 142, NONE, NONE, NONE}},
    {"SQ_VALU_MFMA_BUSY_CYCLES", {NONE, 72, 77, 93, NONE, NONE, NONE}},
    {"SQ_WAIT_ANY", {58, 85, 90, 106, 37, 35, 27}},
    {"SQ_WAIT_INST_LDS", {64, 91, 96, 112, 31, 29, NONE}},
    {"SQ_WAVES", {4, 4, 4, 4, 4, 4, 4}},
    {"SQ_WAVE_CYCLES", {47, 74, 79, 95, 26, 24, 24}},
    {"TA_TA_BUSY", {15, 15, 13, 13, 15, 15, 15}},
    {"TCC_EA0_RDREQ", {NONE, NONE, 38, 42, NONE, NONE, NONE}},
    {"TCC_EA0_WRREQ", {NONE, NONE, 26, 30, NONE, NONE, NONE}},
    {"TCC_EA_RDREQ", {38, 38, NONE, NONE, NONE, NONE, NONE}},
    {"TCC_EA_WRREQ", {26, 26, NONE, NONE, NONE, NONE, NONE}},
    {"TCC_HIT", {17, 17, 17, 21, NONE, NONE, NONE}},
    {"TCC_MISS", {19, 19, 19, 23, NONE, NONE, NONE}},
    {"TCC_READ", {12, 12, 12, 16, NONE, NONE, NONE}},
    {"TCC_REQ", {3, 3, 3, 6, NONE, NONE, NONE}},
    {"TCC_WRITE", {13, 13, 13, 17, NONE, NONE, NONE}},
    {"TCP_TCC_READ_REQ", {69, 69, 65, 68, NONE, NONE, NONE}},
    {"TCP_TOTAL_ACCESSES", {29, 29, 27, 27, NONE, NONE, NONE}},
};

int gt_counter_event(const struct gt_counter_request *request, const char *architecture)
{
    if (!request->events)
        return request->raw_event;
    for (size_t i = 0; i < GT_COUNT(architectures); i++) {
        if (strncmp(architecture, architectures[i], strlen(architectures[i])) == 0)
            return request->events[i];
    }
    return NONE;
}

/* In capitals and without spaces, whatever the locale. Returns false if it had to be cut. */
static bool tidy(const char *text, size_t length, char name[GT_COUNTER_NAME_BYTES])
{
    size_t used = 0;
    for (const char *c = text; c < text + length; c++) {
        if (strchr(" \t\r\n", *c))
            continue;
        if (used == GT_COUNTER_NAME_BYTES - 1)
            return false;
        name[used++] = *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c;
    }
    return true;
}

static bool understand_raw(struct gt_counter_request *request)
{
    size_t block = strspn(request->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!block || request->name[block] != ':')
        return false;
    char *digits = request->name + block + 1;
    size_t length = strlen(digits);
    if (!length || length > 8 || strspn(digits, "0123456789") != length || atoi(digits) > MAX_EVENT)
        return false;
    memcpy(request->block, request->name, block);
    request->raw_event = atoi(digits);
    snprintf(digits, length + 1, "%u", request->raw_event); /* SQ:04 is SQ:4. */
    return true;
}

static bool understand(struct gt_counter_request *request)
{
    for (size_t i = 0; i < GT_COUNT(known); i++) {
        if (strcmp(request->name, known[i].name) == 0) {
            memcpy(request->block, request->name, strcspn(request->name, "_"));
            request->events = known[i].events;
            return true;
        }
    }
    return understand_raw(request);
}

static void add(struct gt_counter_requests *requests, const struct gt_counter_request *request)
{
    for (uint32_t i = 0; i < requests->count; i++) {
        if (strcmp(requests->asked[i].name, request->name) == 0)
            return;
    }
    if (requests->count < GT_MAX_COUNTERS_ASKED)
        requests->asked[requests->count++] = *request;
    else
        gt_counters_tell("%s is past the limit of %d", request->name, GT_MAX_COUNTERS_ASKED);
}

void gt_counters_parse(const char *text, struct gt_counter_requests *requests)
{
    for (size_t length; *text; text += length + (text[length] == ',')) {
        struct gt_counter_request request = {0};
        length = strcspn(text, ",");
        if (tidy(text, length, request.name) && understand(&request))
            add(requests, &request);
        else if (request.name[0])
            gt_counters_tell("%s is neither a name that gputap knows nor BLOCK:EVENT with an "
                             "event from 0 to %d",
                             request.name, MAX_EVENT);
    }
}
