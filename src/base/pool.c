#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/chunks.h"
#include "base/clock.h"

/* Gaps between the stages of an iteration are far shorter than a sleep and a wake. */
static const double SPIN_SECONDS = 5e-3;
enum { TURNS_BEFORE_YIELD = 256, STACK_BYTES = 1 << 20 };

enum { ASIDE_NONE, ASIDE_OFFERED, ASIDE_RUNNING };

struct hlm_pool {
    /* The job. It stays as it is while any of its tasks is unfinished. */
    hlm_task task;
    void *context;
    int32_t count;
    atomic_int unclaimed, unfinished;

    void (*aside)(void *);
    void *aside_context;
    atomic_int aside_state;

    atomic_int sleepers, numbered;
    atomic_bool closing;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    int32_t worker_count;
    pthread_t workers[];
};

int32_t hlm_processor_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int32_t)online : 1;
}

void hlm_pause(uint32_t *turns) {
    if (++*turns > TURNS_BEFORE_YIELD) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void run_tasks(hlm_pool *pool, int32_t thread) {
    int left = atomic_load(&pool->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) continue;
        pool->task(pool->context, pool->count - left, thread);
        atomic_fetch_sub(&pool->unfinished, 1);
        left = atomic_load(&pool->unclaimed);
    }
}

static void run_aside(hlm_pool *pool) {
    int offered = ASIDE_OFFERED;
    if (atomic_load(&pool->aside_state) != offered ||
        !atomic_compare_exchange_strong(&pool->aside_state, &offered, ASIDE_RUNNING))
        return;
    pool->aside(pool->aside_context);
    atomic_store(&pool->aside_state, ASIDE_NONE);
}

static bool is_idle(hlm_pool *pool) {
    return atomic_load(&pool->unclaimed) == 0 && atomic_load(&pool->aside_state) != ASIDE_OFFERED &&
           !atomic_load(&pool->closing);
}

static void wait_for_job(hlm_pool *pool) {
    const double deadline = hlm_now() + SPIN_SECONDS;
    for (uint32_t turns = 0; turns <= TURNS_BEFORE_YIELD || hlm_now() < deadline; hlm_pause(&turns))
        if (!is_idle(pool)) return;
    pthread_mutex_lock(&pool->mutex);
    atomic_fetch_add(&pool->sleepers, 1);
    if (is_idle(pool)) pthread_cond_wait(&pool->wake, &pool->mutex);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->mutex);
}

static void wake_sleepers(hlm_pool *pool) {
    if (atomic_load(&pool->sleepers) == 0) return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
}

static void *work(void *argument) {
    hlm_pool *pool = argument;
    const int32_t thread = atomic_fetch_add(&pool->numbered, 1) + 1;
    while (!atomic_load(&pool->closing)) {
        run_aside(pool);
        run_tasks(pool, thread);
        wait_for_job(pool);
    }
    return NULL;
}

static void start_workers(hlm_pool *pool, int32_t count) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, callers; /* signals belong to the caller's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    while (pool->worker_count < count &&
           pthread_create(&pool->workers[pool->worker_count], &attributes, work, pool) == 0)
        pool->worker_count++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_attr_destroy(&attributes);
}

hlm_pool *hlm_pool_create(int32_t threads) {
    if (threads < 2) return NULL;
    hlm_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) return NULL;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);
    start_workers(pool, threads - 1);
    return pool;
}

void hlm_pool_destroy(hlm_pool *pool) {
    if (!pool) return;
    atomic_store(&pool->closing, true);
    wake_sleepers(pool);
    for (int32_t i = 0; i < pool->worker_count; i++) pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

int32_t hlm_pool_size(const hlm_pool *pool) {
    return pool ? pool->worker_count + 1 : 1;
}

void hlm_pool_run(hlm_pool *pool, int32_t count, hlm_task task, void *context) {
    if (!pool || count < 2) {
        for (int32_t index = 0; index < count; index++) task(context, index, 0);
        return;
    }
    pool->task = task;
    pool->context = context;
    pool->count = count;
    atomic_store(&pool->unfinished, count);
    atomic_store(&pool->unclaimed, count);
    wake_sleepers(pool);
    run_tasks(pool, 0);
    for (uint32_t turns = 0; atomic_load(&pool->unfinished) > 0;) hlm_pause(&turns);
}

void hlm_pool_run_both(hlm_pool *pool, void (*job)(void *), void (*aside)(void *), void *context) {
    if (!pool) {
        job(context);
        aside(context);
        return;
    }
    pool->aside = aside;
    pool->aside_context = context;
    atomic_store(&pool->aside_state, ASIDE_OFFERED);
    wake_sleepers(pool);
    job(context);
    run_aside(pool);
    for (uint32_t turns = 0; atomic_load(&pool->aside_state) != ASIDE_NONE;) hlm_pause(&turns);
}

static void touch_page(void *array, int32_t index, int32_t thread) {
    (void)thread;
    ((char *)array)[(size_t)index * HLM_HUGE_PAGE] = 0;
}

void hlm_pool_touch(hlm_pool *pool, void *array, size_t bytes) {
    if (pool) hlm_pool_run(pool, (int32_t)(bytes / HLM_HUGE_PAGE), touch_page, array);
}

typedef struct {
    char *to;
    const char *from;
    size_t bytes;
} copy;

static void copy_page(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const copy *c = context;
    const size_t first = (size_t)index * HLM_HUGE_PAGE;
    memcpy(c->to + first, c->from + first, HLM_MIN(c->bytes - first, HLM_HUGE_PAGE));
}

void hlm_pool_copy(hlm_pool *pool, void *to, const void *from, size_t bytes) {
    hlm_pool_run(pool, (int32_t)HLM_CEIL_DIV(bytes, HLM_HUGE_PAGE), copy_page,
                 &(copy){to, from, bytes});
}
