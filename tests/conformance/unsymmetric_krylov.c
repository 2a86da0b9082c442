/* fgmres and bicgstab, against dense solves and a plain incomplete LU. */
#include "iterative.h"

static const char *const SOLVERS[] = {"fgmres", "bicgstab"};
static const char *const PRECONDITIONERS[] = {"ilu", "block-jacobi", "jacobi", "none"};
static const char *const DIGITS[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8"};

#define FGMRES(s, ...) LINSOLVE((s), "solver", "fgmres", __VA_ARGS__)

static void fill_block(test_system *s, int32_t size, int32_t row, int32_t column, uint64_t *seed) {
    for (int32_t e = 0; e < size * size; e++)
        ENTRY(s, row * size + e / size, column * size + e % size) = random_normal(seed);
}

/* A chain of blocks, with `links` more that have no mirrors, and this much on the diagonal. */
static test_system coupled(int32_t blocks, int32_t size, int32_t links, double diagonal,
                           uint64_t seed) {
    test_system s = system_zero(blocks * size, blocks * size, seed++);
    for (int32_t row = 0; row < blocks; row++)
        for (int32_t column = HLM_MAX(row - 1, 0); column < HLM_MIN(row + 2, blocks); column++)
            fill_block(&s, size, row, column, &seed);
    for (int32_t link = 0; link < links; link++) {
        const int32_t row = random_below(&seed, blocks);
        fill_block(&s, size, row, random_below(&seed, blocks), &seed);
    }
    for (int32_t i = 0; i < s.rows; i++) ENTRY(&s, i, i) += diagonal * sqrt(size);
    return s;
}

/* Empties the diagonal, and moves each block's rows round so that pivots lie beside it. */
static void hide_pivots(test_system *s, int32_t size) {
    for (int32_t r = 0; r < s->rows; r++)
        for (int32_t c = 0; c < s->columns && r % size > 0; c++) {
            const double entry = ENTRY(s, r, c);
            ENTRY(s, r, c) = ENTRY(s, r - 1, c);
            ENTRY(s, r - 1, c) = entry;
        }
    for (int32_t r = 0; r < s->rows && size > 1; r++) ENTRY(s, r, r) = 0;
}

/* Row i has a 1 in column i - 1, and b is the first unit vector. */
static test_system cyclic_shift(int32_t order) {
    test_system s = system_zero(order, order, 1);
    for (int32_t i = 0; i < order; i++) ENTRY(&s, (i + 1) % order, i) = 1, s.b[i] = i == 0;
    return s;
}

static void unsymmetric_krylov_agrees_with_a_dense_solve(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(8, 48); i++) {
        test_system s = coupled(sized(4, 24), 1 + i % 7, sized(2, 20), sized(20, 4), 100 + i);
        const bool single = i % 3 == 2;
        const char *preconditioner = PRECONDITIONERS[i / 2 % 4];
        assert_linear(&s,
                      LINSOLVE(&s, "solver", SOLVERS[i % 2], "preconditioner", preconditioner,
                               "precision", HLM_PRECISION_NAMES[i % 3]),
                      HLM_OK);
        assert_string_equal(s.summary.preconditioner, preconditioner);
        assert_false(s.summary.promoted);
        if (i % 3 == 0) assert_int_equal(s.summary.refinements, 0);
        assert_near(relative_error(&s), 0, single ? 1e-5 : 1e-12);
        for (int32_t r = 0; r < s.rows; r++) ENTRY(&s, r, r) *= 100;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(relative_residual(&s), 0, single ? 1e-6 : 2e-13);
        system_close(&s);
    }
}

static bool are_linked(const test_system *s, int32_t size, int32_t row, int32_t column) {
    const int32_t r = row / size * size, c = column / size * size;
    return r == c || ENTRY(s, r, c) != 0 || ENTRY(s, c, r) != 0;
}

/* Elimination of whole blocks that drops what falls outside the linked ones. b is carried along.
 * Returns M^-1 b. */
