/* pcg and cgls, against dense solves. */
#include "iterative.h"

/* From the weakest to the strongest. cgls has all but the last. */
static const char *const PRECONDITIONERS[] = {"none", "jacobi", "block-jacobi",
                                              "incomplete-cholesky"};
static const char *const PRECISIONS[] = {"double", "single"};

#define PCG(s, ...) LINSOLVE((s), "solver", "pcg", __VA_ARGS__)
#define CGLS(s, ...) LINSOLVE((s), "solver", "cgls", __VA_ARGS__)

static void add_to_diagonal(test_system *s, double amount) {
    for (int32_t i = 0; i < s->rows; i++) ENTRY(s, i, i) += amount;
}

/* A Jacobian of `size` rows for each of a chain's links and for as many more at random. */
static test_system jacobian(int32_t blocks, int32_t size, uint64_t seed) {
    test_system s = system_zero(2 * blocks * size, blocks * size, seed++);
    for (int32_t link = 0; link < 2 * blocks; link++) {
        const int32_t one = link % blocks;
        const int32_t other = (one + 1 + (link < blocks ? 0 : random_below(&seed, 5))) % blocks;
        for (int32_t i = 0; i < size * size; i++) {
            double *row = &ENTRY(&s, link * size + i / size, i % size);
            row[one * size] = random_normal(&seed) + 4 * (i / size == i % size);
            row[other * size] = random_normal(&seed);
        }
    }
    return s;
}

/* Gives the unknowns unlike units, and makes those of a block lean on each other. */
static void skew_unknowns(test_system *s, int32_t size, uint64_t seed) {
    double unit = 1;
    for (int32_t c = 0; c < s->columns; c++) {
        const double lean = c % size ? 0.8 : 0;
        if (c % size == 0) unit = exp2(4 * random_uniform(&seed));
        for (int32_t r = 0; r < s->rows; r++)
            ENTRY(s, r, c) = unit * ENTRY(s, r, c) + lean * ENTRY(s, r, c - (c % size > 0));
        for (int32_t j = 0; j < s->columns && s->rows == s->columns; j++)
            ENTRY(s, c, j) = unit * ENTRY(s, c, j) + lean * ENTRY(s, c - (c % size > 0), j);
    }
}

static void krylov_pcg_agrees_with_a_dense_solve(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(8, 56); i++) {
        test_system s = system_definite(sized(6, 40), 1 + i % 7, sized(4, 40), 100 + i);
        const bool single = i / 4 % 2;
        add_to_diagonal(&s, 2);
        assert_linear(&s,
                      PCG(&s, "preconditioner", PRECONDITIONERS[i % 4], "precision",
                          PRECISIONS[single], "linear-tolerance", single ? "1e-4" : "1e-12"),
                      HLM_OK);
        assert_string_equal(s.summary.preconditioner, PRECONDITIONERS[i % 4]);
        assert_int_equal(s.summary.refinements, 0);
        assert_near(relative_error(&s), 0, single ? 3e-3 : 1e-10);
        add_to_diagonal(&s, 20);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(relative_residual(&s), 0, single ? 1e-4 : 1e-12);
        system_close(&s);
    }
}

static void krylov_cgls_agrees_with_a_dense_solve(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(6, 42); i++) {
        test_system s = jacobian(sized(7, 30), 1 + i % 7, 200 + i);
        const bool single = i / 3 % 2;
        assert_linear(&s,
                      CGLS(&s, "preconditioner", PRECONDITIONERS[i % 3], "precision",
                           PRECISIONS[single], "linear-tolerance", single ? "1e-4" : "1e-12"),
                      HLM_OK);
        assert_int_equal(s.summary.refinements, 0);
        assert_near(relative_error(&s), 0, single ? 3e-3 : 1e-10);
        system_close(&s);
    }
}

