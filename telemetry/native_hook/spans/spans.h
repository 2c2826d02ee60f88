/* Writes OTLP spans from forms. Python parses this file, and makes the forms.
 *
 * A form is all that spans of one sort have in common: pieces of ready bytes, and among them the
 * keys of the integer attributes that differ. The input is the collector's own, and is trusted. */
#ifndef GT_SPANS_H
#define GT_SPANS_H

#include <stddef.h>
#include <stdint.h>

enum gt_blank {
    GT_NO_BLANK,
    GT_BLANK_WEIGHT,
    GT_BLANK_SIZE,
    GT_BLANK_PARENT_LAUNCHES,
};

enum {
    GT_MOST_ADDED_BYTES = 240 /* By which a span may be longer than its form. */
};

/* Python packs these as one run of integers, in this order. */
struct gt_span_values {
    int64_t dispatch_ns; /* This and `complete_ns` become span events, if they are above 0. */
    int64_t begin_ns;
    int64_t end_ns;
    int64_t complete_ns;
    int64_t weight;
    int64_t size;
};

/* Its pieces follow, and then the next span's form, with no padding. */
struct gt_span_form {
    uint32_t fingerprint; /* Goes into the span's id. */
    uint32_t pieces;
};

/* Its bytes follow. With a blank, they are the `key` field of an attribute. */
struct gt_span_piece {
    uint32_t bytes;
    uint32_t blank;
};

/* What the children of one span share. */
struct gt_siblings {
    uint8_t trace_id[16];
    uint8_t parent_id[8];
    uint64_t seed; /* Goes into their ids. */
    int64_t parent_launches;
    int64_t first_ns; /* These two are moved out to enclose them. */
    int64_t last_ns;
};

/* Unless a sibling has taken it. */
uint64_t gt_spans_id(uint64_t seed, const struct gt_span_values *values, const char *form_bytes);

/* Writes them as `spans` fields of a ScopeSpans, and returns the length. `taken` is a cleared table
 * of more than `count` + 1 ids. */
size_t gt_spans_write(struct gt_siblings *siblings, const struct gt_span_values *spans,
                      const char *forms, size_t count, uint64_t *taken, size_t taken_capacity,
                      char *output);

#endif
