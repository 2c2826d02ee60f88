/* The hook's side of a conversation with `gputap thread-trace`. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/calls.h"
#include "core/segment.h"
#include "trace.h"

/* The command keeps the time. This is for one that has been suspended. */
#define GRACE_NS (5 * GT_SECOND)

static bool say(enum gt_trace_message kind, const char *text)
{
    return gt_call_send(kind, 0, text, strlen(text));
}

/* NULL unless the request is sound. */
static const struct gt_op *kernel_of(const struct gt_trace_request *request)
{
    if (request->version != GT_TRACE_VERSION || request->op >= gt_op_count() ||
        request->cu > GT_TRACE_MAX_CU || request->simd_mask > GT_TRACE_ALL_SIMDS ||
        request->buffer_mib < GT_TRACE_MIN_BUFFER_MIB ||
        request->buffer_mib > GT_TRACE_MAX_BUFFER_MIB ||
        request->timeout_s > GT_TRACE_MAX_TIMEOUT_S)
        return NULL;
    const struct gt_op *op = &gt_segment.ops[request->op];
    bool is_on_a_gpu = op->device != GT_HOST && op->device < GT_MAX_DEVICES;
    return op->kind == GT_OP_KERNEL && op->name && is_on_a_gpu ? op : NULL;
}

/* Returns NULL once the trace has ended. */
static const char *await_trace(uint64_t patience_ns, struct gt_trace_result *result)
{
    struct gt_trace_news told = {0};
    for (uint64_t end_ns = gt_now_ns() + patience_ns; gt_call_hold() && gt_now_ns() < end_ns;) {
        struct gt_trace_news news = {0};
        const char *failure = gt_hsa_trace_follow(&news, result);
        if (failure)
            return failure;
        if (!news.launched && !gt_counting())
            return "the process is at level off, where launches are not seen; see 'gputap level'";
        if (!news.launched && news.passed_over && news.passed_over != told.passed_over)
            say(GT_TRACE_PASSED_OVER, news.passed_over);
        if (news.launched && !told.launched) {
            gt_call_send(GT_TRACE_LAUNCHED, 0, &news.launch, sizeof news.launch);
            end_ns = gt_now_ns() + patience_ns;
        }
        if (news.ended)
            return NULL;
        told = news;
    }
    return "the process gave up the trace, since its time had run out; try again";
}

/* A URI is file://PATH, with %XX for most marks, and then perhaps #offset=N&size=N. */
static bool locate_file(const char *uri, char path[PATH_MAX], uint64_t *offset)
{
    static const char scheme[] = "file://", place[] = "#offset=";
    if (strncmp(uri, scheme, sizeof scheme - 1) != 0)
        return false;
    size_t length = 0;
    for (uri += sizeof scheme - 1; *uri && *uri != '#' && length < PATH_MAX - 1; length++) {
        bool escaped = uri[0] == '%' && uri[1] && uri[2];
        path[length] = escaped ? (char)strtoul((char[]){uri[1], uri[2], '\0'}, NULL, 16) : *uri;
        uri += escaped ? 3 : 1;
    }
    path[length] = '\0';
    bool has_place = strncmp(uri, place, sizeof place - 1) == 0;
    *offset = has_place ? strtoull(uri + sizeof place - 1, NULL, 0) : 0;
    return true;
}

/* The file comes first, since the runtime's pointer dies with the program's reader of it. */
static bool send_elf(uint32_t id, const struct gt_code_object *code)
{
    char path[PATH_MAX];
    uint64_t offset = 0;
    size_t size = 0;
    char *file = locate_file(code->uri, path, &offset) ? gt_call_map_file(path, &size) : NULL;
    bool is_there = file && offset <= size && code->elf_size <= size - offset;
    bool sent =
        gt_call_send(GT_TRACE_ELF, id, is_there ? file + offset : code->elf, code->elf_size);
    if (file)
        munmap(file, size);
    return sent;
}

static void send_code_object(uint32_t id, const struct gt_code_object *code)
{
    struct {
        struct gt_trace_code_object place;
        char uri[PATH_MAX];
    } heading = {code->place, ""};
    size_t uri_length = gt_min(strlen(code->uri), sizeof heading.uri);
    memcpy(heading.uri, code->uri, uri_length);
    if (gt_call_send(GT_TRACE_CODE_OBJECT, id, &heading, sizeof heading.place + uri_length) &&
        !gt_load_acquire(&code->unloaded) && send_elf(id, code) &&
        (!gt_call_send(GT_TRACE_IMAGE, id, code->image, code->place.size) ||
         gt_load_acquire(&code->unloaded)))
        gt_call_send(GT_TRACE_UNLOADED, id, NULL, 0);
}

static void send_result(const struct gt_trace_result *result)
{
    for (uint32_t number = 0; number < GT_TRACE_MAX_ENGINES; number++) {
        const struct gt_trace_engine *engine = &result->engines[number];
        if (engine->bytes)
            gt_call_send(GT_TRACE_ENGINE, number, engine->bytes, engine->size);
    }
    for (uint32_t index = 0; gt_hsa_code_at(index); index++)
        send_code_object(index + 1, gt_hsa_code_at(index));
    gt_call_send(GT_TRACE_DONE, result->flags, NULL, 0);
}

void gt_hsa_trace_converse(void)
{
    struct gt_trace_request request;
    struct gt_trace_result result = {0};
    const struct gt_op *kernel =
        gt_call_receive(&request, sizeof request) ? kernel_of(&request) : NULL;
    const char *failure = kernel ? gt_hsa_trace_arm(&request, kernel)
                                 : "the process does not understand the request; use the release "
                                   "of gputap that it was started under";
    if (!failure) {
        say(GT_TRACE_ARMED, "");
        failure = await_trace(request.timeout_s * GT_SECOND + GRACE_NS, &result);
    }
    if (failure)
        say(GT_TRACE_FAILED, failure);
    else
        send_result(&result);
    for (uint32_t number = 0; number < GT_TRACE_MAX_ENGINES; number++)
        free(result.engines[number].bytes);
}