static void krylov_preconditioners_each_save_iterations(void **state) {
    (void)state;
    test_system systems[] = {system_definite(sized(12, 80), 3, sized(6, 40), 1),
                             jacobian(sized(12, 80), 3, 2)};
    add_to_diagonal(&systems[0], 2);
    for (int32_t cgls = 0; cgls < 2; cgls++) {
        test_system *s = systems + cgls;
        skew_unknowns(s, 3, 3);
        int64_t before = INT32_MAX;
        for (int32_t p = 0; p < 4 - cgls; p++) {
            assert_linear(s,
                          LINSOLVE(s, "solver", cgls ? "cgls" : "pcg", "preconditioner",
                                   PRECONDITIONERS[p], "linear-tolerance", "1e-4"),
                          HLM_OK);
            assert_in_range(s->summary.iterations, 1, before * 9 / 10);
            before = s->summary.iterations;
        }
        system_close(s);
    }
}

/* Where the preconditioner is the matrix itself, one iteration solves. */
static void krylov_inverts_tiles_of_any_size(void **state) {
    (void)state;
    static const struct {
        const char *tiles;
        int32_t ends[5];
    } cases[] = {{"5", {5, 10, 13}},
                 {"2x1,1x9,1x4", {1, 2, 11, 15}},
                 {"1x70,1x3", {70, 73}},
                 {"1000", {20}}};
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(cases); i++) {
        const int32_t *ends = cases[i / 2].ends;
        int32_t n = 0;
        for (const int32_t *end = ends; *end; end++) n = *end;
        test_system s = system_zero(n, n, i);
        uint64_t seed = i;
        for (int32_t r = 0, first = 0; r < n; r++) {
            if (r == *ends) first = *ends++;
            for (int32_t c = first; c < r; c++)
                if ((r + c) % 5) ENTRY(&s, r, c) = ENTRY(&s, c, r) = random_normal(&seed);
            ENTRY(&s, r, r) = 30 + r;
        }
        assert_linear(&s,
                      LINSOLVE(&s, "solver", i % 2 ? "cgls" : "pcg", "tiles", cases[i / 2].tiles),
                      HLM_OK);
        assert_int_equal(s.summary.iterations, 1);
        assert_near(relative_error(&s), 0, 1e-13);
        system_close(&s);
    }
}

static void krylov_refuses_what_does_not_fit(void **state) {
    (void)state;
    test_system s = system_definite(4, 3, 2, 1);
    assert_linear(&s, PCG(&s, "tiles", "3x3,1x2"), HLM_BAD_INPUT);
    assert_says(&s, "cover 11 columns, and the matrix has 12");
    assert_linear(&s, CGLS(&s, "tiles", "2000000000x2000000000"), HLM_BAD_INPUT);
    assert_linear(&s, CGLS(&s, "preconditioner", "incomplete-cholesky"), HLM_BAD_INPUT);
    assert_says(&s, "which cgls never forms");
    system_close(&s);
}

/* Nothing is dropped from a chain in its own order, nor from a full matrix in any. */
static void krylov_pcg_incomplete_factor_is_exact_without_fill(void **state) {
    (void)state;
    static const char *const orderings[] = {"natural",    "auto", "amd",      "colamd",
                                            "dissection", "rcm",  "colouring"};
    for (int32_t i = 0; i < HLM_COUNT_OF(orderings); i++) {
        test_system s = i == 0 ? system_definite(20, 3, 0, 1) : system_definite(40, 1, 0, i);
        for (int32_t r = 0; r < s.rows && i > 0; r++)
            for (int32_t c = 0; c < s.rows; c++) ENTRY(&s, r, c) += 1.0 / (1 + r + c);
        assert_linear(
            &s, PCG(&s, "preconditioner", "incomplete-cholesky", "ordering", orderings[i]), HLM_OK);
        assert_int_equal(s.summary.iterations, 1);
        system_close(&s);
    }
}

/* Kershaw's matrix (J. Comput. Phys. 26, 1978) is positive definite, and yet has a negative
 * incomplete pivot. Its copies lie apart, so that its rows are not taken for a block. */
