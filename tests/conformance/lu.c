/* Solver lu, its pivoting, and `auto`'s way to it. */
#include "lu/matching.h"
#include "systems.h"

/* The strong entries are off the diagonal, and rows and columns are scaled by up to 10^spread. */
static test_system scrambled(int32_t n, int32_t per_row, double spread, uint64_t seed) {
    test_system plain = system_general(n, n, per_row, seed), s = system_zero(n, n, seed++);
    const int32_t shift = random_below(&seed, n);
    for (int32_t i = 0; i < n; i++) plain.x[i] = pow(10, spread * (2 * random_uniform(&seed) - 1));
    for (int32_t i = 0; i < n; i++) {
        const double scale = pow(10, spread * (2 * random_uniform(&seed) - 1));
        for (int32_t j = 0; j < n; j++)
            ENTRY(&s, i, j) = scale * ENTRY(&plain, (i + shift) % n, j) * plain.x[j];
        s.b[i] *= scale;
    }
    system_close(&plain);
    return s;
}

static void lu_solves_scrambled_systems_in_each_precision(void **state) {
    (void)state;
    static const char *const orderings[] = {"auto", "amd",     "colamd", "dissection",
                                            "rcm",  "natural", "auto"};
    uint64_t seed = 1;
    for (int32_t i = 0; i < (tested.small ? 9 : 63); i++) {
        const int32_t n = i < 3 ? i + 1 : 4 + random_below(&seed, tested.small ? 50 : 250);
        test_system s = scrambled(n, i % 4, i % 2 * (i % 3 == HLM_PRECISION_SINGLE ? 2 : 60), i);
        assert_linear(&s,
                      LINSOLVE(&s, "solver", "lu", "precision", HLM_PRECISION_NAMES[i % 3],
                               "ordering", orderings[i % 7]),
                      HLM_OK);
        const double enough = i % 3 == HLM_PRECISION_SINGLE ? 1e-5 : 1e-14;
        assert_near(system_backward_error(&s), 0, enough);
        if (i % 2 == 0) assert_true(s.summary.pivotings == 1 && !s.summary.promoted);
        const hlm_linear_summary first = s.summary;
        for (int32_t e = 0; e < n * n; e++) s.dense[e] *= 1 + 0.1 * random_uniform(&seed);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(system_backward_error(&s), 0, enough);
        if (i % 2 == 0) assert_true(s.summary.pivotings == 1 && s.summary.bytes == first.bytes);
        system_close(&s);
    }
}

static double best_product(const test_system *s, int32_t column,
                           uint32_t rows_taken) { // NOLINT(misc-no-recursion)
    double best = column == s->columns;
    for (int32_t row = 0; row < s->rows && column < s->columns; row++)
        if (!(rows_taken >> row & 1) && ENTRY(s, row, column) != 0)
            best = fmax(best, fabs(ENTRY(s, row, column)) *
                                  best_product(s, column + 1, rows_taken | 1U << row));
    return best;
}

static void lu_matches_the_largest_product(void **state) {
    (void)state;
    enum { N = 7 };
    uint64_t seed = 2;
    for (int32_t i = 0; i < 200; i++) {
        test_system s = system_zero(N, N, 0);
        for (int32_t e = 0; e < N * N; e++)
            if (random_uniform(&seed) < 0.45)
                s.dense[e] = i % 2 ? exp(5 * random_normal(&seed)) : -random_below(&seed, 4);
        const hlm_matrix a = system_matrix(&s, HLM_CSC, HLM_WHOLE, 0);
        const hlm_csr columns = {
            N, N, (int32_t)a.entries, a.starts, a.row_indices, (double *)a.values};
        int32_t unmatched = 0;
        const int32_t *row = hlm_match_and_scale(&columns, NULL, &s.arena, &unmatched);
        const double best = best_product(&s, 0, 0);
        assert_int_equal(unmatched == HLM_NONE, best > 0);
        double product = best > 0;
        for (int32_t column = 0; column < N && best > 0; column++) {
            product *= fabs(ENTRY(&s, row[column], column));
            for (int32_t e = a.starts[column]; e < a.starts[column + 1]; e++) {
                assert_true(fabs(columns.values[e]) <= 1);
                if (a.row_indices[e] == row[column]) assert_near(fabs(columns.values[e]), 1, 1e-12);
            }
        }
        assert_near(product, best, 1e-12 * best);
        system_close(&s);
    }
}

