/* The public linear solver's forms of input and its calls, with Cholesky as the method. */
#include "systems.h"

static hlm_status solve_with(test_system *s, const hlm_matrix *a) {
    const hlm_vectors b = system_vector(s->b, s->rows), x = system_vector(s->x, s->columns);
    memset(s->x, 0, (size_t)s->columns * sizeof *s->x);
    return hlm_linear_factor_and_solve(s->linear, a, &b, &x);
}

static void linear_takes_every_format(void **state) {
    (void)state;
    test_system s = system_definite(9, 3, 6, 1);
    for (int32_t form = 0; form < 18; form++) {
        const hlm_matrix a = system_matrix(&s, form % 3, form / 3 % 3, form / 9);
        assert_linear(&s, system_analyse(&s, &a, SETTINGS(NULL)), HLM_OK);
        assert_linear(&s, solve_with(&s, &a), HLM_OK);
        assert_near(system_backward_error(&s), 0, 1e-14);
    }
    system_close(&s);
}

static void linear_adds_up_repeated_entries_in_any_order(void **state) {
    (void)state;
    test_system s = system_zero(3, 3, 2);
    ENTRY(&s, 0, 0) = 4, ENTRY(&s, 1, 1) = 3, ENTRY(&s, 2, 2) = 2;
    ENTRY(&s, 0, 2) = ENTRY(&s, 2, 0) = 1;
    /* The zero at (1, 0) has no mirror. */
    const int32_t rows[] = {2, 0, 1, 2, 0, 2, 0, 1}, columns[] = {2, 0, 1, 0, 2, 0, 0, 0};
    const double values[] = {2, 1, 3, 0.25, 1, 0.75, 3, 0};
    const hlm_matrix a = {sizeof a,
                          HLM_COO,
                          .rows = 3,
                          .columns = 3,
                          .entries = 8,
                          .row_indices = rows,
                          .column_indices = columns,
                          .values = values};
    assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "cholesky")), HLM_OK);
    assert_linear(&s, solve_with(&s, &a), HLM_OK);
    assert_near(system_backward_error(&s), 0, 1e-15);
    system_close(&s);
}

static void linear_solves_in_every_order_and_precision(void **state) {
    (void)state;
    static const char *const orderings[] = {"amd", "colamd", "dissection", "rcm", "natural"};
    for (int32_t i = 0; i < (tested.small ? 5 : 15); i++) {
        test_system s = system_definite(tested.small ? 40 : 150, 1 + i % 4, 40, 10 + i);
        const char *ordering = orderings[i % 5], *precision = HLM_PRECISION_NAMES[i % 3];
        const double tolerance = i % 3 == 2 ? 1e-5 : 1e-14;
        assert_linear(&s, LINSOLVE(&s, "ordering", ordering, "precision", precision), HLM_OK);
        assert_string_equal(s.summary.solver, "cholesky");
        assert_string_equal(s.summary.ordering, ordering);
        assert_true(!s.summary.promoted && (s.summary.refinements > 0) >= (i % 3 == 1));
        assert_near(system_backward_error(&s), 0, tolerance);
        assert_near(s.summary.backward_error, system_backward_error(&s), 1e-15);
        for (int32_t r = 0; r < s.rows; r++) ENTRY(&s, r, r) += 1, s.b[r] += 1;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(system_backward_error(&s), 0, tolerance);
        system_close(&s);
    }
}

