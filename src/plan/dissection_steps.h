/* The steps of nested dissection, for its own files only. */
#ifndef HLM_PLAN_DISSECTION_STEPS_H
#define HLM_PLAN_DISSECTION_STEPS_H

#include "plan/dissection.h"

/* Levels that no search gives. A removed vertex is in a separator, and keeps that level. */
enum { HLM_REMOVED = INT32_MIN, HLM_UNREACHED = INT32_MAX };

/* Some vertices of a graph, whose other neighbours are all removed. So parts share the arrays that
 * go by vertex, and never write what another reads. */
typedef struct {
    hlm_block_graph graph;
    int32_t *level, *feeder, *previous; /* by vertex */
    int32_t count;
    int32_t *vertices, *queue, *spare, *separator; /* `count` entries of its own in each */
} hlm_part;

/* Eliminates vertices of low degree, and returns the graph that is left. `order` gets the former
 * and then, for each vertex that is left, its number in `graph`. Check the arena afterwards. */
hlm_block_graph hlm_peel(const hlm_block_graph *graph, hlm_arena *arena, int32_t *order);

/* Gives levels to the unreached vertices that `root` is connected to, breadth first. Lists them in
 * `queue` and returns their number. */
int32_t hlm_search_levels(const hlm_part *part, int32_t root, int32_t *queue);

/* For a connected part whose `vertices` and `level` are those of one search. Marks a separator as
 * removed, if there is one, and leaves two far-apart vertices first and last. */
bool hlm_remove_separator(const hlm_part *part);

/* For a part whose neighbours' levels differ by 1 at most, and 0 < low <= high < the last level.
 * Finds the fewest vertices that part the levels below `low` from those above `high`, and lists
 * them in `spare`. Returns their number, or 0 if that took too long. `*passed` becomes the weight
 * of the vertices between level low - 1 and the cut. */
int32_t hlm_find_minimum_cut(const hlm_part *part, int32_t low, int32_t high, int64_t *passed);

#endif