static void krylov_pcg_survives_a_negative_incomplete_pivot(void **state) {
    (void)state;
    static const double KERSHAW[4][4] = {
        {3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}};
    enum { COPIES = 5 };
    test_system s = system_zero(4 * COPIES, 4 * COPIES, 1);
    for (int32_t r = 0; r < s.rows; r++)
        for (int32_t c = r % COPIES; c < s.rows; c += COPIES)
            ENTRY(&s, r, c) = KERSHAW[r / COPIES][c / COPIES];
    assert_linear(&s, PCG(&s, "preconditioner", "incomplete-cholesky", "ordering", "natural"),
                  HLM_OK);
    assert_int_equal(s.summary.blocks, s.rows);
    assert_in_range(s.summary.iterations, 2, 5);
    assert_near(relative_error(&s), 0, 1e-11);
    system_close(&s);
}

/* The square of a grid's Laplacian breaks down too, and without a shift its factor is useless. */
static void krylov_pcg_gains_from_a_shifted_factor(void **state) {
    (void)state;
    if (tested.emulated) skip(); /* its many levels take seconds there */
    enum { SIDE = 24, ORDER = SIDE * SIDE };
    test_system s = system_zero(ORDER, ORDER, 1);
    for (int32_t node = 0; node < ORDER; node++) {
        const int32_t near[] = {node, node - SIDE, node + SIDE,
                                node % SIDE > 0 ? node - 1 : HLM_NONE,
                                node % SIDE < SIDE - 1 ? node + 1 : HLM_NONE};
        for (int32_t i = 0; i < 25; i++) {
            const int32_t r = near[i / 5], c = near[i % 5];
            if (HLM_MIN(r, c) >= 0 && HLM_MAX(r, c) < ORDER)
                ENTRY(&s, r, c) += (i / 5 ? -1 : 4) * (i % 5 ? -1 : 4);
        }
    }
    assert_linear(&s, PCG(&s, "linear-tolerance", "1e-8"), HLM_OK);
    const int64_t plain = s.summary.iterations;
    assert_linear(&s,
                  PCG(&s, "preconditioner", "incomplete-cholesky", "ordering", "natural",
                      "linear-tolerance", "1e-8"),
                  HLM_OK);
    assert_in_range(s.summary.iterations, 1, plain / 3);
    system_close(&s);
}

/* Column 4 becomes a multiple of its neighbour in the same tile, column 9 one of a far column, and
 * column 7 zero. */
static void lower_the_rank(test_system *s) {
    const int32_t columns[] = {4, 9, 7}, sources[] = {3, 0, 7};
    const double multiples[] = {0.3, -1.7, 0};
    for (int32_t i = 0; i < 3; i++) {
        for (int32_t r = 0; r < s->rows; r++)
            ENTRY(s, r, columns[i]) = multiples[i] * ENTRY(s, r, sources[i]);
        for (int32_t c = 0; c < s->columns && s->rows == s->columns; c++)
            ENTRY(s, columns[i], c) = multiples[i] * ENTRY(s, sources[i], c);
    }
}

static void krylov_pcg_solves_consistent_semidefinite_systems(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(8, 64); i++) {
        test_system s = system_definite(sized(6, 30), 3, sized(3, 20), 300 + i);
        const bool single = i / 4 % 2;
        add_to_diagonal(&s, 1);
        lower_the_rank(&s);
        make_consistent(&s, i);
        assert_linear(&s,
                      PCG(&s, "preconditioner", PRECONDITIONERS[i % 4], "precision",
                          PRECISIONS[single], "linear-tolerance", single ? "1e-4" : "1e-12"),
                      HLM_OK);
        assert_near(relative_residual(&s), 0, single ? 1e-4 : 1e-12);
        assert_near(length_of(s.x, s.columns), 0, 100);
        system_close(&s);
    }
}