/* Refinement would hide a wrong substitution. */
static void linear_substitutes_rightly_without_checks(void **state) {
    (void)state;
    /* On the CPU, the first three have short columns. */
    static const int32_t sizes[] = {1, 2, 3, 5, 3};
    for (int32_t i = 0; i < 10; i += tested.small ? 3 : 1) {
        test_system s =
            system_definite(tested.small ? 45 : 200, sizes[i / 2], i < 6 ? 15 : 60, 30 + i);
        const char *solver = i < 8 ? "cholesky" : "dense-cholesky";
        const char *precision = i % 2 ? "single" : "double";
        assert_linear(&s, LINSOLVE(&s, "solver", solver, "precision", precision, "checks", "off"),
                      HLM_OK);
        assert_true(isnan(s.summary.backward_error) && s.summary.refinements == 0);
        assert_near(system_backward_error(&s), 0, i % 2 ? 2e-5 : 4e-14);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(system_backward_error(&s), 0, i % 2 ? 2e-5 : 4e-14);
        if (i >= 8) assert_int_equal(s.summary.factor_nonzeros, HLM_TRIANGLE(s.rows));
        system_close(&s);
    }
}

static void linear_orderings_do_their_job(void **state) {
    (void)state;
    enum { ORDER = 60, STEP = 23 };
    test_system s = system_zero(ORDER, ORDER, 3);
    int32_t path[ORDER];
    for (int32_t i = 0; i < ORDER; i++) {
        path[i] = (i * STEP + 7) % ORDER;
        ENTRY(&s, path[i], path[i]) = 3;
        if (i > 0) ENTRY(&s, path[i], path[i - 1]) = ENTRY(&s, path[i - 1], path[i]) = -1;
    }
    static const char *const without_fill[] = {"rcm", "amd", "colamd"};
    for (int32_t i = 0; i < HLM_COUNT_OF(without_fill); i++) {
        assert_linear(&s, LINSOLVE(&s, "ordering", without_fill[i]), HLM_OK);
        assert_int_equal(s.summary.factor_nonzeros, 2 * ORDER - 1);
    }
    assert_linear(&s, LINSOLVE(&s, "ordering", "natural"), HLM_OK);
    assert_true(s.summary.factor_nonzeros > 2 * ORDER);

    const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    hlm_options *options = tested_options(SETTINGS(NULL));
    assert_linear(&s, hlm_linear_set_order(s.linear, ORDER, path), HLM_OK);
    assert_linear(&s, hlm_linear_analyse(s.linear, &a, options), HLM_OK);
    path[3] = path[4];
    assert_linear(&s, hlm_linear_set_order(s.linear, ORDER, path), HLM_OK);
    assert_linear(&s, hlm_linear_analyse(s.linear, &a, options), HLM_BAD_INPUT);
    assert_says(&s, "twice");
    assert_linear(&s, system_solve_apart(&s), HLM_OK); /* the earlier analysis stands */
    assert_string_equal(s.summary.ordering, "given");
    assert_int_equal(s.summary.factor_nonzeros, 2 * ORDER - 1);
    assert_near(system_backward_error(&s), 0, 1e-15);
    hlm_options_destroy(options);
    system_close(&s);
}

static void linear_finds_blocks_even_with_their_zeros_dropped(void **state) {
    (void)state;
    test_system s = system_definite(14, 6, 5, 4);
    assert_linear(&s, LINSOLVE(&s, NULL), HLM_OK);
    assert_int_equal(s.summary.blocks, 14);
    uint64_t seed = 5;
    for (int32_t r = 0; r < s.rows; r++) {
        ENTRY(&s, r, r) += 100;
        for (int32_t c = 0; c < r; c++)
            if (random_uniform(&seed) < 0.2) ENTRY(&s, r, c) = ENTRY(&s, c, r) = 0;
    }
    assert_linear(&s, LINSOLVE(&s, NULL), HLM_OK);
    assert_int_equal(s.summary.blocks, 14);
    assert_near(system_backward_error(&s), 0, 1e-14);
    system_close(&s);
}

