/* Shares of a bundle against the whole, with threads for ranks. A hang is a failure too. */
#include <helmert/covariance.h>
#include <helmert/linear.h>
#include <helmert/ranks.h>
#include <pthread.h>
#include <unistd.h>

#include "support/allocator.h"
#include "support/bundles.h"
#include "support/near.h"

enum { MOST_RANKS = 5 };

typedef struct crowd crowd;

typedef struct {
    crowd *all;
    int32_t rank, stop_at;
    pthread_t thread;
    void *offered;
    double combined[1 << 13];
    hlm_problem *share;
    hlm_solver *solver;
    hlm_options *options;
    hlm_status status;
    hlm_summary summary;
} member;

struct crowd {
    int32_t count;
    pthread_barrier_t barrier;
    member members[MOST_RANKS];
};

static int32_t combine(void *user, double *numbers, int32_t count, int32_t operation) {
    member *self = user;
    if (count > HLM_COUNT_OF(self->combined)) return 1;
    self->offered = numbers;
    pthread_barrier_wait(&self->all->barrier);
    memcpy(self->combined, self->all->members[0].offered, (size_t)count * sizeof *numbers);
    for (int32_t rank = 1; rank < self->all->count; rank++)
        for (int32_t i = 0; i < count; i++) {
            const double other = ((double *)self->all->members[rank].offered)[i];
            double *own = &self->combined[i];
            *own = operation == HLM_RANKS_SUM ? *own + other : fmax(*own, other);
        }
    pthread_barrier_wait(&self->all->barrier);
    memcpy(numbers, self->combined, (size_t)count * sizeof *numbers);
    return 0;
}

static int32_t broadcast(void *user, void *bytes, int32_t count, int32_t root) {
    member *self = user;
    self->offered = bytes;
    pthread_barrier_wait(&self->all->barrier);
    if (self->rank != root) memcpy(bytes, self->all->members[root].offered, (size_t)count);
    pthread_barrier_wait(&self->all->barrier);
    return 0;
}

static int32_t stop_on_time(void *user, const hlm_iteration *iteration) {
    return iteration->iteration == ((member *)user)->stop_at;
}

static void *join_crowd(void *user) {
    member *self = user;
    const int32_t count = self->all->count;
    const hlm_ranks ranks = {sizeof ranks, self->rank, count, self->rank, count, 0,
                             combine,      broadcast,  self};
    self->status = hlm_problem_share(self->share, &ranks);
    if (self->status == HLM_OK) self->status = hlm_solver_create(self->share, &self->solver);
    hlm_solver_on_iteration(self->solver, stop_on_time, self);
    return NULL;
}

static void *solve_share(void *user) {
    member *self = user;
    self->status = hlm_solver_solve(self->solver, self->options);
    self->summary.size = sizeof self->summary;
    hlm_solver_get_summary(self->solver, &self->summary);
    return NULL;
}

/* Returns the status that all have come to. */
static hlm_status run_all(crowd *all, void *(*job)(void *)) {
    for (member *m = all->members + 1; m < all->members + all->count; m++)
        while (pthread_create(&m->thread, NULL, job, m) != 0) continue;
    job(all->members);
    for (member *m = all->members + 1; m < all->members + all->count; m++)
        pthread_join(m->thread, NULL);
    for (const member *m = all->members; m < all->members + all->count; m++) {
        assert_int_equal(m->status, all->members->status);
        assert_string_equal(hlm_solver_message(m->solver),
                            hlm_solver_message(all->members->solver));
    }
    return all->members->status;
}

static void copy_variable(const hlm_problem *whole, int32_t v, hlm_problem *share) {
    const hlm_variable *variable = &whole->variables[v];
    assert_int_equal(hlm_problem_add_variables(share, variable->manifold, variable->value_size, 1,
                                               &variable->id, value_of(whole, v)),
                     HLM_OK);
    assert_int_equal(hlm_problem_set_fixed(share, 1, &variable->id, variable->fixed), HLM_OK);
}

/* The first rank has few points, and so misses some cameras. A fifth has none. */
static int32_t owner_of(int32_t point, int32_t ranks) {
    return point < 2 || ranks == 1 ? 0 : 1 + point % HLM_MIN(ranks - 1, 3);
}