static long double *plain_ilu(test_system *s, int32_t size) {
    const int32_t n = s->rows, width = n + 1;
    long double *m = HLM_NEW(&s->arena, long double, (int64_t)n *width);
    long double *rows = HLM_NEW(&s->arena, long double, (int64_t)size *width);
    long double *z = HLM_NEW(&s->arena, long double, n);
    assert_false(s->arena.failed);
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = 0; c <= n; c++)
            m[r * width + c] = (long double)(c < n ? ENTRY(s, r, c) : s->b[r]);
    for (int32_t first = 0; first < n; first += size) {
        for (int32_t i = 0; i < size; i++)
            memcpy(rows + i * (width - first), m + (first + i) * width + first,
                   (width - first) * sizeof *m);
        eliminate_densely(rows, size, width - first);
        for (int32_t i = 0; i < size; i++)
            memcpy(m + (first + i) * width + first, rows + i * (width - first),
                   (width - first) * sizeof *m);
        for (int32_t r = first + size; r < n; r++)
            for (int32_t c = first + size; c <= n; c++)
                for (int32_t j = first; j < first + size && (c == n || are_linked(s, size, r, c));
                     j++)
                    m[r * width + c] -= m[r * width + j] * m[j * width + c];
    }
    for (int32_t r = n - 1; r >= 0; r--) {
        z[r] = m[r * width + n];
        for (int32_t c = (r / size + 1) * size; c < n; c++) z[r] -= m[r * width + c] * z[c];
    }
    return z;
}

/* One step of fgmres gives a multiple of M^-1 b. */
static void unsymmetric_krylov_ilu_is_the_plain_one(void **state) {
    (void)state;
    for (int32_t size = 1; size <= 8; size += sized(3, 1)) {
        test_system s = coupled(sized(7, 20), size, sized(6, 25), 4, size);
        const long double *expected = plain_ilu(&s, size);
        assert_linear(&s, FGMRES(&s, "tiles", DIGITS[size], "linear-iterations", "1"),
                      HLM_NOT_CONVERGED);
        const double multiple = s.x[0] / (double)expected[0];
        assert_near(multiple, 1, 0.2);
        for (int32_t i = 0; i < s.rows; i++)
            assert_near(s.x[i], multiple * (double)expected[i], 1e-12);
        system_close(&s);
    }
}

/* Nothing is dropped from a chain, and block-Jacobi drops nothing from one tile. Zeros on the
 * diagonal need pivoting, whatever the units, and must not hide the blocks. */
static void unsymmetric_krylov_pivots_within_blocks(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(3, 12); i++) {
        const int32_t size = 7 - i % 4, blocks = i % 3 == 2 ? 1 : sized(5, 11);
        test_system s = coupled(blocks, size, 0, 4, i);
        hide_pivots(&s, size);
        for (int32_t r = 0; r < s.rows; r++)
            for (int32_t c = 1; c < s.columns; c += size) ENTRY(&s, r, c) *= 1e-20;
        assert_linear(
            &s,
            LINSOLVE(&s, "solver", SOLVERS[i % 2], "preconditioner", PRECONDITIONERS[blocks == 1]),
            HLM_OK);
        assert_int_equal(s.summary.blocks, blocks);
        assert_int_equal(s.summary.iterations, 1);
        assert_near(system_backward_error(&s), 0, 1e-13);
        system_close(&s);
    }
}

/* The first equation of each block lacks an unknown, or the neighbours keep only their diagonals.
 */
static void unsymmetric_krylov_finds_blocks_whose_zeros_were_dropped(void **state) {
    (void)state;
    static const int32_t sizes[] = {4, 5, 7};
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(sizes); i++) {
        const int32_t size = sizes[i / 2];
        test_system s = coupled(12, size, 0, 4, i);
        for (int32_t r = 0; r < s.rows; r++)
            for (int32_t c = 0; c < s.columns; c++)
                if (i % 2 ? r / size != c / size && r % size != c % size
                          : r % size == 0 && c % size == 1)
                    ENTRY(&s, r, c) = 0;
        const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
        assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "fgmres")), HLM_OK);
        s.summary.size = sizeof s.summary;
        assert_linear(&s, hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
        assert_int_equal(s.summary.blocks, 12);
        system_close(&s);
    }
}

