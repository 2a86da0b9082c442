/* The threads of a solve. Tasks only record, since assertions belong on the main thread. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/chunks.h"
#include "base/pool.h"
#include "support/near.h"

enum { MAX_TASKS = 40, MAX_THREADS = 8, SECONDS_UNTIL_HUNG = 120 };

typedef struct {
    pthread_t caller;
    int32_t size;
    int32_t runs[MAX_TASKS];
    atomic_int busy[MAX_THREADS], faults, turn;
} job;

static void record(void *context, int32_t index, int32_t thread) {
    job *j = context;
    const bool on_caller = pthread_equal(pthread_self(), j->caller);
    if (thread < 0 || thread >= j->size || on_caller != (thread == 0)) {
        j->faults++;
        return;
    }
    j->faults += j->busy[thread]++;
    j->runs[index]++;
    j->busy[thread]--;
}

static void wait_for_the_one_before(void *context, int32_t index, int32_t thread) {
    job *j = context;
    for (uint32_t turns = 0; j->turn != index;) hlm_pause(&turns);
    record(j, index, thread);
    j->turn++;
}

/* This ends only if each task has a thread of its own. */
static void wait_for_all(void *context, int32_t index, int32_t thread) {
    job *j = context;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    j->faults += sigismember(&blocked, SIGALRM) != (thread != 0);
    j->turn++;
    for (uint32_t turns = 0; j->turn < j->size;) hlm_pause(&turns);
    record(j, index, thread);
}

static void check_job(hlm_pool *pool, int32_t count, hlm_task task) {
    job j = {.caller = pthread_self(), .size = hlm_pool_size(pool)};
    hlm_pool_run(pool, count, task, &j);
    assert_int_equal(j.faults, 0);
    for (int32_t index = 0; index < MAX_TASKS; index++)
        assert_int_equal(j.runs[index], index < count);
}

static void check_jobs(int32_t jobs, hlm_task task) {
    for (int32_t threads = 1; threads <= MAX_THREADS; threads++) {
        hlm_pool *pool = hlm_pool_create(threads);
        assert_int_equal(hlm_pool_size(pool), threads);
        for (int32_t i = 0; i < jobs; i++) check_job(pool, i * 7 % MAX_TASKS, task);
        hlm_pool_destroy(pool);
    }
}

static void each_task_runs_once(void **unused) {
    (void)unused;
    check_jobs(500, record);
}

static void a_task_may_wait_for_an_earlier_one(void **unused) {
    (void)unused;
    check_jobs(6, wait_for_the_one_before);
}

static void workers_wake_from_sleep_and_take_no_signals(void **unused) {
    (void)unused;
    hlm_pool *pool = hlm_pool_create(4);
    for (int i = 0; i < 3; i++) {
        check_job(pool, 4, wait_for_all);
        usleep(20000); /* longer than workers spin */
    }
    hlm_pool_destroy(pool);
}

typedef struct {
    hlm_pool *pool;
    job inner;
    atomic_int aside_runs;
    atomic_bool job_done;
} pair;

/* With a second thread, each of the two waits for the other. */
static void use_the_pool(void *context) {
    pair *both = context;
    for (uint32_t turns = 0; both->pool && !both->aside_runs;) hlm_pause(&turns);
    both->inner.faults += !pthread_equal(pthread_self(), both->inner.caller);
    hlm_pool_run(both->pool, MAX_TASKS, record, &both->inner);
    both->job_done = true;
}

static void outlast_the_job(void *context) {
    pair *both = context;
    both->aside_runs++;
    for (uint32_t turns = 0; !both->job_done;) hlm_pause(&turns);
    usleep(1000);
    both->aside_runs++;
}

static void a_job_may_use_the_pool_while_another_runs_aside(void **unused) {
    (void)unused;
    for (int32_t threads = 1; threads <= 4; threads++) {
        hlm_pool *pool = hlm_pool_create(threads);
        for (int i = 0; i < 5; i++) {
            pair both = {.pool = pool, .inner = {.caller = pthread_self(), .size = threads}};
            hlm_pool_run_both(pool, use_the_pool, outlast_the_job, &both);
            assert_int_equal(both.aside_runs, 2);
            assert_int_equal(both.inner.faults, 0);
            for (int32_t t = 0; t < MAX_TASKS; t++) assert_int_equal(both.inner.runs[t], 1);
        }
        hlm_pool_destroy(pool);
    }
}

static void fill_an_arena(void *context, int32_t index, int32_t thread) {
    (void)thread;
    hlm_arena arena = {0};
    const int32_t count = 4000 << 2 * (index % 5);
    int32_t *own = HLM_NEW(&arena, int32_t, count), faults = !own;
    for (int32_t i = 0; own && i < count; i += 512) own[i] = index;
    sched_yield();
    for (int32_t i = 0; own && i < count; i += 512) faults += own[i] != index;
    hlm_arena_release(&arena);
    *(atomic_int *)context += faults;
}

static void threads_never_get_the_same_chunk(void **unused) {
    (void)unused;
    atomic_int faults = 0;
    hlm_pool *pool = hlm_pool_create(4);
    hlm_pool_run(pool, 500, fill_an_arena, &faults);
    hlm_pool_destroy(pool);
    assert_int_equal(faults, 0);
}

static void an_unused_pool_closes(void **unused) {
    (void)unused;
    for (int i = 0; i < 50; i++) check_jobs(0, record);
}

static void a_copy_takes_all_of_its_bytes_and_no_more(void **unused) {
    (void)unused;
    enum { ROOM = 2 * HLM_HUGE_PAGE + 10 };
    static const size_t sizes[] = {0, 1, HLM_HUGE_PAGE, ROOM - 1};
    static uint8_t from[ROOM], to[ROOM];
    for (int32_t i = 0; i < ROOM; i++) from[i] = (uint8_t)(1 + i % 251);
    hlm_pool *pool = hlm_pool_create(3);
    for (int32_t i = 0; i < HLM_COUNT_OF(sizes); i++) {
        hlm_pool_copy(pool, to, from, sizes[i]);
        assert_memory_equal(to, from, sizes[i]);
        assert_int_equal(to[sizes[i]], 0);
    }
    hlm_pool_destroy(pool);
}

int main(void) {
    alarm(SECONDS_UNTIL_HUNG);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(a_task_may_wait_for_an_earlier_one),
        cmocka_unit_test(workers_wake_from_sleep_and_take_no_signals),
        cmocka_unit_test(a_job_may_use_the_pool_while_another_runs_aside),
        cmocka_unit_test(threads_never_get_the_same_chunk),
        cmocka_unit_test(an_unused_pool_closes),
        cmocka_unit_test(a_copy_takes_all_of_its_bytes_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