static hlm_problem *share_of(const hlm_problem *whole, int32_t points, int32_t rank,
                             int32_t ranks) {
    hlm_problem *share = new_problem();
    for (int32_t v = points; v < whole->variable_count; v++) copy_variable(whole, v, share);
    for (int32_t v = 0; v < points; v++)
        if (owner_of(v, ranks) == rank) copy_variable(whole, v, share);
    for (const hlm_batch *b = whole->batches; b < whole->batches + whole->batch_count; b++)
        for (int64_t f = 0; f < b->count; f++) {
            if (owner_of(b->variables[(f + 1) * b->arity - 1], ranks) != rank) continue;
            uint64_t ids[4];
            for (int32_t a = 0; a < b->arity; a++)
                ids[a] = whole->variables[b->variables[f * b->arity + a]].id;
            assert_int_equal(hlm_problem_add_factors(
                                 share, b->type, 1, ids, b->measurements + f * b->measurement_size,
                                 b->information + f * HLM_TRIANGLE(b->residual_size)),
                             HLM_OK);
        }
    return share;
}

static crowd *new_crowd(bundle_recipe recipe, int32_t count, hlm_options *options) {
    crowd *all = calloc(1, sizeof *all);
    assert_non_null(all);
    all->count = count;
    pthread_barrier_init(&all->barrier, NULL, (unsigned)count);
    hlm_problem *whole = bundle_problem(1, recipe);
    for (int32_t rank = 0; rank < count; rank++) {
        member *m = &all->members[rank];
        m->all = all, m->rank = rank, m->stop_at = HLM_NONE, m->options = options;
        m->share = share_of(whole, recipe.points, rank, count);
    }
    hlm_problem_destroy(whole);
    assert_int_equal(run_all(all, join_crowd), HLM_OK);
    return all;
}

static void destroy_crowd(crowd *all) {
    for (member *m = all->members; m < all->members + all->count; m++) {
        hlm_solver_destroy(m->solver);
        hlm_problem_destroy(m->share);
    }
    hlm_options_destroy(all->members->options);
    pthread_barrier_destroy(&all->barrier);
    free(all);
}

static void compare_with_whole(bundle_recipe recipe, int32_t count, hlm_options *options) {
    member alone = {.share = bundle_problem(1, recipe), .options = options};
    assert_int_equal(hlm_solver_create(alone.share, &alone.solver), HLM_OK);
    solve_share(&alone);
    crowd *all = new_crowd(recipe, count, options);
    assert_int_equal(run_all(all, solve_share), alone.status);
    assert_true(alone.summary.final_chi2 < 0.9 * alone.summary.initial_chi2);
    for (const member *m = all->members; m < all->members + count; m++) {
        assert_int_equal(m->summary.unknowns, alone.summary.unknowns);
        assert_int_equal(m->summary.linear_iterations, alone.summary.linear_iterations);
        assert_int_equal(m->summary.observations_behind, alone.summary.observations_behind);
        assert_near(m->summary.initial_chi2 / alone.summary.initial_chi2, 1, 1e-12);
        assert_near(m->summary.final_cost / alone.summary.final_cost, 1, 1e-6);
        for (int32_t v = 0; v < m->share->variable_count; v++) {
            const int32_t there = hlm_problem_find(alone.share, m->share->variables[v].id);
            assert_near(*value_of(m->share, v), *value_of(alone.share, there), 1e-3);
        }
    }
    hlm_solver_destroy(alone.solver);
    hlm_problem_destroy(alone.share);
    destroy_crowd(all);
}

static const bundle_recipe PLAIN = {.images = 9, .points = 60, .model = HLM_CAMERA_BAL};

/* Three iterations show any difference in the steps, which more of them would mend. */
static void shares_take_the_steps_of_the_whole(void **state) {
    (void)state;
    const bundle_recipe recipes[] = {
        PLAIN,
        {9, 60, HLM_CAMERA_OPENCV, .lenses = 2, .extras = WEIGHTS | POINT_PRIORS | SOME_FIXED},
        {7, 60, HLM_CAMERA_SIMPLE_PINHOLE, .more_models = 1, .lenses = 2, .sensors = 2},
        {9, 60, HLM_CAMERA_PINHOLE, .extras = CAMERAS_FIXED | BEHIND},
        {9, 60, HLM_CAMERA_BAL, .extras = POINTS_FIXED}};
    static const char *const choices[][2] = {
        {"method", "lm"}, {"method", "dogleg"}, {"loss", "huber"}, {"damping", "identity"}};
    for (int32_t r = 0, turn = 0; r < HLM_COUNT_OF(recipes); r++)
        for (int32_t c = 0; c < 2 * HLM_COUNT_OF(choices); c++, turn++)
            compare_with_whole(recipes[r], 1 + turn % MOST_RANKS,
                               OPTIONS("solver", c % 2 ? "dense-schur" : "iterative-schur",
                                       "linear-iterations", c % 2 ? "auto" : "6", "max-iterations",
                                       "3", choices[c / 2][0], choices[c / 2][1]));
}