static void linear_solves_many_float_vectors_in_place(void **state) {
    (void)state;
    enum { ORDER = 24, STRIDE = 27, COUNT = 3 };
    test_system s = system_definite(8, 3, 4, 6);
    hlm_matrix a = system_matrix(&s, HLM_CSC, HLM_UPPER, 1);
    float *values = HLM_NEW(&s.arena, float, a.entries), given[COUNT * STRIDE], x[COUNT * STRIDE];
    for (int32_t e = 0; e < a.entries; e++) values[e] = (float)((const double *)a.values)[e];
    for (int32_t i = 0; i < ORDER * ORDER; i++) s.dense[i] = (double)(float)s.dense[i];
    for (int32_t i = 0; i < COUNT * STRIDE; i++) x[i] = given[i] = (float)(i % 7) - 2.5F;
    a.values = values, a.number = HLM_FLOAT;
    /* The emulated card shares the host's memory. */
    a.memory = tested.emulated ? HLM_DEVICE_MEMORY : HLM_HOST_MEMORY;
    const hlm_vectors both = {sizeof both, HLM_FLOAT, a.memory, COUNT, ORDER, STRIDE, x};
    assert_linear(&s, system_analyse(&s, &a, SETTINGS(NULL)), HLM_OK);
    assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &both, &both), HLM_OK);
    s.summary.size = sizeof s.summary;
    assert_linear(&s, hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
    assert_string_equal(s.summary.precision, "single");

    double r[COUNT * ORDER];
    hlm_vectors b = both, residuals = system_vector(r, ORDER);
    b.values = given, residuals.count = COUNT;
    assert_linear(&s, hlm_linear_residual(s.linear, &b, &both, &residuals), HLM_OK);
    for (int32_t v = 0; v < COUNT; v++) {
        double square = 0;
        for (int32_t i = 0; i < ORDER; i++) {
            s.b[i] = (double)given[v * STRIDE + i], s.x[i] = (double)x[v * STRIDE + i];
            square += r[v * ORDER + i] * r[v * ORDER + i];
        }
        assert_near(system_backward_error(&s), 0, 1e-6);
        assert_near(sqrt(square), system_residual(&s), 1e-12);
        assert_true(x[v * STRIDE + ORDER] == given[v * STRIDE + ORDER]);
    }
    system_close(&s);
}

/* A chain of springs that is held only by one of this stiffness. */
static test_system loose_chain(int32_t order, double stiffness) {
    test_system s = system_zero(order, order, 7);
    uint64_t seed = 8;
    ENTRY(&s, 0, 0) = stiffness;
    for (int32_t i = 1; i < order; i++) {
        const double spring = 1 + random_uniform(&seed);
        ENTRY(&s, i, i) += spring, ENTRY(&s, i - 1, i - 1) += spring;
        ENTRY(&s, i, i - 1) = ENTRY(&s, i - 1, i) = -spring;
    }
    return s;
}

static void linear_mixed_goes_over_to_double_when_it_must(void **state) {
    (void)state;
    test_system s = loose_chain(50, 1e-9);
    assert_linear(&s, LINSOLVE(&s, "precision", "mixed"), HLM_OK);
    assert_true(s.summary.promoted);
    assert_near(system_backward_error(&s), 0, 1e-14);
    system_close(&s);
}

/* The bare single-precision solutions of these are wrong by 1% to 100%, if there are any. */
static void linear_single_is_right_or_says_so(void **state) {
    (void)state;
    int32_t solved = 0;
    for (int32_t i = 0; i < 5; i++) {
        test_system s = loose_chain(50, 1e-4 / pow(4, i));
        assert_linear(&s, LINSOLVE(&s, NULL), HLM_OK);
        const double right = s.x[20];
        if (LINSOLVE(&s, "precision", "single") == HLM_OK) {
            assert_near(s.x[20] / right, 1, 1e-3);
            solved++;
        } else {
            assert_says(&s, "precision mixed or double");
        }
        system_close(&s);
    }
    assert_true(solved >= 2);
}

static void linear_scales_what_a_float_cannot_hold(void **state) {
    (void)state;
    test_system s = system_definite(10, 2, 4, 9);
    for (int32_t r = 0; r < s.rows; r++)
        for (int32_t c = 0; c < s.rows; c++) ENTRY(&s, r, c) *= pow(10, 30 * (r % 3 + c % 3) - 90);
    for (int32_t r = 0; r < s.rows; r++) s.b[r] *= pow(10, 30 * (r % 3) + 20);
    assert_linear(&s, LINSOLVE(&s, "precision", "mixed"), HLM_OK);
    assert_false(s.summary.promoted);
    assert_near(system_backward_error(&s), 0, 1e-14);
    system_close(&s);
}

