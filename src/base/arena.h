/* Memory that is released all at once. A zeroed arena is empty and ready.
 *
 * Failure is sticky, so a function takes all of its arrays and then tests `failed` once. */
#ifndef HLM_BASE_ARENA_H
#define HLM_BASE_ARENA_H

#include "base/common.h"

typedef struct {
    struct hlm_chunk *chunks;
    char *next, *end; /* what is left of the chunk that small arrays share */
    size_t size;      /* of all chunks */
    size_t taken;     /* what was asked of them */
    bool failed;
} hlm_arena;

/* Aligned to a cache line. NULL on failure; never NULL otherwise, even for no elements. */
void *hlm_arena_take(hlm_arena *arena, int64_t count, size_t element_size);
void *hlm_arena_take_filled(hlm_arena *arena, int64_t count, size_t element_size, int byte);
void *hlm_arena_copy(hlm_arena *arena, const void *array, int64_t count, size_t element_size);
void hlm_arena_release(hlm_arena *arena);

/* For an arena that outlives a public call, so that one call's failure is not the next one's too.
 */
static inline void hlm_arena_forget_failure(hlm_arena *arena) {
    arena->failed = false;
}

#define HLM_NEW(arena, type, count) ((type *)hlm_arena_take((arena), (count), sizeof(type)))
#define HLM_NEW_ZEROED(arena, type, count)                                                         \
    ((type *)hlm_arena_take_filled((arena), (count), sizeof(type), 0))
/* Indices that all start as HLM_NONE. */
#define HLM_NEW_UNSET(arena, count)                                                                \
    ((int32_t *)hlm_arena_take_filled((arena), (count), sizeof(int32_t), 0xff))

/* Makes room for `count` elements in an array from malloc, growing it geometrically. On failure
 * the array stays as it was. `array` is the address of the pointer. */
bool hlm_reserve(void *array, int64_t *capacity, int64_t count, size_t element_size);

#endif
