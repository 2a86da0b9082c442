/* The plan for the top: the nodes to eliminate again, their order, and the cliques that they form.
 * Making it changes nothing in the forest. */
#ifndef HLM_INCREMENTAL_TOP_H
#define HLM_INCREMENTAL_TOP_H

#include "incremental/state.h"

/* A form to add to a front: an edge's, or the one that a clique passes up. */
typedef struct {
    const hlm_form *form;
    hlm_edge *edge;
    hlm_clique *clique;
    int32_t pivot; /* of its node that is eliminated first */
    int32_t next;  /* in that pivot's list */
} hlm_element;

/* A node of the top. Pivots are eliminated from the last to the first. Lists end with HLM_NONE. */
typedef struct {
    hlm_node *node;
    int32_t parent, root;
    int32_t first_child, next_child, first_element;
    int32_t head;        /* the lowest pivot of its clique */
    int32_t next_member; /* of that clique, in rising order */
    int32_t own_steps;   /* of this pivot and those below it in its clique */
    /* The lower pivots that its row reaches, as a range of `structure`. */
    int32_t reach_count, reach_steps;
    int64_t reach_at;
    int32_t seen_by;
    hlm_tally tally; /* of its subtree */
} hlm_pivot;

/* All arrays are the solver's scratch. */
typedef struct {
    int32_t count, element_count;
    hlm_pivot *pivots;     /* a node's `index` is its place here */
    hlm_element *elements; /* with room for one more per pivot */
    int32_t *structure;
} hlm_top;

hlm_status hlm_plan_top(hlm_incremental *s, hlm_top *top);

/* Sorts the pivots' nodes for little fill, and so that those which the update touched go last. */
hlm_status hlm_order_top(hlm_incremental *s, hlm_top *top);

/* Holds the first pose of each component that nothing anchors, and no other. A hold that changes
 * opens its clique, and outdates the plan. */
hlm_status hlm_review_holds(hlm_incremental *s, const hlm_top *top, bool *changed);

void hlm_add_tally(hlm_tally *sum, hlm_tally part);

#endif