/* The squares of these numbers overflow, or vanish. */
static void linear_solves_at_any_scale(void **state) {
    (void)state;
    static const int32_t powers[][2] = {{0, 660}, {0, -660}, {660, 660}, {-660, -660}, {-660, 0}};
    for (int32_t i = 15 * HLM_SOLVER_CHOLESKY; i < 15 * HLM_SOLVER_DENSE_SCHUR;
         i += tested.small ? 7 : 1) {
        if (i / 15 == HLM_SOLVER_CUDSS) continue; /* which may not be installed */
        const char *solver = HLM_SOLVER_NAMES[i / 15], *precision = HLM_PRECISION_NAMES[i % 3];
        const int32_t of_a = powers[i % 5][0], of_b = powers[i % 5][1];
        test_system s = hlm_is_least_squares(i / 15) ? system_general(6 + i % 2 * 3, 6, 2, i)
                                                     : system_definite(2, 3 + i % 2, 0, i);
        double expected[8];
        assert_linear(&s, LINSOLVE(&s, NULL), HLM_OK);
        memcpy(expected, s.x, (size_t)s.columns * sizeof *s.x);
        const double residual = s.summary.residual, tolerance = i % 3 == 2 ? 1e-3 : 1e-10;
        for (int32_t e = 0; e < s.rows * s.columns; e++) s.dense[e] = ldexp(s.dense[e], of_a);
        for (int32_t r = 0; r < s.rows; r++) s.b[r] = ldexp(s.b[r], of_b);
        assert_linear(&s, LINSOLVE(&s, "solver", solver, "precision", precision), HLM_OK);
        for (int32_t c = 0; c < s.columns; c++)
            assert_near(ldexp(s.x[c], of_a - of_b), expected[c], tolerance);
        assert_near(ldexp(s.summary.residual, -of_b), residual, tolerance);
        system_close(&s);
    }
}

static void linear_evens_out_either_rows_or_columns(void **state) {
    (void)state;
    enum { ORDER = 16 };
    for (int32_t i = 0; i < (tested.small ? 2 : 12); i++) {
        test_system s = system_general(ORDER, ORDER, 2, 40 + i);
        uint64_t seed = i;
        for (int32_t line = 0; line < ORDER; line++) {
            const double scale = ldexp(1, random_below(&seed, 120) - 60);
            for (int32_t k = 0; k < ORDER; k++)
                *(i % 2 ? &ENTRY(&s, line, k) : &ENTRY(&s, k, line)) *= scale;
            if (i % 2) s.b[line] *= scale;
        }
        assert_linear(&s, LINSOLVE(&s, "solver", i % 4 < 2 ? "qr" : "dense-givens"), HLM_OK);
        assert_int_equal(s.summary.rank, ORDER);
        assert_near(system_backward_error(&s), 0, 1e-13);
        system_close(&s);
    }
}

/* Each has a huge x whose backward error is tiny. */
static void linear_finds_no_solution_where_there_is_none(void **state) {
    (void)state;
    enum { ORDER = 8 };
    static const char *const solvers[] = {"cholesky", "dense-cholesky", "pcg", "dense-ldlt"};
    for (int32_t i = 0; i < (tested.small ? 12 : 600); i++) {
        test_system g = system_general(ORDER, ORDER - 1, ORDER, i);
        test_system s = system_zero(ORDER, ORDER, i);
        for (int32_t r = 0; r < ORDER; r++)
            for (int32_t c = 0; c < ORDER; c++)
                for (int32_t k = 0; k < g.columns; k++)
                    ENTRY(&s, r, c) += ENTRY(&g, r, k) * ENTRY(&g, c, k);
        const char *precision = i % 4 == 3 ? "single" : HLM_PRECISION_NAMES[i % 3];
        const hlm_status status = LINSOLVE(&s, "solver", solvers[i % 4], "precision", precision);
        assert_true(status == HLM_NUMERICAL_FAILURE || status == HLM_NOT_CONVERGED);
        system_close(&s);
        system_close(&g);
    }
}

