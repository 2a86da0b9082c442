/* The schedule of the CPU's left-looking factorization, in which each supernode is one panel.
 *
 * A panel gathers its own updates in an order that is fixed here, so the result does not depend on
 * the number of threads. */
#ifndef HLM_PLAN_PANELS_H
#define HLM_PLAN_PANELS_H

#include "plan/supernodes.h"

/* Wide enough for products near the processor's peak, and narrow enough to share out a front. */
enum { HLM_PANEL_WIDTH = 48 };

/* The rows of an earlier panel from `row` on update this one. */
typedef struct {
    int32_t source;
    int32_t run; /* the one that begins at `row` */
    int32_t row; /* within the source */
} hlm_update;

/* Consecutive panels for one thread: whole subtrees, or a single panel above them. */
typedef struct {
    int32_t first, end;
} hlm_panel_task;

typedef struct {
    int32_t *update_start; /* per panel, and one more */
    hlm_update *updates;
    int32_t task_count;
    hlm_panel_task *tasks; /* each needs only earlier ones */
    int32_t max_rows;      /* of any panel */
} hlm_panels;

/* False if memory ran out. */
bool hlm_panels_build(const hlm_supernodes *supernodes, hlm_arena *arena, hlm_arena *scratch,
                      hlm_panels *panels);

#endif
