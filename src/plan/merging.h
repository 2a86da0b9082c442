/* Which neighbours in the elimination tree to factor together as one dense front. Merging stores
 * and multiplies some zeros, and saves the overhead of a front. */
#ifndef HLM_PLAN_MERGING_H
#define HLM_PLAN_MERGING_H

#include "plan/pattern.h"

/* Block columns with one row structure. Children come before their parents. */
typedef struct {
    int32_t parent;
    int32_t width; /* grows as it absorbs children */
    int32_t below;
    bool absorbed; /* by its parent */
} hlm_chain;

/* For the CPU: the least work. */
void hlm_merge_for_panels(int32_t count, hlm_chain *chains);

/* For a QR factorization: the least work, with more overhead per front on the GPU. */
void hlm_merge_for_strips(int32_t count, hlm_chain *chains, bool on_gpu);

/* For the GPU: the shortest way to the root. False if memory ran out. */
bool hlm_merge_for_tiles(int32_t count, hlm_chain *chains, hlm_arena *scratch);

#endif
