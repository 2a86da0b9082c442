/* The linear solver by itself, on random block patterns with numbers of our own. */
#include "reference.h"
#include "support/patterns.h"

enum { LARGEST_DENSE_SOLVE = 500 };

typedef struct {
    session session;
    uint64_t *seed;
    const hlm_pattern *pattern;
    dense_system dense;
    hlm_normal_system blocks;
} linear_case;

static linear_case open_case(uint64_t *seed, pattern_recipe recipe) {
    linear_case c = {.session = session_open(pattern_problem(seed, recipe)), .seed = seed};
    c.blocks = session_linearize(&c.session);
    c.pattern = &c.session.solver->engine.layout.pattern;
    assert_int_equal(c.pattern->columns, recipe.count);
    c.dense = dense_zeros(&c.session, hlm_pattern_order(c.pattern));
    return c;
}

/* Adds v v^T for a random v on two block rows. */
static void add_outer_product(linear_case *c, int32_t i, int32_t j, const double *unit) {
    int32_t rows[256], count = 0;
    double v[HLM_COUNT_OF(rows)];
    for (int32_t r = c->pattern->offset[i]; r < c->pattern->offset[i + 1]; r++) rows[count++] = r;
    for (int32_t r = c->pattern->offset[j]; r < c->pattern->offset[j + 1] && i != j; r++)
        rows[count++] = r;
    for (int32_t k = 0; k < count; k++) v[k] = unit[rows[k]] * (2 * random_uniform(c->seed) - 1);
    for (int32_t k = 0; k < count; k++)
        for (int32_t l = 0; l < count; l++) *dense_at(c->dense, rows[k], rows[l]) += v[k] * v[l];
}

/* Positive definite without a dominant diagonal, in units that differ by six orders of magnitude.
 */
static void draw_numbers(linear_case *c) {
    const int32_t n = c->dense.order;
    double *unit = session_numbers(&c->session, n);
    memset(c->dense.matrix, 0, (size_t)n * n * sizeof(double));
    for (int32_t r = 0; r < n; r++) {
        unit[r] = pow(10, 6 * random_uniform(c->seed) - 3);
        *dense_at(c->dense, r, r) = 0.05 * unit[r] * unit[r];
        c->blocks.scale[r] = (1 + random_uniform(c->seed)) * unit[r] * unit[r];
        c->blocks.rhs[r] = c->dense.rhs[r] = unit[r] * random_normal(c->seed);
    }
    for (int32_t j = 0; j < c->pattern->columns; j++)
        for (int32_t b = c->pattern->start[j]; b < c->pattern->start[j + 1]; b++)
            for (int rank = 0; rank < 2; rank++) add_outer_product(c, c->pattern->row[b], j, unit);
}

/* Returns the row that failed. */
static int32_t solve_blocks(linear_case *c, double damping) {
    hlm_engine *engine = &c->session.solver->engine;
    dense_to_blocks(c->dense, c->pattern, c->blocks.matrix);
    for (int32_t r = 0; r < c->dense.order; r++) c->blocks.newton[r] = (double)NAN;
    int32_t failed_row = INT32_MAX;
    engine->context.pool = hlm_pool_create(engine->context.threads);
    const hlm_status status =
        engine->backend->solve_system(engine->work, c->blocks, damping, &failed_row);
    hlm_pool_destroy(engine->context.pool);
    engine->context.pool = NULL;
    assert_int_equal(status, HLM_OK);
    return failed_row;
}

/* Both errors are measured as if the diagonal had been scaled to ones. */
static void check_solve(linear_case *c, double damping) {
    draw_numbers(c);
    assert_int_equal(solve_blocks(c, damping), HLM_NONE);
    const int32_t n = c->dense.order;
    const double *x = c->blocks.newton;
    double *root = session_numbers(&c->session, n), length = 0;
    for (int32_t r = 0; r < n; r++) {
        root[r] = sqrt(*dense_at(c->dense, r, r) += damping * c->blocks.scale[r]);
        length = hypot(length, root[r] * x[r]);
    }
    for (int32_t r = 0; r < n; r++) {
        double residual = c->dense.rhs[r];
        for (int32_t k = 0; k < n; k++) residual -= *dense_at(c->dense, r, k) * x[k];
        const double backward_error = residual / (root[r] * length);
        assert_near(backward_error, 0, 2e-14);
    }
    if (n > LARGEST_DENSE_SOLVE) return;
    dense_solve(c->dense);
    for (int32_t r = 0; r < n; r++) assert_near(x[r], c->dense.rhs[r], 1e-10 * length / root[r]);
}

