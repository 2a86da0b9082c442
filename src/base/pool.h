/* Threads that last for one solve.
 *
 * OpenMP is not used: its runtime exits the process when it cannot start a thread, and hangs in a
 * child after fork. */
#ifndef HLM_BASE_POOL_H
#define HLM_BASE_POOL_H

#include "base/common.h"

typedef struct hlm_pool hlm_pool;

/* `thread` is below the pool's size, and is 0 on the thread that made the call. */
typedef void (*hlm_task)(void *context, int32_t index, int32_t thread);

/* The processors that this process may run on. */
int32_t hlm_processor_count(void);

/* Starts as many of `threads` as the system allows. NULL is the valid pool of one thread. */
hlm_pool *hlm_pool_create(int32_t threads);
void hlm_pool_destroy(hlm_pool *pool);
int32_t hlm_pool_size(const hlm_pool *pool);

/* Runs tasks 0 to count - 1 and waits for them. They start in order, so a task may wait for an
 * earlier one. Tasks must not use the pool themselves. */
void hlm_pool_run(hlm_pool *pool, int32_t count, hlm_task task, void *context);

/* Runs `job` on the caller, where it may use the pool, and meanwhile `aside` on another thread,
 * where it may not. Without a free thread, `aside` runs afterwards. */
void hlm_pool_run_both(hlm_pool *pool, void (*job)(void *), void (*aside)(void *), void *context);

/* For a fresh array that tasks are about to fill side by side. Threads that meet on a new huge page
 * would each have the system clear one, so here every page gets a thread to itself. */
void hlm_pool_touch(hlm_pool *pool, void *array, size_t bytes);

/* Like memcpy. */
void hlm_pool_copy(hlm_pool *pool, void *to, const void *from, size_t bytes);

/* One turn of a loop that waits for another thread. `turns` starts at 0. */
void hlm_pause(uint32_t *turns);

#endif
