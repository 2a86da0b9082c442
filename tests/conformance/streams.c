/* linear.h and bsr.h on a real card's memory and streams. */
#include <helmert/bsr.h>

#include "card.h"
#include "systems.h"

typedef struct {
    test_system system;
    hlm_matrix a;
    hlm_vectors b, x;
    void *stream, *arrays[8];
    int32_t array_count;
} card_case;

static void *on_card(card_case *c, const void *from, size_t bytes) {
    void **array = &c->arrays[c->array_count++];
    DRIVER(cuMemAlloc_v2, (void **, size_t), array, bytes);
    card_copy(*array, from, bytes);
    return *array;
}

static card_case open_case(void) {
    enum { NON_BLOCKING = 1 };
    if (!card_is_tested()) skip();
    card_enter();
    card_case c = {.system = system_definite(40, 3, 20, 80)};
    const int32_t n = c.system.rows;
    c.a = system_matrix(&c.system, HLM_CSR, HLM_LOWER, 1);
    c.a.starts = on_card(&c, c.a.starts, (n + 1) * sizeof(int32_t));
    c.a.column_indices = on_card(&c, c.a.column_indices, c.a.entries * sizeof(int32_t));
    c.a.values = on_card(&c, c.a.values, c.a.entries * sizeof(double));
    c.b = system_vector(on_card(&c, c.system.b, n * sizeof(double)), n);
    c.x = system_vector(on_card(&c, c.system.x, n * sizeof(double)), n);
    c.a.memory = c.b.memory = c.x.memory = HLM_DEVICE_MEMORY;
    DRIVER(cuStreamCreate, (void **, unsigned), &c.stream, NON_BLOCKING);
    return c;
}

static void fetch_x(card_case *c) {
    DRIVER(cuStreamSynchronize, (void *), c->stream);
    card_copy(c->system.x, c->x.values, c->system.rows * sizeof(double));
}

static double error_on_card(card_case *c) {
    fetch_x(c);
    return system_backward_error(&c->system);
}

static void close_case(card_case *c) {
    system_close(&c->system);
    for (int32_t i = 0; i < c->array_count; i++) DRIVER(cuMemFree_v2, (void *), c->arrays[i]);
    DRIVER(cuStreamDestroy_v2, (void *), c->stream);
}

static void streams_carry_a_solve_in_device_memory(void **state) {
    (void)state;
    card_case c = open_case();
    test_system *s = &c.system;
    assert_linear(s, system_analyse(s, &c.a, SETTINGS("device", "auto")), HLM_OK);
    assert_linear(s, hlm_linear_set_stream(s->linear, c.stream), HLM_OK);
    assert_linear(s, hlm_linear_factor_and_solve(s->linear, &c.a, &c.b, &c.x), HLM_OK);
    assert_near(error_on_card(&c), 0, 1e-14);

    hlm_vectors misplaced = c.b;
    misplaced.values = s->b;
    assert_linear(s, hlm_linear_solve(s->linear, &misplaced, &c.x), HLM_BAD_INPUT);
    assert_says(s, "not in the memory of cuda:0");
    card_copy((int32_t *)c.a.column_indices + 4, &(int32_t){1}, sizeof(int32_t));
    assert_linear(s, hlm_linear_factor(s->linear, &c.a), HLM_BAD_INPUT);
    assert_says(s, "pattern has changed");
    close_case(&c);
}