/* The second solve has other numbers, so that it can use nothing that the first has left behind. */
static hlm_front check_pattern(uint64_t *seed, pattern_recipe recipe) {
    linear_case c = open_case(seed, recipe);
    check_solve(&c, 0);
    check_solve(&c, 0.3);
    const hlm_analysis *analysis = &c.session.solver->engine.analysis;
    hlm_front most = {0};
    for (int32_t s = 0; s < analysis->supernodes.count && analysis->tiles.fronts; s++) {
        const hlm_front *front = &analysis->tiles.fronts[s];
        most.link_count = HLM_MAX(most.link_count, front->link_count);
        most.width = HLM_MAX(most.width, HLM_MIN(front->width, front->rest));
    }
    session_close(&c.session);
    return most;
}

static void cholesky_solves_random_patterns(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < (tested.small ? 3 : 8) * PATTERN_SHAPES; trial++)
        check_pattern(&seed, random_recipe(&seed, trial, tested.small ? 200 : 400));
}

static void cholesky_solves_each_block_size(void **unused) {
    (void)unused;
    static const int32_t sizes[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
                                    12, 31, 32, 33, 48, 49, 63, 64, 65, 100};
    uint64_t seed = 2;
    for (int32_t i = 0; i < HLM_COUNT_OF(sizes); i++) {
        const int32_t size = sizes[i];
        check_pattern(&seed, (pattern_recipe){CHAIN, 1, size, size});
        check_pattern(&seed, (pattern_recipe){GRID,
                                              size > 12      ? 4
                                              : tested.small ? 9
                                                             : 25,
                                              size, size});
    }
    check_pattern(&seed, (pattern_recipe){CHAIN, 5, 33, 100});
    check_pattern(&seed, (pattern_recipe){SCATTERED, 8, 1, 70});
}

static void cholesky_solves_fronts_with_many_children(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    const hlm_front most = check_pattern(&seed, (pattern_recipe){STAR, 80, 17, 20});
    if (strcmp(tested.device, "cuda") == 0) assert_true(most.link_count > 64);
    check_pattern(&seed, (pattern_recipe){STAR, 150, 1, 6});
}

static void cholesky_solves_wide_fronts(void **unused) {
    (void)unused;
    uint64_t seed = 4;
    check_pattern(&seed, (pattern_recipe){CLIQUE, 30, 1, 12});
    const hlm_front most = check_pattern(&seed, (pattern_recipe){LOBES, 48, 6, 12});
    if (strcmp(tested.device, "cuda") == 0) assert_true(most.width > 2 * HLM_TILE);
    check_pattern(&seed, (pattern_recipe){GRID, 144, 6, 6});
    if (tested.small) return;
    check_pattern(&seed, (pattern_recipe){LOBES, 20, 33, 100});
    check_pattern(&seed, (pattern_recipe){SCATTERED, 300, 1, 12});
}

/* Whatever the ordering, all that comes before the spoiled row is positive definite. */
static void cholesky_names_the_row_at_fault(void **unused) {
    (void)unused;
    uint64_t seed = 5;
    for (int32_t trial = 0; trial < PATTERN_SHAPES; trial++) {
        linear_case c = open_case(&seed, (pattern_recipe){(pattern_shape)trial, 20, 1, 9});
        const double spoilers[] = {-1, 0, (double)NAN};
        for (int32_t i = 0; i < HLM_COUNT_OF(spoilers); i++) {
            draw_numbers(&c);
            const int32_t row = random_below(&seed, c.dense.order);
            *dense_at(c.dense, row, row) *= spoilers[i];
            assert_int_equal(solve_blocks(&c, 0), row);
        }
        check_solve(&c, 0);
        session_close(&c.session);
    }
}

int run_cholesky_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(cholesky_solves_random_patterns),
        cmocka_unit_test(cholesky_solves_each_block_size),
        cmocka_unit_test(cholesky_solves_fronts_with_many_children),
        cmocka_unit_test(cholesky_solves_wide_fronts),
        cmocka_unit_test(cholesky_names_the_row_at_fault),
    };
    return cmocka_run_group_tests_name("cholesky", cases, NULL, NULL);
}