static void unsymmetric_krylov_takes_blocks_as_stated(void **state) {
    (void)state;
    test_system s = coupled(6, 4, 0, 4, 1);
    hide_pivots(&s, 4);
    assert_linear(&s, LINSOLVE(&s, "preconditioner", "ilu", "tiles", "1x4,1x12,2x4"), HLM_OK);
    assert_int_equal(s.summary.iterations, 1);
    assert_int_equal(s.summary.factor_nonzeros, 3 * 16 + 144 + 4 * 48 + 2 * 16);

    const hlm_matrix a = system_blocks(&s, (block_form){4, 4, .order = HLM_COLUMN_MAJOR});
    const hlm_vectors b = system_vector(s.b, s.rows), x = system_vector(s.x, s.rows);
    memset(s.x, 0, (size_t)s.rows * sizeof *s.x);
    assert_linear(&s,
                  system_analyse(&s, &a, SETTINGS("solver", "bicgstab", "ordering", "colouring")),
                  HLM_OK);
    assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &b, &x), HLM_OK);
    assert_linear(&s, hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
    assert_string_equal(s.summary.ordering, "colouring");
    assert_in_range(s.summary.iterations, 2, 12);
    assert_near(relative_error(&s), 0, 1e-12);
    system_close(&s);
}

/* The shift gains nothing until its last step, so only a cycle of full length solves it. */
static void unsymmetric_krylov_restarts_as_asked(void **state) {
    (void)state;
    test_system s = cyclic_shift(sized(6, 70));
    assert_linear(&s, FGMRES(&s, "preconditioner", "none"), HLM_OK);
    assert_int_equal(s.summary.iterations, s.rows);
    assert_near(relative_error(&s), 0, 1e-15);
    assert_linear(&s, FGMRES(&s, "preconditioner", "none", "restart", "2"), HLM_NUMERICAL_FAILURE);
    assert_says(&s, "a larger restart");
    system_close(&s);

    s = coupled(sized(6, 50), 2, 4, sized(6, 3), 1);
    assert_linear(&s, FGMRES(&s, "preconditioner", "none", "restart", "1000000"), HLM_OK);
    const int64_t unrestarted = s.summary.iterations;
    assert_linear(&s, FGMRES(&s, "preconditioner", "none", "restart", "3"), HLM_OK);
    assert_true(s.summary.iterations > unrestarted && s.summary.refinements == 0);
    assert_near(relative_error(&s), 0, 1e-12);
    system_close(&s);
}

/* With one pass of Gram-Schmidt, this basis would lose its rank long before it is complete. */
static void unsymmetric_krylov_keeps_its_basis_orthogonal(void **state) {
    (void)state;
    test_system s = system_zero(sized(16, 100), sized(16, 100), 1);
    for (int32_t i = 0; i < s.rows; i++) ENTRY(&s, i, i) = pow(1e-10, (double)i / s.rows);
    assert_linear(&s,
                  FGMRES(&s, "preconditioner", "none", "restart", "100", "checks", "off",
                         "linear-tolerance", "1e-5"),
                  HLM_OK);
    assert_in_range(s.summary.iterations, s.rows / 2, s.rows);
    assert_near(relative_residual(&s), 0, 2e-5);
    system_close(&s);
}

/* None of these has a diagonal, and each breaks the textbook's BiCGSTAB at its first step. */
static void unsymmetric_krylov_does_without_a_diagonal(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(4, 16); i++) {
        test_system s = cyclic_shift(sized(4, 6));
        for (int32_t r = 0; r < s.rows && i / 2 % 2; r++) ENTRY(&s, r, (r + 1) % s.rows) = -1;
        if (i / 2 % 2) ENTRY(&s, 1, 0) = 2, ENTRY(&s, 0, 1) = -2;
        const char *preconditioner = PRECONDITIONERS[(i / 4 + 3 * (i / 2)) % 4];
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[i % 2], "preconditioner", preconditioner),
                      HLM_OK);
        assert_near(relative_error(&s), 0, 1e-12);
        system_close(&s);
    }
}