/* With the checks off, no driver stands between the method and a tolerance of zero. */
static void krylov_cgls_stops_at_rounding_whatever_the_shape_and_rank(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(6, 60); i++) {
        const bool single = i / 3 % 2, wide = i % 5 == 4;
        test_system s = wide ? system_general(sized(12, 60), sized(20, 90), 4, i)
                             : jacobian(sized(6, 30), 3, 400 + i);
        lower_the_rank(&s);
        assert_linear(&s,
                      CGLS(&s, "preconditioner", PRECONDITIONERS[i % 3], "precision",
                           PRECISIONS[single], "linear-tolerance", "0", "checks", "off"),
                      HLM_OK);
        assert_in_range(s.summary.iterations, 5, 10 * s.columns);
        assert_near(system_gradient(&s), 0, single ? 1e-6 : 1e-14);
        assert_near(length_of(s.x, s.columns), 0, 1000);
        if (!wide && !single) {
            for (int32_t r = 0; r < s.rows; r++) /* what is left is normal to every column */
                for (int32_t c = 0; c < s.columns; c++) s.b[r] -= ENTRY(&s, r, c) * s.x[c];
            assert_linear(&s, system_solve_apart(&s), HLM_OK);
            assert_in_range(s.summary.iterations, 0, 10);
            assert_near(length_of(s.x, s.columns), 0, 1e-12);
        }
        system_close(&s);
    }
}

static void krylov_cgls_is_content_with_all_that_the_precision_has(void **state) {
    (void)state;
    for (int32_t single = 0; single < 2; single++) {
        test_system s = jacobian(sized(6, 30), 3, 1);
        skew_unknowns(&s, 3, 2);
        assert_linear(&s, CGLS(&s, "precision", PRECISIONS[single], "linear-tolerance", "0"),
                      HLM_OK);
        assert_near(relative_error(&s), 0, single ? 1e-5 : 1e-13);
        system_close(&s);
    }
}

static void krylov_takes_numbers_of_any_size(void **state) {
    (void)state;
    for (int32_t i = 0; i < 4; i++) {
        test_system s = i % 2 ? jacobian(6, 2, 1) : system_definite(6, 2, 3, 1);
        const char *const *settings =
            SETTINGS("solver", i % 2 ? "cgls" : "pcg", "precision", PRECISIONS[i / 2],
                     "linear-tolerance", "1e-4", "linear-absolute-tolerance", "0", "checks", "off");
        double plain[12];
        assert_linear(&s, system_solve(&s, settings), HLM_OK);
        memcpy(plain, s.x, sizeof plain);
        for (int32_t e = 0; e < s.rows * s.columns; e++) s.dense[e] *= 0x1p-700;
        for (int32_t r = 0; r < s.rows; r++) s.b[r] *= 0x1p-900;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        for (int32_t c = 0; c < s.columns; c++) assert_true(s.x[c] == 0x1p-200 * plain[c]);
        assert_true(plain[0] != 0);
        memset(s.b, 0, (size_t)s.rows * sizeof *s.b);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_true(s.summary.iterations == 0 && length_of(s.x, s.columns) == 0);
        system_close(&s);
    }
}

static void krylov_takes_matrices_without_entries(void **state) {
    (void)state;
    static const int32_t shapes[][2] = {{0, 0}, {3, 3}, {3, 0}, {0, 3}, {4, 2}};
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(shapes); i++) {
        test_system s = system_zero(shapes[i / 2][0], shapes[i / 2][1], 1);
        const bool pcg = s.rows == s.columns && i % 2;
        if (s.rows == s.columns) memset(s.b, 0, (size_t)s.rows * sizeof *s.b);
        assert_linear(&s,
                      LINSOLVE(&s, "solver", pcg ? "pcg" : "cgls", "preconditioner",
                               PRECONDITIONERS[pcg ? 3 : 2], "precision", PRECISIONS[i % 2],
                               "checks", "off"),
                      HLM_OK);
        assert_true(s.summary.iterations == 0 && length_of(s.x, s.columns) == 0);
        system_close(&s);
    }
}

static void krylov_calls_neither_a_cap_nor_a_breakdown_a_success(void **state) {
    (void)state;
    test_system s = system_definite(12, 3, 8, 1);
    for (int32_t cgls = 0; cgls < 2; cgls++) {
        assert_linear(&s, LINSOLVE(&s, "solver", cgls ? "cgls" : "pcg", "linear-iterations", "9"),
                      HLM_NOT_CONVERGED);
        assert_int_equal(s.summary.iterations, 9);
        assert_true(relative_residual(&s) > 1e-6 && relative_residual(&s) < 0.9);
        assert_linear(
            &s,
            LINSOLVE(&s, "solver", cgls ? "cgls" : "pcg", "time-limit", "1e-9", "poll-every", "3"),
            HLM_NOT_CONVERGED);
        assert_int_equal(s.summary.iterations, 3);
    }
    add_to_diagonal(&s, -4);
    for (int32_t p = 0; p < 4; p++) {
        const hlm_status status = PCG(&s, "preconditioner", PRECONDITIONERS[p]);
        assert_true(status != HLM_OK && status != HLM_NOT_CONVERGED);
        assert_says(&s, "definite");
    }
    system_close(&s);
}

