/* The incremental solver, after iSAM2 (Kaess et al., 2012).
 *
 * Variables are nodes, and factors are edges. Each node has an origin, at which its edges'
 * Jacobians are taken, and a step from there to its estimate. The steps solve one linear system,
 * whose multifrontal factorization is a forest of cliques with a tree per component. A clique keeps
 * the form that it passed to its parent, so a change redoes only the cliques from there to the
 * root. */
#ifndef HLM_INCREMENTAL_STATE_H
#define HLM_INCREMENTAL_STATE_H

#include <helmert/incremental.h>

#include "base/options.h"
#include "cpu/fronts.h"
#include "incremental/lists.h"
#include "problem/problem.h"

typedef struct hlm_node hlm_node;
typedef struct hlm_edge hlm_edge;
typedef struct hlm_clique hlm_clique;

/* A quadratic form in some nodes' steps. */
typedef struct {
    int32_t count;
    int32_t size; /* one more than the steps */
    hlm_node **nodes;
    double *terms; /* as in math/terms.h */
    /* Per row, what the edges behind the form put on the diagonal, before any of it cancelled. */
    double *diagonal;
} hlm_form;

/* In the ring of a node's edges. The node's own link has no edge. */
typedef struct hlm_link {
    struct hlm_link *next, *previous;
    hlm_edge *edge;
} hlm_link;

/* Fields named `_in` hold the number of the last update or pass in which that happened. */
struct hlm_node {
    uint64_t id;
    hlm_space space;
    int32_t steps;
    int32_t index;      /* in the list, front or top that is being built */
    hlm_clique *clique; /* that eliminates it; NULL if it is fixed or has yet to arrive */
    uint64_t moved_in;  /* pass. During it, `step` is still from the origin before */
    uint64_t added_in, touched_in, saved_in; /* updates */
    hlm_link edges;
    bool wants_fixed, leaving; /* noted for the next update */
    bool has_value, fixed, gone;
    bool held;        /* for the gauge */
    bool is_landmark; /* a point that a built-in edge sees from a pose */
    double *origin, *estimate;
    double step[]; /* and those two */
};

struct hlm_edge {
    uint64_t number; /* the caller's, or from HLM_FIRST_PRIOR on */
    int32_t batch;   /* of its type in the solver's `checker`, or HLM_NONE for a prior */
    bool leaving, gone, stale, has_loss;
    bool anchors;    /* a prior that ties its nodes to the world */
    int64_t factors; /* that it stands for */
    hlm_form form;
    hlm_link *links;             /* per node */
    hlm_clique *clique;          /* that it is added to; NULL if all its nodes are fixed */
    uint64_t added_in, saved_in; /* updates */
    int64_t bytes;
    hlm_loss loss;
    /* A prior has its nodes' values for a measurement, and its terms at them for information. */
    double *measurement, *information;
    /* The linear model, weight * |residual + jacobian step|^2. It follows the form's numbers. */
    double *weight, *residual, *jacobian;
};

#define HLM_FIRST_PRIOR ((uint64_t)1 << 63)

/* What a subtree knows of its component. */
typedef struct {
    int64_t factors;
    hlm_node *first_pose, *last_held; /* by arrival, and then by id */
    bool anchored;
} hlm_tally;

struct hlm_clique {
    hlm_form passed;          /* the separator's nodes and rows, which come first in the front */
    int32_t node_count, size; /* of the whole front */
    int32_t child_count, edge_count;
    hlm_clique *parent, **children;
    hlm_clique *down; /* on a path that is being walked */
    hlm_edge **edges;
    hlm_tally tally;
    uint64_t solved_in, opened_in; /* passes */
    int64_t built_at;              /* its place in `built`, or HLM_NONE if the update found it */
    int64_t bytes;
    bool touchy; /* it or a descendant is nearly singular, and may magnify any change above */
    double told_strain; /* of its edges, when its children were last solved */
};

/* Memory that is kept from one pass to the next. */
typedef struct {
    void *memory;
    int64_t bytes;
} hlm_scratch;