/* Refactors with the diagonal multiplied by `factor`. Its entries stay in the pattern. */
static hlm_status solve_with_diagonal(test_system *s, const hlm_matrix *a, double factor) {
    double *values = (double *)a->values;
    for (int32_t row = 0; row < s->rows; row++)
        for (int32_t e = a->starts[row]; e < a->starts[row + 1]; e++)
            if (a->column_indices[e] == row) ENTRY(s, row, row) = values[e] = factor * (20 + row);
    const hlm_vectors b = system_vector(s->b, s->rows), x = system_vector(s->x, s->rows);
    const hlm_status status = hlm_linear_factor_and_solve(s->linear, a, &b, &x);
    s->summary.size = sizeof s->summary;
    assert_int_equal(hlm_linear_get_summary(s->linear, &s->summary), HLM_OK);
    return status;
}

static void lu_pivots_again_when_its_pivots_are_spoilt(void **state) {
    (void)state;
    const double factors[] = {0, 1e-300, 1e-30, 1e-17};
    for (int32_t i = 0; i < (tested.small ? 4 : 12); i++) {
        test_system s = system_general(40, 40, 2, i);
        for (int32_t row = 0; row < 40; row++) ENTRY(&s, row, (row + 7) % 40) = 5;
        const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
        assert_linear(&s, system_analyse(&s, &a, SETTINGS("precision", HLM_PRECISION_NAMES[i % 3])),
                      HLM_OK);
        for (int32_t step = 0; step < 4; step++) {
            assert_linear(&s, solve_with_diagonal(&s, &a, step < 2 ? 1 + step : factors[i % 4]),
                          HLM_OK);
            assert_near(system_backward_error(&s), 0, i % 3 == HLM_PRECISION_SINGLE ? 1e-5 : 1e-14);
            assert_int_equal(s.summary.pivotings, step < 2 ? 1 : 2);
            assert_false(s.summary.promoted);
        }
        system_close(&s);
    }
}

/* Staying on the diagonal multiplies the last column by about two in each row. */
static void lu_is_judged_by_its_solution_however_pivots_grow(void **state) {
    (void)state;
    test_system s = system_zero(90, 90, 4);
    for (int32_t i = 0; i < s.rows; i++)
        for (int32_t j = 0; j < s.rows; j++)
            ENTRY(&s, i, j) = j == i || j == s.rows - 1 ? 1 : -(j < i);
    const hlm_status status = LINSOLVE(&s, "solver", "lu", "ordering", "natural");
    if (status == HLM_OK) assert_near(system_backward_error(&s), 0, 1e-8);
    assert_true(status == HLM_OK || status == HLM_NUMERICAL_FAILURE);
    system_close(&s);
}

static void lu_refuses_singular_matrices(void **state) {
    (void)state;
    for (int32_t i = 0; i < (tested.small ? 4 : 24); i++) {
        uint64_t seed = i;
        test_system s = system_general(i < 4 ? 30 : 30 * i, i < 4 ? 30 : 30 * i, 3, seed);
        for (int32_t row = 0; row < s.rows; row++) {
            double sum = 0;
            for (int32_t j = 0; j < s.rows; j++)
                sum += j == row ? 0 : (ENTRY(&s, row, j) = fabs(ENTRY(&s, row, j)));
            if (i % 4 == 0) ENTRY(&s, row, 9) = 0;
            if (i % 4 == 1) ENTRY(&s, row, 9) = 0.3 * ENTRY(&s, row, 2) - 0.7 * ENTRY(&s, row, 20);
            if (i % 4 >= 2) ENTRY(&s, row, row) = -sum;
        }
        assert_linear(&s, LINSOLVE(&s, "precision", i % 4 == 3 ? "mixed" : "double"),
                      HLM_NUMERICAL_FAILURE);
        assert_says(&s, "singular");
        if (i % 4 == 0) assert_int_equal(s.summary.failed_row, 9);
        system_close(&s);
    }
}

