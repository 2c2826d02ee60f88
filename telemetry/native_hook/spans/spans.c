/* The numbers of fields are those of OTLP's trace.proto and common.proto. */
#include "spans/spans.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#define VARINT(field) ((field) << 3)
#define FIXED64(field) ((field) << 3 | 1)
#define DELIMITED(field) ((field) << 3 | 2)

/* Odd, so that multiplying by one spreads a number over all 64 bits and merges no two. */
#define MIX UINT64_C(0x9E3779B97F4A7C15)
#define NEXT_TWIN UINT64_C(0xC2B2AE3D27D4EB4F)

#define USUAL_HEADER 3 /* A tag, and a length from 128 to 16,383. */

#define TAKE(input, object) (memcpy(&(object), input, sizeof(object)), (input) += sizeof(object))

static int64_t at_least(int64_t value, int64_t least)
{
    return value > least ? value : least;
}

static size_t varint_bytes(uint64_t value)
{
    return (70 - __builtin_clzll(value | 1)) / 7;
}

static char *put(char *out, const void *bytes, size_t length)
{
    memcpy(out, bytes, length);
    return out + length;
}

static char *put_varint(char *out, char tag, uint64_t value)
{
    for (*out++ = tag; value > 0x7F; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static char *put_delimited(char *out, int field, const void *bytes, size_t length)
{
    return put(put_varint(out, DELIMITED(field), length), bytes, length);
}

static char *put_attribute(char *out, const char *key, size_t key_bytes, int64_t value)
{
    size_t value_bytes = 1 + varint_bytes(value);
    out = put(put_varint(out, DELIMITED(9), key_bytes + 2 + value_bytes), key, key_bytes);
    return put_varint(put_varint(out, DELIMITED(2), value_bytes), VARINT(3), value);
}

static char *put_instant(char *out, int field, int64_t ns, struct gt_siblings *siblings)
{
    siblings->first_ns = ns < siblings->first_ns ? ns : siblings->first_ns;
    siblings->last_ns = at_least(ns, siblings->last_ns);
    uint64_t fixed = htole64(ns);
    *out++ = FIXED64(field);
    return put(out, &fixed, sizeof fixed);
}

static char *put_event(char *out, const char *name, int64_t ns, struct gt_siblings *siblings)
{
    if (ns <= 0)
        return out;
    out = put_instant(put_varint(out, DELIMITED(11), 9 + 2 + strlen(name)), 1, ns, siblings);
    return put_delimited(out, 2, name, strlen(name));
}

static bool claim(uint64_t *taken, size_t capacity, uint64_t id)
{
    size_t place = (id * MIX >> 32) % capacity;
    while (taken[place] && taken[place] != id)
        place = (place + 1) % capacity;
    bool is_new = taken[place] != id; /* Never so for 0, which is no valid id. */
    taken[place] = id;
    return is_new;
}

uint64_t gt_spans_id(uint64_t seed, const struct gt_span_values *values, const char *form_bytes)
{
    struct gt_span_form form;
    TAKE(form_bytes, form);
    uint64_t id = form.fingerprint;
    id = id * MIX + values->weight;
    id = id * MIX + values->size;
    id = id * MIX + values->begin_ns;
    return id * MIX + values->end_ns + seed;
}

/* Moves `*input` on to the next span's form. */
static char *put_fields(char *out, const struct gt_span_values *values, const char **input,
                        uint64_t id, struct gt_siblings *siblings)
{
    struct gt_span_form form;
    TAKE(*input, form);
    const int64_t blanks[] = {
        [GT_BLANK_WEIGHT] = values->weight,
        [GT_BLANK_SIZE] = values->size,
        [GT_BLANK_PARENT_LAUNCHES] = siblings->parent_launches,
    };
    for (struct gt_span_piece piece; form.pieces--; *input += piece.bytes) {
        TAKE(*input, piece);
        out = piece.blank
                  ? put_attribute(out, *input, piece.bytes, at_least(blanks[piece.blank], 0))
                  : put(out, *input, piece.bytes);
    }
    id = htole64(id);
    int64_t begin_ns = at_least(values->begin_ns, 0);
    out = put_delimited(out, 1, siblings->trace_id, sizeof siblings->trace_id);
    out = put_delimited(out, 2, &id, sizeof id);
    out = put_delimited(out, 4, siblings->parent_id, sizeof siblings->parent_id);
    out = put_instant(out, 7, begin_ns, siblings);
    out = put_instant(out, 8, at_least(values->end_ns, begin_ns), siblings);
    out = put_event(out, "dispatch", values->dispatch_ns, siblings);
    return put_event(out, "complete", values->complete_ns, siblings);
}

size_t gt_spans_write(struct gt_siblings *siblings, const struct gt_span_values *spans,
                      const char *forms, size_t count, uint64_t *taken, size_t taken_capacity,
                      char *output)
{
    uint64_t parent_id;
    memcpy(&parent_id, siblings->parent_id, sizeof parent_id);
    claim(taken, taken_capacity, le64toh(parent_id));
    char *out = output;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = gt_spans_id(siblings->seed, &spans[i], forms);
        while (!claim(taken, taken_capacity, id))
            id += NEXT_TWIN;
        /* Its length comes first, but is known last. */
        char *fields = out + USUAL_HEADER;
        size_t length = put_fields(fields, &spans[i], &forms, id, siblings) - fields;
        size_t header = 1 + varint_bytes(length);
        if (header != USUAL_HEADER)
            memmove(out + header, fields, length);
        out = put_varint(out, DELIMITED(2), length) + length;
    }
    return out - output;
}