/* Row 1 is nothing, or a multiple of a row in its own block, or of one in another. */
static void unsymmetric_krylov_fails_on_a_singular_system(void **state) {
    (void)state;
    for (int32_t i = 0; i < sized(2, 96); i++) {
        test_system s = coupled(sized(3, 3 + i % 5), 2, 2, 4, i);
        const int32_t source = i % 3 == 2 ? 5 : 0;
        for (int32_t c = 0; c < s.columns; c++)
            ENTRY(&s, 1, c) = i % 3 ? 0.3 * ENTRY(&s, source, c) : 0;
        const hlm_status status =
            LINSOLVE(&s, "solver", SOLVERS[i % 2], "preconditioner", PRECONDITIONERS[i / 2 % 4],
                     "precision", i / 8 % 2 ? "mixed" : "double");
        assert_linear(&s, status, HLM_NUMERICAL_FAILURE);
        assert_says(&s, "singular");
        make_consistent(&s, i);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_near(relative_residual(&s), 0, 1e-6);
        system_close(&s);
    }
}

static void unsymmetric_krylov_takes_zeros_and_numbers_of_any_size(void **state) {
    (void)state;
    for (int32_t i = 0; i < 4; i++) {
        test_system s = coupled(6, 2, 3, 8, 1);
        double plain[12];
        assert_linear(&s,
                      LINSOLVE(&s, "solver", SOLVERS[i % 2], "precision",
                               i / 2 ? "single" : "double", "linear-tolerance", "1e-4", "checks",
                               "off"),
                      HLM_OK);
        assert_near(relative_residual(&s), 0, 1e-4);
        memcpy(plain, s.x, sizeof plain);
        for (int32_t e = 0; e < s.rows * s.columns; e++) s.dense[e] *= 0x1p-700;
        for (int32_t r = 0; r < s.rows; r++) s.b[r] *= 0x1p-900;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        for (int32_t c = 0; c < s.columns; c++) assert_true(s.x[c] == 0x1p-200 * plain[c]);
        memset(s.b, 0, (size_t)s.rows * sizeof *s.b);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_true(s.summary.iterations == 0 && length_of(s.x, s.columns) == 0);
        system_close(&s);

        s = system_zero(i / 2 * 3, i / 2 * 3, 1);
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[i % 2]),
                      s.rows ? HLM_NUMERICAL_FAILURE : HLM_OK);
        system_close(&s);
    }
}

static void unsymmetric_krylov_keeps_to_its_limits(void **state) {
    (void)state;
    test_system s = coupled(10, 3, 8, 4, 1);
    for (int32_t i = 0; i < 2; i++) {
        assert_linear(&s,
                      LINSOLVE(&s, "solver", SOLVERS[i], "preconditioner", "jacobi",
                               "linear-iterations", "4"),
                      HLM_NOT_CONVERGED);
        assert_int_equal(s.summary.iterations, 4);
        const double capped = relative_residual(&s);
        assert_true(capped > 1e-8 && capped < 0.5);
        assert_linear(&s,
                      LINSOLVE(&s, "solver", SOLVERS[i], "preconditioner", "jacobi", "time-limit",
                               "1e-9", "poll-every", "4"),
                      HLM_NOT_CONVERGED);
        assert_true(s.summary.iterations == 4 && relative_residual(&s) == capped);
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[i], "linear-absolute-tolerance", "1e-3"),
                      HLM_OK);
        assert_true(system_residual(&s) > 1e-8 && system_residual(&s) <= 1e-3);
        if (tested.emulated) continue;
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[i], "linear-tolerance", "0"), HLM_OK);
        assert_near(system_backward_error(&s), 0, 1e-14);
    }
    system_close(&s);
}