/* Rounding leaves a few of these a pivot above the floor, and a first correction that is small. */
static void lu_refuses_singular_matrices_however_rounding_falls(void **state) {
    (void)state;
    enum { N = 6 };
    uint64_t seed = 3;
    test_system s = system_zero(N, N, 1);
    for (int32_t e = 0; e < N * N; e++) s.dense[e] = 1;
    hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    a.values = s.dense;
    const hlm_vectors b = system_vector(s.b, N), x = system_vector(s.x, N);
    assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "lu")), HLM_OK);
    for (int32_t i = 0; i < (tested.small ? 4 : 1000); i++) {
        for (int32_t e = 0; e < N * N; e++) s.dense[e] = random_normal(&seed);
        assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_OK); /* for pivots to keep */
        for (int32_t row = 0; row < N; row++) {
            ENTRY(&s, row, 0) = 0;
            for (int32_t j = 1; j < N; j++) ENTRY(&s, row, 0) -= ENTRY(&s, row, j) *= 0.9 + j;
        }
        assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &b, &x), HLM_NUMERICAL_FAILURE);
    }
    system_close(&s);
}

static void lu_goes_on_after_a_singular_matrix(void **state) {
    (void)state;
    test_system s = system_zero(6, 6, 1);
    for (int32_t i = 0; i < 6; i++) ENTRY(&s, i, i) = ENTRY(&s, i, 5) = 1;
    const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    for (int32_t i = 0; i < 2; i++) {
        assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "lu")), HLM_OK);
        for (int32_t step = i; step < 4; step++)
            assert_linear(&s, solve_with_diagonal(&s, &a, step % 2),
                          step % 2 ? HLM_OK : HLM_NUMERICAL_FAILURE);
        assert_near(system_backward_error(&s), 0, 1e-15);
    }
    system_close(&s);
}

static void lu_is_autos_choice_for_what_is_not_definite(void **state) {
    (void)state;
    for (int32_t round = 0; round < 8; round++) {
        const int32_t i = round % 4;
        test_system s = system_definite(10, 2, 5, i);
        const int32_t formats[] = {HLM_CSR, HLM_CSC, HLM_COO, HLM_CSR},
                      part = i < 3 ? i : HLM_WHOLE;
        const hlm_vectors b = system_vector(s.b, s.rows), x = system_vector(s.x, s.rows);
        hlm_matrix a = system_matrix(&s, formats[i], part, i % 2);
        assert_linear(&s, system_analyse(&s, &a, SETTINGS("checks", round < 4 ? "on" : "off")),
                      HLM_OK);
        for (int32_t step = 0; step < 3; step++) {
            if (step == 1) ENTRY(&s, 4, i < 3 ? 4 : 5) *= -1;
            a = system_matrix(&s, formats[i], part, i % 2);
            assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &b, &x), HLM_OK);
            assert_near(system_backward_error(&s), 0, 1e-14);
            s.summary.size = sizeof s.summary;
            assert_int_equal(hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
            assert_string_equal(s.summary.solver, step == 0 ? "cholesky" : "lu");
        }
        system_close(&s);
    }
}

static void lu_repeats_its_bits_on_any_threads(void **state) {
    (void)state;
    const int32_t side = tested.small ? 7 : 45, n = side * side;
    test_system s = system_general(n, n, 0, 6);
    for (int32_t i = 0; i < n; i++)
        for (int32_t j = 0; j < n; j++)
            if (i != j && abs(i / side - j / side) + abs(i % side - j % side) < 3)
                ENTRY(&s, i, j) = 0.3 * sin(i + 3 * j);
    double *first = HLM_NEW(&s.arena, double, n);
    static const char *const threads[] = {"1", "2", "5"};
    for (int32_t i = 0; i < HLM_COUNT_OF(threads); i++) {
        assert_linear(&s, LINSOLVE(&s, "checks", "off", "threads", threads[i]), HLM_OK);
        assert_near(system_backward_error(&s), 0, 1e-11);
        if (i == 0) memcpy(first, s.x, n * sizeof *first);
        assert_memory_equal(s.x, first, n * sizeof *first);
    }
    system_close(&s);
}

int run_lu_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(lu_solves_scrambled_systems_in_each_precision),
        cmocka_unit_test(lu_matches_the_largest_product),
        cmocka_unit_test(lu_pivots_again_when_its_pivots_are_spoilt),
        cmocka_unit_test(lu_is_judged_by_its_solution_however_pivots_grow),
        cmocka_unit_test(lu_refuses_singular_matrices),
        cmocka_unit_test(lu_refuses_singular_matrices_however_rounding_falls),
        cmocka_unit_test(lu_goes_on_after_a_singular_matrix),
        cmocka_unit_test(lu_is_autos_choice_for_what_is_not_definite),
        cmocka_unit_test(lu_repeats_its_bits_on_any_threads),
    };
    return cmocka_run_group_tests_name("lu", cases, NULL, NULL);
}