/* The first half of the columns is barely independent, and the second would have done well. */
static void linear_wide_is_right_or_says_so(void **state) {
    (void)state;
    enum { ROWS = 6 };
    for (int32_t i = 0; i < 2; i++) {
        test_system s = system_zero(ROWS, 2 * ROWS, 50);
        for (int32_t r = 0; r < ROWS; r++) {
            ENTRY(&s, r, r) = 1e-3, ENTRY(&s, r, ROWS + r) = 1;
            if (r + 1 < ROWS) ENTRY(&s, r, r + 1) = 1;
        }
        if (LINSOLVE(&s, "solver", i ? "dense-qr" : "dense-givens") == HLM_OK)
            assert_near(system_residual(&s), 0, 1e-5);
        else
            assert_says(&s, "use solver cgls");
        assert_linear(&s, LINSOLVE(&s, "solver", "cgls"), HLM_OK);
        assert_near(system_residual(&s), 0, 1e-11);
        system_close(&s);
    }
}

static void linear_outlives_a_promotion_that_does_not_fit(void **state) {
    (void)state;
    if (!tested.emulated) skip();
    test_system s = loose_chain(50, 1e-9);
    const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    const hlm_vectors b = system_vector(s.b, s.rows), x = system_vector(s.x, s.rows);
    assert_linear(&s, system_analyse(&s, &a, SETTINGS("precision", "mixed")), HLM_OK);
    setenv("HELMERT_EMULATED_BYTES", "1", 1);
    assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &b, &x), HLM_OUT_OF_MEMORY);
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &x), HLM_BAD_INPUT);
    assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_OUT_OF_MEMORY);
    lift_memory_limit(NULL);
    assert_linear(&s, system_solve_apart(&s), HLM_OK);
    assert_true(s.summary.promoted);
    assert_near(system_backward_error(&s), 0, 1e-14);
    system_close(&s);
}

static void linear_names_the_row_that_is_not_definite(void **state) {
    (void)state;
    test_system s = system_definite(12, 3, 5, 11);
    ENTRY(&s, 17, 17) = -1;
    for (int32_t i = 0; i < 3; i++) {
        assert_linear(&s, LINSOLVE(&s, "solver", "cholesky", "precision", HLM_PRECISION_NAMES[i]),
                      HLM_NUMERICAL_FAILURE);
        assert_says(&s, "at row 17");
        assert_int_equal(s.summary.failed_row, 17);
    }
    const hlm_vectors b = system_vector(s.b, s.rows);
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &b), HLM_BAD_INPUT);
    assert_linear(&s, LINSOLVE(&s, "solver", "cholesky", "checks", "off"), HLM_OK);
    system_close(&s);

    s = loose_chain(50, 0);
    assert_linear(&s, LINSOLVE(&s, NULL), HLM_NUMERICAL_FAILURE);
    ENTRY(&s, 0, 0) += 1e-6;
    assert_linear(&s, LINSOLVE(&s, NULL), HLM_OK);
    assert_linear(&s, LINSOLVE(&s, "singular-below", "1e-5"), HLM_NUMERICAL_FAILURE);
    system_close(&s);
}