static void unsymmetric_krylov_is_chosen_and_refused_with_reason(void **state) {
    (void)state;
    static const char *const refused[][4] = {
        {"pcg", "preconditioner", "ilu", "use incomplete-cholesky"},
        {"cgls", "preconditioner", "ilu", "use block-jacobi"},
        {"fgmres", "preconditioner", "incomplete-cholesky", "use preconditioner ilu"},
        {"bicgstab", "restart", "5", "no use for restart"},
        {"cholesky", "ordering", "colouring", "no use for ordering colouring"}};
    test_system s = system_definite(2, 2, 0, 1);
    for (int32_t i = 0; i < HLM_COUNT_OF(refused); i++) {
        assert_linear(&s, LINSOLVE(&s, "solver", refused[i][0], refused[i][1], refused[i][2]),
                      HLM_BAD_INPUT);
        assert_says(&s, refused[i][3]);
    }
    assert_linear(&s, LINSOLVE(&s, "preconditioner", "ilu"), HLM_OK);
    assert_string_equal(s.summary.solver, "fgmres");
    ENTRY(&s, 0, 1) += 1;
    assert_linear(&s, LINSOLVE(&s, "preconditioner", "block-jacobi"), HLM_OK);
    assert_string_equal(s.summary.solver, "fgmres");
    system_close(&s);
}

/* Enough rows for several hands and pieces, and a few that a whole block of threads shares. */
static void unsymmetric_krylov_gives_the_same_bits_for_any_threads_and_polling(void **state) {
    (void)state;
    static const char *const threads[] = {"1", "3", "2"}, *const polls[] = {"1000", "1", "7"};
    test_system s = coupled(sized(6, 420), 5, sized(6, 3000), 4, 1);
    for (int32_t e = 0; e < 5 * s.columns; e++) s.dense[e] += 0.01 * cos(e);
    double *first = HLM_NEW(&s.arena, double, s.columns);
    int64_t iterations = 0;
    for (int32_t run = 0; run < 6; run++) {
        assert_linear(&s,
                      LINSOLVE(&s, "solver", SOLVERS[run / 3], "threads", threads[run % 3],
                               "poll-every", polls[run % 3], "linear-tolerance",
                               tested.small ? "1e-4" : "auto"),
                      HLM_OK);
        if (run % 3 == 0) memcpy(first, s.x, (size_t)s.columns * sizeof *first);
        if (run % 3 == 0) iterations = s.summary.iterations;
        assert_int_equal(s.summary.iterations, iterations);
        assert_memory_equal(first, s.x, (size_t)s.columns * sizeof *first);
    }
    system_close(&s);
}

int run_unsymmetric_krylov_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(unsymmetric_krylov_agrees_with_a_dense_solve),
        cmocka_unit_test(unsymmetric_krylov_ilu_is_the_plain_one),
        cmocka_unit_test(unsymmetric_krylov_pivots_within_blocks),
        cmocka_unit_test(unsymmetric_krylov_finds_blocks_whose_zeros_were_dropped),
        cmocka_unit_test(unsymmetric_krylov_takes_blocks_as_stated),
        cmocka_unit_test(unsymmetric_krylov_restarts_as_asked),
        cmocka_unit_test(unsymmetric_krylov_keeps_its_basis_orthogonal),
        cmocka_unit_test(unsymmetric_krylov_does_without_a_diagonal),
        cmocka_unit_test(unsymmetric_krylov_fails_on_a_singular_system),
        cmocka_unit_test(unsymmetric_krylov_takes_zeros_and_numbers_of_any_size),
        cmocka_unit_test(unsymmetric_krylov_keeps_to_its_limits),
        cmocka_unit_test(unsymmetric_krylov_is_chosen_and_refused_with_reason),
        cmocka_unit_test(unsymmetric_krylov_gives_the_same_bits_for_any_threads_and_polling)};
    return cmocka_run_group_tests_name("unsymmetric krylov", cases, NULL, NULL);
}
