/* The dense LDLT and Givens solvers. Checks are off where refinement would hide a fault. */
#include "systems.h"

/* [H C^T; C 0], with the zeros first where `zeros_first`, or with no H at all. */
static test_system saddle(int32_t order, int32_t constraints, bool zeros_first, uint64_t seed) {
    test_system s = system_zero(order, order, seed++);
    for (int32_t r = 0; r < order; r++)
        for (int32_t c = 0; c <= r; c++) {
            const bool is_zero = zeros_first ? r < constraints : c >= order - constraints;
            if (!is_zero && (constraints > 0 || c < r))
                ENTRY(&s, r, c) = ENTRY(&s, c, r) = random_normal(&seed);
        }
    return s;
}

static void dense_ldlt_solves_indefinite_systems(void **state) {
    (void)state;
    static const int32_t orders[] = {2, 7, 32, 33, 66, 131, 400};
    for (int32_t i = 0; i < (tested.small ? 5 : HLM_COUNT_OF(orders)); i++) {
        test_system s = saddle(orders[i], i % 2 ? orders[i] / 3 : 0, i % 4 == 1, 40 + i);
        const bool single = i % 3 == 1;
        assert_linear(&s,
                      LINSOLVE(&s, "solver", "dense-ldlt", "checks", "off", "precision",
                               single ? "single" : "double", "threads", "2"),
                      HLM_OK);
        assert_near(system_backward_error(&s), 0, single ? 1e-5 : 1e-13);
        system_close(&s);
    }
}

static void dense_ldlt_refines_and_names_a_singular_row(void **state) {
    (void)state;
    test_system s = saddle(20, 6, true, 50);
    assert_linear(&s, LINSOLVE(&s, "solver", "dense-ldlt", "precision", "mixed"), HLM_OK);
    assert_false(s.summary.promoted);
    assert_near(system_backward_error(&s), 0, 1e-14);
    for (int32_t i = 0; i < s.rows; i++) ENTRY(&s, i, 9) = ENTRY(&s, 9, i) = 0;
    assert_linear(&s, LINSOLVE(&s, "solver", "dense-ldlt"), HLM_NUMERICAL_FAILURE);
    assert_int_equal(s.summary.failed_row, 9);
    system_close(&s);
}

static void dense_givens_finds_the_least_residual(void **state) {
    (void)state;
    static const int32_t shapes[][3] = {
        {1, 1, 0}, {12, 12, 3}, {21, 9, 2}, {6, 11, 4}, {500, 190, 3}};
    for (int32_t i = 0; i < (tested.small ? 4 : HLM_COUNT_OF(shapes)); i++) {
        test_system s = system_general(shapes[i][0], shapes[i][1], shapes[i][2], 60 + i);
        double *first = HLM_NEW(&s.arena, double, s.columns);
        assert_linear(&s, LINSOLVE(&s, "solver", "dense-givens", "checks", "off", "threads", "1"),
                      HLM_OK);
        assert_near(system_gradient(&s), 0, 1e-14);
        memcpy(first, s.x, (size_t)s.columns * sizeof *first);
        assert_linear(&s, LINSOLVE(&s, "solver", "dense-givens", "checks", "off", "threads", "3"),
                      HLM_OK);
        assert_memory_equal(first, s.x, (size_t)s.columns * sizeof *first);
        assert_linear(&s, LINSOLVE(&s, "solver", "dense-givens", "precision", "mixed"), HLM_OK);
        assert_true(!s.summary.promoted || s.rows < s.columns);
        assert_int_equal(s.summary.rank, HLM_MIN(s.rows, s.columns));
        assert_near(system_gradient(&s), 0, 1e-14);
        system_close(&s);
    }
}

static void dense_givens_finds_the_rank(void **state) {
    (void)state;
    test_system s = system_general(20, 10, 3, 70);
    for (int32_t r = 0; r < s.rows; r++) {
        ENTRY(&s, r, 3) = ENTRY(&s, r, 0) - 0.3 * ENTRY(&s, r, 2);
        ENTRY(&s, r, 6) = 0;
    }
    assert_linear(&s, LINSOLVE(&s, "solver", "dense-givens"), HLM_OK);
    assert_int_equal(s.summary.rank, 8);
    assert_true(s.x[3] == 0 && s.x[6] == 0);
    assert_near(system_gradient(&s), 0, 1e-14);
    system_close(&s);
}

int run_dense_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(dense_ldlt_solves_indefinite_systems),
        cmocka_unit_test(dense_ldlt_refines_and_names_a_singular_row),
        cmocka_unit_test(dense_givens_finds_the_least_residual),
        cmocka_unit_test(dense_givens_finds_the_rank),
    };
    return cmocka_run_group_tests_name("dense", cases, NULL, NULL);
}