static void linear_refuses_bad_patterns(void **state) {
    (void)state;
    static const struct {
        int32_t starts[4], columns[4], part;
        const char *words;
    } cases[] = {{{0, 2, 3, 4}, {1, 0, 1, 2}, HLM_WHOLE, "unsorted or repeated"},
                 {{0, 2, 3, 4}, {0, 0, 1, 2}, HLM_WHOLE, "unsorted or repeated"},
                 {{0, 2, 3, 4}, {0, 3, 1, 2}, HLM_WHOLE, "column 3, is out of range"},
                 {{0, 2, 3, 4}, {-1, 0, 1, 2}, HLM_WHOLE, "out of range"},
                 {{1, 3, 4, 5}, {1, 2, 2, 3}, HLM_WHOLE, "must run from 0 to 4"},
                 {{0, 9, 3, 4}, {0, 1, 1, 2}, HLM_WHOLE, "never fall"},
                 {{0, 2, 3, 4}, {0, 1, 1, 2}, HLM_LOWER, "outside the triangle"},
                 {{0, 2, 3, 4}, {0, 1, 1, 2}, 7, "part is 7"}};
    test_system s = system_zero(3, 3, 12);
    for (int32_t i = 0; i < HLM_COUNT_OF(cases); i++) {
        const hlm_matrix a = {sizeof a,
                              .part = cases[i].part,
                              .rows = 3,
                              .columns = 3,
                              .entries = 4,
                              .starts = cases[i].starts,
                              .column_indices = cases[i].columns};
        assert_linear(&s, system_analyse(&s, &a, SETTINGS(NULL)), HLM_BAD_INPUT);
        assert_says(&s, cases[i].words);
    }
    assert_linear(&s, system_analyse(&s, NULL, SETTINGS(NULL)), HLM_BAD_INPUT);
    system_close(&s);

    s = system_general(5, 3, 1, 13);
    assert_linear(&s, LINSOLVE(&s, "solver", "cholesky"), HLM_BAD_INPUT);
    assert_says(&s, "needs a square matrix");
    assert_linear(&s, LINSOLVE(&s, "solver", "qr", "preconditioner", "jacobi"), HLM_BAD_INPUT);
    assert_says(&s, "no use for");
    assert_linear(&s, LINSOLVE(&s, "solver", "dense-schur"), HLM_BAD_INPUT);
    system_close(&s);
}

static void linear_refuses_calls_that_do_not_fit(void **state) {
    (void)state;
    test_system s = system_definite(6, 2, 2, 14);
    hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    hlm_vectors b = system_vector(s.b, s.rows);
    assert_int_equal(hlm_linear_create(&s.linear), HLM_OK);
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &b), HLM_BAD_INPUT);
    assert_says(&s, "hlm_linear_analyse first");
    a.memory = tested.emulated ? HLM_DEVICE_MEMORY : HLM_HOST_MEMORY;
    assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "cholesky")), HLM_OK);
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &b), HLM_BAD_INPUT);
    assert_says(&s, "hlm_linear_factor first");
    assert_linear(&s, hlm_linear_get_summary(s.linear, &(hlm_linear_summary){0}), HLM_BAD_INPUT);
    assert_says(&s, "no size");

    ((double *)a.values)[1] += 1e-6;
    assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_BAD_INPUT);
    assert_says(&s, "symmetric matrix, and row 1 differs");
    ((double *)a.values)[1] = (double)NAN;
    assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_BAD_INPUT);
    assert_says(&s, "not finite at row 0 and column 1");
    ((double *)a.values)[1] = ENTRY(&s, 0, 1) * (1 + 4e-16);
    ((int32_t *)a.column_indices)[1]++;
    assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_BAD_INPUT);
    assert_says(&s, "pattern has changed");
    a.starts = a.column_indices = NULL;
    assert_linear(&s, hlm_linear_factor(s.linear, &a), HLM_OK);

    hlm_vectors two = b, other = b;
    two.count = other.count = 2, other.number = HLM_FLOAT;
    assert_linear(&s, hlm_linear_residual(s.linear, &two, &two, &other), HLM_BAD_INPUT);
    assert_says(&s, "b and r share an array");

    b.length--;
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &b), HLM_BAD_INPUT);
    assert_says(&s, "b has 11 rows, and A is 12 x 12");
    b.length++, s.b[4] = (double)INFINITY;
    assert_linear(&s, hlm_linear_solve(s.linear, &b, &b), HLM_BAD_INPUT);
    assert_says(&s, "b is not finite at row 4");
    system_close(&s);
}

