/* What one launch of a graph runs, read from its nodes. */
#ifndef GT_CUDA_CENSUS_H
#define GT_CUDA_CENSUS_H

#include "nodes.h"

struct gt_tally {
    struct gt_op *op;
    uint64_t nodes;
    uint64_t bytes;
};

struct gt_node {
    CUgraphNode handle;
    struct gt_node_work work;
    bool disabled;
};

struct gt_census {
    const struct gt_context *context;
    uint64_t fingerprint; /* Of names and rough sizes. No address or order goes into it. */
    bool inexact;
    bool launched;
    struct gt_op *op; /* The graph's own, from its first launch. */
    size_t count;
    struct gt_tally *tallies;

    bool ever_disabled; /* Some node has been switched off, and may still be. */
    size_t node_count;  /* The nodes that an edit can name, in the order of their handles. */
    struct gt_node *nodes;
};

/* NULL if there is no memory for it. Edits name the nodes of the graph that was instantiated, so
 * the census of one that only updates it is not `editable`. */
struct gt_census *gt_take_census(CUgraph graph, const struct gt_context *context, bool editable);
void gt_free_census(struct gt_census *census);

/* NULL if the census cannot follow an edit of this node. */
struct gt_node *gt_find_node(const struct gt_census *census, CUgraphNode handle);
void gt_replace_node(struct gt_census *census, struct gt_node *node, struct gt_node replacement);

#endif