/* Capturing fails if a call waits or allocates, and a graph replays only this stream's work. */
static void streams_never_wait_without_checks(void **state) {
    (void)state;
    card_case c = open_case();
    test_system *s = &c.system;
    for (int32_t i = 3 * HLM_SOLVER_CHOLESKY; i < 3 * HLM_SOLVER_DENSE_SCHUR; i++) {
        if (i / 3 == HLM_SOLVER_CUDSS) continue;
        const char *solver = HLM_SOLVER_NAMES[i / 3], *precision = HLM_PRECISION_NAMES[i % 3];
        assert_linear(
            s,
            system_analyse(s, &c.a,
                           SETTINGS("solver", solver, "precision", precision, "checks", "off")),
            HLM_OK);
        assert_linear(s, hlm_linear_set_stream(s->linear, c.stream), HLM_OK);
        if (i / 3 == HLM_SOLVER_LU) /* the host chooses the pivots */
            assert_linear(s, hlm_linear_factor(s->linear, &c.a), HLM_OK);
        DRIVER(cuStreamBeginCapture_v2, (void *, int), c.stream, 0);
        assert_linear(s, hlm_linear_factor(s->linear, &c.a), HLM_OK);
        assert_linear(s, hlm_linear_solve(s->linear, &c.b, &c.x), HLM_OK);
        void *replay = card_end_capture(c.stream);
        for (int32_t again = 0; again < 2; again++) {
            s->b[7] += 1;
            card_copy(c.b.values, s->b, s->rows * sizeof(double));
            DRIVER(cuGraphLaunch, (void *, void *), replay, c.stream);
            const double error = error_on_card(&c);
            if (!(error <= (i % 3 == HLM_PRECISION_SINGLE ? 1e-3 : 1e-10)))
                fail_msg("%s in %s has a backward error of %g", solver, precision, error);
        }
        DRIVER(cuGraphExecDestroy, (void *), replay);
    }
    close_case(&c);
}

/* x = A b + A^T b, where the first rows are long enough to be cut. */
static void streams_replay_block_products_with_new_values(void **state) {
    (void)state;
    card_case c = open_case();
    test_system *s = &c.system;
    const int32_t n = s->rows;
    for (int32_t i = 0; i < 40 * n; i++) s->dense[i] += 1;
    hlm_matrix a = system_blocks(s, (block_form){20, .width = 3});
    double *values = (double *)a.values;
    const int64_t count = a.entries * 20 * 3;
    a.starts = on_card(&c, a.starts, (n / 20 + 1) * sizeof(int32_t));
    a.column_indices = on_card(&c, a.column_indices, a.entries * sizeof(int32_t));
    a.values = (double *)on_card(&c, values, (count + 1) * sizeof(double)) + 1;
    a.memory = HLM_DEVICE_MEMORY;
    hlm_bsr *bsr = NULL;
    hlm_options *options = tested_options(SETTINGS("device", "auto"));
    assert_int_equal(hlm_bsr_create(&bsr), HLM_OK);
    assert_int_equal(hlm_bsr_borrow(bsr, &a, options), HLM_OK);
    assert_int_equal(hlm_bsr_set_stream(bsr, c.stream), HLM_OK);
    DRIVER(cuStreamBeginCapture_v2, (void *, int), c.stream, 0);
    assert_int_equal(hlm_bsr_multiply(bsr, HLM_UNTRANSPOSED, 1, &c.b, 0, &c.x), HLM_OK);
    assert_int_equal(hlm_bsr_multiply(bsr, HLM_TRANSPOSED, 1, &c.b, 1, &c.x), HLM_OK);
    void *replay = card_end_capture(c.stream);
    for (int32_t scale = 2; scale <= 4; scale *= 2) {
        for (int64_t i = 0; i < count; i++) values[i] *= 2;
        card_copy((void *)a.values, values, count * sizeof(double));
        DRIVER(cuGraphLaunch, (void *, void *), replay, c.stream);
        fetch_x(&c);
        for (int32_t r = 0; r < n; r++) {
            double sum = 0;
            for (int32_t k = 0; k < n; k++) sum += (ENTRY(s, r, k) + ENTRY(s, k, r)) * s->b[k];
            assert_near(s->x[r], scale * sum, 1e-11);
        }
    }
    DRIVER(cuGraphExecDestroy, (void *), replay);
    hlm_bsr_destroy(bsr);
    hlm_options_destroy(options);
    close_case(&c);
}

int run_stream_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(streams_carry_a_solve_in_device_memory),
        cmocka_unit_test(streams_never_wait_without_checks),
        cmocka_unit_test(streams_replay_block_products_with_new_values),
    };
    return cmocka_run_group_tests_name("streams", cases, NULL, NULL);
}
