#ifndef HLM_PLAN_MINIMUM_DEGREE_H
#define HLM_PLAN_MINIMUM_DEGREE_H

#include "plan/pattern.h"

/* The vertices in SuiteSparse's approximate minimum degree order, or NULL if memory ran out. */
int32_t *hlm_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena);

#endif
