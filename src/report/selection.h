/* Which variables and factors a page shows. Past its limits, variables are thinned evenly, plain
 * edges are sampled, and of the marked ones the worst are kept. */
#ifndef HLM_REPORT_SELECTION_H
#define HLM_REPORT_SELECTION_H

#include "base/arena.h"
#include "report/parts.h"

typedef struct {
    double priority; /* its chi2, unless it is plain */
    const hlm_batch *batch;
    int32_t factor;
    int32_t ends[2]; /* its first and last variables that have positions, or HLM_NONE */
} hlm_shown_edge;

/* The `room` edges of highest priority among the `total` that were offered, from the top down. */
typedef struct {
    hlm_shown_edge *edges;
    int32_t count, room;
    int64_t total;
    double floor;
} hlm_shortlist;

enum { HLM_PLAIN_EDGES, HLM_HIGH_EDGES, HLM_REJECTED_EDGES, HLM_WORST_EDGES, HLM_EDGE_LISTS };

typedef struct {
    bool is_bundle;
    int32_t dimension;
    int32_t all_poses, all_points;
    int32_t poses, count; /* of the vertices: poses by rising id, and then points */
    int32_t *variable;    /* per vertex */
    uint8_t *is_joined;   /* per pose among them: whether odometry leads there from the last */
    int32_t *vertex;      /* per variable, or HLM_NONE */
    hlm_shortlist lists[HLM_EDGE_LISTS];
} hlm_selection;

/* False if memory ran out. */
bool hlm_select_shown(const hlm_subject *subject, hlm_arena *arena, hlm_selection *selection);

/* Whether item `index` is among `kept` that are spread evenly over `count`. */
static inline bool hlm_is_sampled(int64_t index, int64_t count, int64_t kept) {
    return index * kept % count < kept;
}

#endif
