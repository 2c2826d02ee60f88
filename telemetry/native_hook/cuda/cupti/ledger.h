/* The launches whose records are awaited from CUPTI.
 *
 * A launch is entered before the driver sees it, and a record counts only if it finds its entry. So
 * CUPTI adds times and nothing else: what it reports of other work is ignored, and what it fails to
 * report is known. Launching threads add entries without a lock. All the rest is for whoever holds
 * the session's.
 */
#ifndef GT_CUPTI_LEDGER_H
#define GT_CUPTI_LEDGER_H

#include <sys/queue.h>

#include "activity.h"
#include "cuda/streams.h"

/* What is kept about one gt_stream. Like it, never freed. */
struct gt_track {
    uint64_t named_in; /* The stream's generation, plus one, for which `id` holds. */
    uint64_t id;
    uint64_t batched_in; /* Likewise, the one in which it was given a batch of copies. */

    /* The furthest launch whose record has come. */
    struct gt_stream_mark latest;
    uint64_t latest_begin_ns;
    uint64_t waiting_in_pass;
};

/* A graph's nodes of one op whose records have yet to come. */
struct gt_awaited_nodes {
    struct gt_op *op;
    uint64_t count;
};

enum gt_verdict {
    GT_IN_THE_DRIVER,
    GT_ACCEPTED,
    GT_REFUSED,
};

struct gt_awaited {
    struct gt_op *op;
    struct gt_track *track;
    struct gt_stream_mark mark;
    struct gt_record record; /* Its times are 0 until they are known. */
    uint64_t source;         /* CUPTI's id of its stream, or of its graph. */
    uint32_t verdict;        /* Release-stored after the mark's position. */
    bool inexact;            /* A graph that may run other nodes than these. */

    uint64_t key;
    uint64_t finished_ns; /* Since when it is known to have ended, or its stream has. */
    bool answered;        /* Nothing more is to come. */
    bool spoilt;          /* A graph with a node whose times are unknown. */
    bool was_oldest;      /* Its queue shows it as the oldest unfinished launch. */
    struct gt_awaited *next;
    TAILQ_ENTRY(gt_awaited) in_bucket;

    uint64_t nodes_left;
    size_t node_ops;
    struct gt_awaited_nodes nodes[];
};

/* Zeroed. NULL if too many are awaited. */
struct gt_awaited *gt_new_awaited(size_t node_ops);
void gt_enter_awaited(struct gt_awaited *launch);

/* Call after collecting buffers and before reading them, so that every record's entry is there. */
void gt_admit_awaited(void);

struct gt_review {
    uint64_t now_ns;
    uint64_t heard_until_ns; /* Whatever CUPTI had to say of work that had ended by then, it has. */
    uint64_t
        held_until_ns;  /* Some launch from before this is unfinished; 0 if none is known to be. */
    uint64_t called_ns; /* When CUPTI last asked for a buffer or gave one back. */
    bool forced;    /* It has just given up every record, and will never time those still open. */
    bool giving_up; /* It will say no more of anything. */

    uint64_t unfinished; /* Of the launches still awaited afterwards. */
    uint64_t overdue;    /* The rest of them. */
    uint64_t unheard;    /* Those of the overdue that were launched after `called_ns`. */
    uint64_t expired;
    uint64_t waiting_since_ns; /* The dispatch of the oldest that is unfinished, or 0. */
};

/* Settles what can be settled, and shows each queue's progress. */
void gt_review_awaited(struct gt_review *review);

/* matching.c */

void gt_index_awaited(struct gt_awaited *launch);
void gt_stop_awaiting(struct gt_awaited *launch);
void gt_match_activity(const struct gt_activity *activity);

/* node_times.c. Does nothing if the graph has no such node left. */
void gt_complete_node(struct gt_awaited *graph, const struct gt_activity *activity);

#endif