static void linear_dense_solvers_state_their_need(void **state) {
    (void)state;
    enum { ORDER = 1000000 };
    static const int32_t corner[] = {0};
    static const char *const solvers[] = {"dense-cholesky", "dense-qr", "dense-ldlt",
                                          "dense-givens"};
    const hlm_matrix a = {sizeof a,
                          HLM_COO,
                          HLM_LOWER,
                          .rows = ORDER,
                          .columns = ORDER,
                          .entries = 1,
                          .row_indices = corner,
                          .column_indices = corner};
    test_system s = system_zero(0, 0, 15);
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++) {
        assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", solvers[i])),
                      HLM_OUT_OF_MEMORY);
        assert_says(&s, " MB of ");
    }
    system_close(&s);
}

static void linear_solves_nothing_and_zeros(void **state) {
    (void)state;
    for (int32_t i = 0; i < 2 * HLM_SOLVER_DENSE_SCHUR; i++) {
        if (i / 2 == HLM_SOLVER_CUDSS) continue; /* which may not be installed */
        test_system s = system_definite(i % 2 * 3, 2, 0, 16);
        for (int32_t r = 0; r < s.rows; r++) s.b[r] = 0, s.x[r] = 1;
        assert_linear(&s, LINSOLVE(&s, "solver", HLM_SOLVER_NAMES[i / 2]), HLM_OK);
        for (int32_t r = 0; r < s.rows; r++) assert_true(s.x[r] == 0);
        system_close(&s);
    }
}

static void linear_gives_the_same_bits_on_any_threads(void **state) {
    (void)state;
    test_system s = system_definite(tested.small ? 20 : 800, 3, 100, 17);
    double *first = HLM_NEW(&s.arena, double, s.rows);
    assert_linear(&s, LINSOLVE(&s, "precision", "mixed", "threads", "1"), HLM_OK);
    memcpy(first, s.x, (size_t)s.rows * sizeof *first);
    assert_linear(&s, LINSOLVE(&s, "precision", "mixed", "threads", "3"), HLM_OK);
    assert_memory_equal(first, s.x, (size_t)s.rows * sizeof *first);
    system_close(&s);
}

int run_linear_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(linear_takes_every_format),
        cmocka_unit_test(linear_adds_up_repeated_entries_in_any_order),
        cmocka_unit_test(linear_solves_in_every_order_and_precision),
        cmocka_unit_test(linear_substitutes_rightly_without_checks),
        cmocka_unit_test(linear_orderings_do_their_job),
        cmocka_unit_test(linear_finds_blocks_even_with_their_zeros_dropped),
        cmocka_unit_test(linear_solves_many_float_vectors_in_place),
        cmocka_unit_test(linear_mixed_goes_over_to_double_when_it_must),
        cmocka_unit_test(linear_single_is_right_or_says_so),
        cmocka_unit_test(linear_scales_what_a_float_cannot_hold),
        cmocka_unit_test(linear_solves_at_any_scale),
        cmocka_unit_test(linear_evens_out_either_rows_or_columns),
        cmocka_unit_test(linear_finds_no_solution_where_there_is_none),
        cmocka_unit_test(linear_wide_is_right_or_says_so),
        cmocka_unit_test_teardown(linear_outlives_a_promotion_that_does_not_fit, lift_memory_limit),
        cmocka_unit_test(linear_names_the_row_that_is_not_definite),
        cmocka_unit_test(linear_refuses_bad_patterns),
        cmocka_unit_test(linear_refuses_calls_that_do_not_fit),
        cmocka_unit_test(linear_dense_solvers_state_their_need),
        cmocka_unit_test(linear_solves_nothing_and_zeros),
        cmocka_unit_test(linear_gives_the_same_bits_on_any_threads),
    };
    return cmocka_run_group_tests_name("linear", cases, NULL, NULL);
}