enum {
    HLM_SCRATCH_PIVOTS,
    HLM_SCRATCH_ELEMENTS,
    HLM_SCRATCH_INDICES,
    HLM_SCRATCH_STRUCTURE,
    HLM_SCRATCH_FRONT,
    HLM_SCRATCH_SOLUTION, /* has room for the largest clique, so that reading cannot fail */
    HLM_SCRATCH_EVALUATION,
    HLM_SCRATCH_COUNT
};

/* Levenberg-Marquardt's progress. If its iterations run out, the next update goes on with it. */
typedef struct {
    bool under_way;
    bool rejected;  /* the last step */
    double damping; /* of the last step */
} hlm_descent;

/* What a failed update puts back at one stroke. */
typedef struct {
    hlm_incremental_info info;
    double mean_chi2; /* per factor, in the component that was last solved */
    double lost_chi2; /* of components that were marginalised whole */
    hlm_descent descent;
    const hlm_front_kernels *kernels;
} hlm_standing;

struct hlm_incremental {
    hlm_registry nodes, edges;
    hlm_problem *checker; /* holds the factor types, and briefly what is being added */
    uint64_t next_number, next_prior;
    uint64_t update, pass;              /* the numbers of those that are under way, or next */
    hlm_standing totals, totals_before; /* the latter from when the update began */
    double damping;                     /* of this pass, in shares of the diagonal */
    bool busy;                          /* a callback must not call in */
    bool lost;                          /* Gauss-Newton has gone astray */
    bool stalled;                       /* rather than out of iterations */

    /* Noted for the update. It adds its priors and their edges to the lists of edges. */
    hlm_list new_nodes, new_edges, refixed_nodes, leaving_nodes, leaving_edges;

    hlm_list postponed; /* the strained edges that the last update had no iteration left for */

    /* What the update has done. */
    hlm_journal journal;
    hlm_list built, retired; /* cliques */

    /* The work of a pass. */
    hlm_list strained, stale;          /* edges whose nodes should move; edges to linearize */
    hlm_list opened;                   /* cliques */
    hlm_list loose_nodes, loose_edges; /* those that are in no clique, and should be */
    hlm_list roots, stack;
    hlm_scratch scratch[HLM_SCRATCH_COUNT];

    const hlm_options *options; /* NULL between updates */
    hlm_options defaults;
    hlm_error error;
};

static inline hlm_status hlm_push(hlm_incremental *s, hlm_list *list, void *item) {
    if (!hlm_list_reserve(list, 1)) return HLM_FAIL_MEMORY(&s->error);
    hlm_list_append(list, item);
    return HLM_OK;
}

/* Call this before changing what outlasts the update. */
static inline hlm_status hlm_remember(hlm_incremental *s, void *memory, size_t size) {
    return hlm_journal_note(&s->journal, memory, size) ? HLM_OK : HLM_FAIL_MEMORY(&s->error);
}

/* Keeps the contents, and may move them. NULL if memory ran out. */
static inline void *hlm_scratch_for(hlm_incremental *s, int which, int64_t count, size_t size) {
    hlm_scratch *scratch = &s->scratch[which];
    const int64_t bytes = (count + 1) * (int64_t)size;
    return bytes <= scratch->bytes || hlm_reserve(&scratch->memory, &scratch->bytes, bytes, 1)
               ? scratch->memory
               : NULL;
}

/* Component i of the step from the node's present origin to its estimate. */
static inline double hlm_step_of(const hlm_incremental *s, const hlm_node *node, int32_t i) {
    return node->moved_in == s->pass || node->fixed ? 0 : node->step[i];
}

static inline bool hlm_is_pose(const hlm_node *node) {
    return node->space.manifold != HLM_VECTOR;
}

static inline bool hlm_is_prior(const hlm_edge *edge) {
    return edge->batch == HLM_NONE;
}

static inline bool hlm_is_built_in(const hlm_edge *edge) {
    return edge->batch != HLM_NONE && edge->batch < HLM_BUILT_IN_TYPES;
}

#endif