static void all_stop_when_one_does(void **state) {
    (void)state;
    crowd *all = new_crowd(PLAIN, 3, NULL);
    all->members[1].stop_at = 2;
    assert_int_equal(run_all(all, solve_share), HLM_NOT_CONVERGED);
    assert_int_equal(all->members[2].summary.iterations, 2);
    all->members[1].stop_at = HLM_NONE;
    assert_int_equal(run_all(all, solve_share), HLM_OK);
    destroy_crowd(all);
}

static void expect_failure(crowd *all, hlm_status status, const char *words) {
    assert_int_equal(run_all(all, solve_share), status);
    assert_contains(hlm_solver_message(all->members->solver), words);
}

static void one_ranks_fault_reaches_all(void **state) {
    (void)state;
    crowd *all = new_crowd(PLAIN, 3, OPTIONS("solver", "dense-schur"));
    hlm_problem *last = all->members[2].share;
    double *lens = value_of(last, 0);
    const double kept = *lens;
    *lens += 1;
    expect_failure(all, HLM_BAD_INPUT, "cameras differ");
    *lens = kept;
    double *pixel = last->batches[HLM_BUILT_IN_TYPES].measurements, old_pixel = *pixel;
    *pixel = 1e200;
    expect_failure(all, HLM_NUMERICAL_FAILURE, "factor");
    *pixel = old_pixel;

    all->members[2].options = OPTIONS("solver", "iterative-schur");
    expect_failure(all, HLM_BAD_INPUT, "out of step");
    assert_int_equal(hlm_options_set(all->members[2].options, "solver", "cholesky"), HLM_OK);
    expect_failure(all, HLM_BAD_INPUT, "cannot share solver cholesky");
    hlm_options_destroy(all->members[2].options);
    all->members[2].options = all->members[0].options;
    assert_int_equal(run_all(all, solve_share), HLM_OK);

    const uint64_t pose = last->variables[PLAIN.images].id;
    assert_int_equal(
        hlm_problem_add_factors(last, HLM_SE3_POSITION_PRIOR, 1, &pose, (double[3]){0}, NULL),
        HLM_OK);
    expect_failure(all, HLM_BAD_INPUT, "only reprojections");
    destroy_crowd(all);
}

static void what_needs_the_whole_is_refused_without_the_others(void **state) {
    (void)state;
    crowd *all = new_crowd(PLAIN, 2, NULL);
    hlm_problem *share = all->members->share;
    hlm_covariance *covariance = NULL;
    hlm_matrices *owner = NULL;
    hlm_matrix jacobian = {.size = sizeof jacobian};
    assert_int_equal(hlm_covariance_create(share, &covariance), HLM_OK);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, NULL),
                     HLM_BAD_INPUT);
    assert_contains(hlm_covariance_message(covariance), "one rank's share");
    assert_int_equal(hlm_matrices_create(&owner), HLM_OK);
    assert_int_equal(hlm_matrices_linearize(owner, share, HLM_JACOBIAN, NULL, &jacobian, NULL),
                     HLM_BAD_INPUT);
    assert_contains(hlm_matrices_message(owner), "one rank's share");
    hlm_matrices_destroy(owner);
    hlm_covariance_destroy(covariance);
    destroy_crowd(all);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    skip_unless_allocations_can_fail();
    crowd *all = new_crowd(PLAIN, 3, OPTIONS("max-iterations", "1"));
    int32_t failures = 0;
    for (int64_t spared = 0; until_failure < 0; spared++) {
        until_failure = spared;
        const hlm_status status = run_all(all, solve_share);
        assert_true(status == HLM_OUT_OF_MEMORY || status <= HLM_NOT_CONVERGED);
        failures += status == HLM_OUT_OF_MEMORY;
    }
    until_failure = -1;
    assert_true(failures > 20);
    destroy_crowd(all);
}

int main(void) {
    alarm(120);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_take_the_steps_of_the_whole),
        cmocka_unit_test(all_stop_when_one_does), cmocka_unit_test(one_ranks_fault_reaches_all),
        cmocka_unit_test(what_needs_the_whole_is_refused_without_the_others),
        cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
