#ifndef HLM_BASE_MEMORY_H
#define HLM_BASE_MEMORY_H

#include "base/arena.h"
#include "base/context.h"

/* The bytes that this process could still use, by the system's and its control group's account.
 * Linux grants far more than that, and kills whoever touches it. */
int64_t hlm_available_memory(void);

/* Gives each array its place in host memory. False if that ran out. */
bool hlm_arena_take_arrays(hlm_arena *arena, const hlm_array *arrays, int32_t count);

#endif