/* A few rows couple to all others, as a bundle's cameras do. */
static void krylov_takes_very_uneven_rows(void **state) {
    (void)state;
    enum { ORDER = 1040, HUBS = 10 };
    test_system s = system_zero(ORDER, ORDER, 1);
    for (int32_t r = 0; r < ORDER; r++) {
        for (int32_t c = 0; c < HUBS && c < r; c++)
            ENTRY(&s, r, c) = ENTRY(&s, c, r) = 0.01 * cos(r) * (1 + c % 2);
        ENTRY(&s, r, r) = 2;
    }
    for (int32_t i = 0; i < sized(1, 3); i++) {
        assert_linear(&s,
                      LINSOLVE(&s, "solver", i < 2 ? "pcg" : "cgls", "preconditioner",
                               PRECONDITIONERS[i == 1 ? 3 : 2]),
                      HLM_OK);
        assert_near(relative_residual(&s), 0, 1e-11);
    }
    system_close(&s);
}

static void krylov_gives_the_same_bits_for_any_threads_and_polling(void **state) {
    (void)state;
    static const char *const threads[] = {"1", "3", "2"}, *const polls[] = {"1000", "1", "7"};
    for (int32_t i = 0; i < 3; i++) {
        const int32_t blocks = sized(6, 170);
        test_system s = i < 2 ? system_definite(blocks, 6, 4 * blocks, i) : jacobian(blocks, 6, i);
        double *first = HLM_NEW(&s.arena, double, s.columns);
        int64_t iterations = 0;
        for (int32_t run = 0; run < 3; run++) {
            assert_linear(&s,
                          LINSOLVE(&s, "solver", i < 2 ? "pcg" : "cgls", "preconditioner",
                                   PRECONDITIONERS[i == 1 ? 3 : 2], "linear-tolerance", "1e-4",
                                   "threads", threads[run], "poll-every", polls[run]),
                          HLM_OK);
            if (run == 0) memcpy(first, s.x, (size_t)s.columns * sizeof *first);
            if (run == 0) iterations = s.summary.iterations;
            assert_int_equal(s.summary.iterations, iterations);
            assert_memory_equal(first, s.x, (size_t)s.columns * sizeof *first);
        }
        system_close(&s);
    }
}

int run_krylov_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(krylov_pcg_agrees_with_a_dense_solve),
        cmocka_unit_test(krylov_cgls_agrees_with_a_dense_solve),
        cmocka_unit_test(krylov_preconditioners_each_save_iterations),
        cmocka_unit_test(krylov_inverts_tiles_of_any_size),
        cmocka_unit_test(krylov_refuses_what_does_not_fit),
        cmocka_unit_test(krylov_pcg_incomplete_factor_is_exact_without_fill),
        cmocka_unit_test(krylov_pcg_survives_a_negative_incomplete_pivot),
        cmocka_unit_test(krylov_pcg_gains_from_a_shifted_factor),
        cmocka_unit_test(krylov_pcg_solves_consistent_semidefinite_systems),
        cmocka_unit_test(krylov_cgls_stops_at_rounding_whatever_the_shape_and_rank),
        cmocka_unit_test(krylov_cgls_is_content_with_all_that_the_precision_has),
        cmocka_unit_test(krylov_takes_numbers_of_any_size),
        cmocka_unit_test(krylov_takes_matrices_without_entries),
        cmocka_unit_test(krylov_calls_neither_a_cap_nor_a_breakdown_a_success),
        cmocka_unit_test(krylov_takes_very_uneven_rows),
        cmocka_unit_test(krylov_gives_the_same_bits_for_any_threads_and_polling)};
    return cmocka_run_group_tests_name("krylov", cases, NULL, NULL);
}
