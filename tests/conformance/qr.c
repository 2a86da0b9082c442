/* The QR solvers, against a dense Gram-Schmidt in long double. */
#include "systems.h"

static const char *const SOLVERS[] = {"qr", "dense-qr"};

/* Takes from a vector its part along another of length 1, and returns that part. */
static long double project(const long double *unit, long double *vector, int32_t length) {
    long double part = 0;
    for (int32_t i = 0; i < length; i++) part += unit[i] * vector[i];
    for (int32_t i = 0; i < length; i++) vector[i] -= part * unit[i];
    return part;
}

typedef struct {
    int32_t rank;
    double residual;
    double *x; /* 0 in each column that depends on earlier ones */
} answer;

static answer solve_densely(test_system *s) {
    const int64_t m = s->rows, n = s->columns;
    long double *q = HLM_NEW(&s->arena, long double, (n + 1) * m);
    long double *r = HLM_NEW_ZEROED(&s->arena, long double, (n + 1) * (n + 1));
    answer result = {.x = HLM_NEW_ZEROED(&s->arena, double, n)};
    assert_false(s->arena.failed);
    for (int64_t c = 0; c <= n; c++) {
        long double *column = q + c * m, square = 0;
        for (int64_t i = 0; i < m; i++) column[i] = (long double)(c < n ? ENTRY(s, i, c) : s->b[i]);
        for (int64_t k = 0; k < c; k++) r[k * (n + 1) + c] = project(q + k * m, column, s->rows);
        for (int64_t i = 0; i < m; i++) square += column[i] * column[i];
        const bool lives = square > 1e-24L;
        r[c * (n + 2)] = lives ? 1 / sqrtl(square) : 0;
        for (int64_t i = 0; i < m; i++) column[i] *= r[c * (n + 2)];
        result.rank += lives && c < n;
        result.residual = (double)sqrtl(square);
    }
    for (int64_t k = n - 1; k >= 0; k--) {
        long double sum = r[k * (n + 1) + n];
        for (int64_t c = k + 1; c < n; c++) sum -= r[k * (n + 1) + c] * (long double)result.x[c];
        result.x[k] = (double)(sum * r[k * (n + 2)]);
    }
    return result;
}

static void assert_x_near(const test_system *s, const double *expected, double tolerance) {
    double largest = 0;
    for (int32_t c = 0; c < s->columns; c++) largest = fmax(largest, fabs(expected[c]));
    for (int32_t c = 0; c < s->columns; c++) assert_near(s->x[c], expected[c], tolerance * largest);
}

/* A Jacobian: a chain of blocks with more links at random, and then a row of damping per column. */
static test_system graph_system(int32_t blocks, int32_t size, int32_t links, uint64_t seed) {
    const int32_t columns = blocks * size, rows = (blocks + links) * size;
    test_system s = system_zero(rows + columns, columns, seed++);
    for (int32_t link = 0; link < blocks + links; link++) {
        const int32_t one = link < blocks ? link : random_below(&seed, blocks);
        const int32_t other = link < blocks ? HLM_MAX(link - 1, 0) : random_below(&seed, blocks);
        for (int32_t i = 0; i < size * size; i++) {
            const int32_t row = link * size + i / size;
            ENTRY(&s, row, other * size + i % size) = 0.3 * random_normal(&seed);
            ENTRY(&s, row, one * size + i % size) =
                random_normal(&seed) + 4 * (i / size == i % size);
        }
    }
    for (int32_t c = 0; c < columns; c++) ENTRY(&s, rows + c, c) = 0.5;
    return s;
}

/* Points of three columns, each seen by a few of the cameras, whose front is then far too tall. */
static test_system bundle_system(int32_t cameras, int32_t points, int32_t views, uint64_t seed) {
    test_system s = system_zero(2 * views * points, 3 * (points + cameras), seed++);
    for (int32_t row = 0; row < s.rows; row += 2) {
        const int32_t point = cameras + row / 2 / views, camera = random_below(&seed, cameras);
        for (int32_t i = 0; i < 6; i++) {
            ENTRY(&s, row + i / 3, 3 * point + i % 3) = random_normal(&seed);
            ENTRY(&s, row + i / 3, 3 * camera + i % 3) = random_normal(&seed);
        }
    }
    return s;
}

static test_system system_of_shape(int32_t shape) {
    const int32_t scale = tested.small ? 1 : 3;
    switch (shape) {
    case 0: return system_general(1, 1, 0, 1);
    case 1: return system_general(32, 32, 40, 2); /* the right-hand side has a strip to itself */
    case 2: return system_general(24, 24, 2, 3);
    case 3: return system_general(700, 3, 2, 4);
    case 4: return system_general(265 * scale, 35 * scale, 20, 5);
    case 5: return system_general(90 * scale, 70 * scale, 2, 6);
    case 6: return graph_system(24 * scale, 3, 10 * scale, 7);
    default: return bundle_system(3, 26 * scale, 6, 8);
    }
}

/* Without checks there is no refinement, which would hide a small fault. */
static void qr_matches_a_dense_solve(void **state) {
    (void)state;
    for (int32_t shape = 0; shape < 8; shape++) {
        test_system s = system_of_shape(shape);
        const answer expected = solve_densely(&s);
        for (int32_t solver = 0; solver < (shape < 5 || !tested.emulated ? 2 : 1); solver++) {
            assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[solver], "checks", "off"), HLM_OK);
            assert_x_near(&s, expected.x, 1e-11);
        }
        system_close(&s);
    }
}

static void qr_solves_in_every_order_and_precision(void **state) {
    (void)state;
    static const char *const orderings[] = {"colamd", "dissection", "amd", "rcm", "natural"};
    test_system s = graph_system(tested.small ? 12 : 80, 3, tested.small ? 5 : 40, 9);
    const answer expected = solve_densely(&s);
    for (int32_t i = 0; i < HLM_COUNT_OF(orderings); i++) {
        const char *const *settings = SETTINGS("solver", "qr", "ordering", orderings[i],
                                               "precision", HLM_PRECISION_NAMES[i % 3]);
        assert_linear(&s, system_solve(&s, settings), HLM_OK);
        assert_x_near(&s, expected.x, i % 3 == 2 ? 1e-3 : 1e-12);
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_x_near(&s, expected.x, i % 3 == 2 ? 1e-3 : 1e-12);
        assert_string_equal(s.summary.ordering, orderings[i]);
        assert_int_equal(s.summary.rank, s.columns);
        assert_false(s.summary.promoted);
    }
    system_close(&s);
}

/* Rows that are in the pattern come and go with their values, and leave nothing behind. */
static void qr_follows_damping_on_and_off(void **state) {
    (void)state;
    test_system s = graph_system(tested.small ? 20 : 60, 3, tested.small ? 8 : 40, 10);
    const hlm_matrix a = system_matrix(&s, HLM_CSR, HLM_WHOLE, 0);
    const hlm_vectors b = system_vector(s.b, s.rows), x = system_vector(s.x, s.columns);
    double *damping = (double *)a.values + a.entries - s.columns;
    assert_linear(&s, system_analyse(&s, &a, SETTINGS("solver", "qr", "checks", "off")), HLM_OK);
    for (int32_t round = 0; round < 3; round++) {
        for (int32_t c = 0; c < s.columns; c++)
            damping[c] = ENTRY(&s, s.rows - s.columns + c, c) = round == 2 ? c % 2 : 1 - round;
        assert_linear(&s, hlm_linear_factor_and_solve(s.linear, &a, &b, &x), HLM_OK);
        assert_x_near(&s, solve_densely(&s).x, 1e-11);
    }
    system_close(&s);
}

/* Empties some rows and columns, and makes some columns combinations of others. */
static void spoil(test_system *s, uint64_t seed) {
    for (int32_t i = 0; i < 6; i++) {
        const int32_t column = random_below(&seed, s->columns), row = random_below(&seed, s->rows);
        const int32_t one = random_below(&seed, s->columns), two = random_below(&seed, s->columns);
        for (int32_t r = 0; r < s->rows; r++)
            ENTRY(s, r, column) = i == 0 ? 0 : ENTRY(s, r, one) - i % 2 * ENTRY(s, r, two);
        for (int32_t c = 0; c < s->columns && i < 2; c++) ENTRY(s, row, c) = 0;
    }
}

static void qr_finds_the_rank_and_loses_nothing(void **state) {
    (void)state;
    for (int32_t seed = 0; seed < (tested.small ? 4 : 24); seed++) {
        const int32_t columns = 37 + 3 * seed, rows = seed % 4 == 3 ? columns / 2 : columns + 9;
        test_system s = system_general(rows, columns, 1 + seed % 3, 20 + seed);
        for (int32_t c = 0; c < columns && seed % 4 == 1; c++) ENTRY(&s, rows - 1, c) = 1 + c % 3;
        spoil(&s, seed);
        const answer expected = solve_densely(&s);
        assert_true(expected.rank < columns);
        const bool is_dense = seed % 3 == 2;
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[is_dense]), HLM_OK);
        for (int32_t apart = 0; apart < 2; apart++) {
            if (apart) assert_linear(&s, system_solve_apart(&s), HLM_OK);
            assert_int_equal(s.summary.rank, expected.rank);
            assert_near(system_residual(&s), expected.residual, 1e-9);
            int32_t zeros = 0;
            for (int32_t c = 0; c < columns; c++) zeros += s.x[c] == 0;
            assert_true(zeros >= columns - expected.rank);
            if (is_dense) assert_x_near(&s, expected.x, 1e-8);
        }
        system_close(&s);
    }
}

/* Here the dead columns are in fronts that are reduced in groups, and in several strips. */
static void qr_finds_the_rank_of_large_fronts(void **state) {
    (void)state;
    test_system s = tested.small ? bundle_system(3, 24, 6, 60) : bundle_system(14, 50, 7, 60);
    spoil(&s, 61);
    const answer expected = solve_densely(&s);
    assert_true(expected.rank < s.columns);
    assert_linear(&s, LINSOLVE(&s, "solver", "qr"), HLM_OK);
    assert_int_equal(s.summary.rank, expected.rank);
    assert_near(system_residual(&s), expected.residual, 1e-9);
    system_close(&s);
}

/* Rotates two lines of the matrix, whose entries lie `step` apart. */
static void rotate(double *one, double *other, int32_t count, int64_t step, double angle) {
    for (int64_t i = 0; i < count * step; i += step) {
        const double first = one[i];
        one[i] = cos(angle) * first - sin(angle) * other[i];
        other[i] = sin(angle) * first + cos(angle) * other[i];
    }
}

/* The normal equations would keep no digit of this. */
static void qr_solves_at_a_condition_of_1e10(void **state) {
    (void)state;
    uint64_t seed = 30;
    test_system s = system_zero(60, 40, seed);
    double expected[40];
    for (int32_t c = 0; c < s.columns; c++) {
        ENTRY(&s, c, c) = pow(1e-10, c * 7 % s.columns / (s.columns - 1.0));
        expected[c] = random_normal(&seed);
    }
    for (int32_t i = 0; i < 240; i++) {
        const int32_t r = (i + 1 + random_below(&seed, s.rows - 1)) % s.rows;
        const int32_t c = (i + 1 + random_below(&seed, s.columns - 1)) % s.columns;
        rotate(&ENTRY(&s, i % s.rows, 0), &ENTRY(&s, r, 0), s.columns, 1, random_normal(&seed));
        rotate(s.dense + i % s.columns, s.dense + c, s.rows, s.columns, random_normal(&seed));
    }
    for (int32_t r = 0; r < s.rows; r++) {
        s.b[r] = 0;
        for (int32_t c = 0; c < s.columns; c++) s.b[r] += ENTRY(&s, r, c) * expected[c];
    }
    for (int32_t solver = 0; solver < 2; solver++) {
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[solver]), HLM_OK);
        assert_int_equal(s.summary.rank, s.columns);
        assert_x_near(&s, expected, 1e-5);
    }
    system_close(&s);
}

/* On the GPU, this compares runs whose blocks come in different orders. */
static void qr_gives_the_same_bits_on_any_threads(void **state) {
    (void)state;
    static const char *const threads[] = {"1", "2", "7"};
    test_system s = tested.small ? graph_system(24, 3, 20, 40) : graph_system(150, 6, 90, 40);
    double *first = HLM_NEW(&s.arena, double, s.columns);
    const size_t bytes = (size_t)s.columns * sizeof *first;
    for (int32_t i = 0; i < (tested.emulated ? 2 : 3); i++) {
        assert_linear(&s, LINSOLVE(&s, "solver", "qr", "threads", threads[i], "checks", "off"),
                      HLM_OK);
        if (i == 0) memcpy(first, s.x, bytes);
        assert_memory_equal(first, s.x, bytes);
    }
    assert_near(system_gradient(&s), 0, 1e-15);
    system_close(&s);
}

static void qr_solves_nothing_and_zeros(void **state) {
    (void)state;
    for (int32_t i = 0; i < 8; i++) {
        test_system s = system_zero(i % 2 * 3, i / 2 % 2 * 2, 50);
        for (int32_t c = 0; c < s.columns; c++) s.x[c] = 1;
        assert_linear(&s, LINSOLVE(&s, "solver", SOLVERS[i / 4]), HLM_OK);
        assert_int_equal(s.summary.rank, 0);
        for (int32_t c = 0; c < s.columns; c++) assert_true(s.x[c] == 0);
        system_close(&s);
    }
}

int run_qr_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(qr_matches_a_dense_solve),
        cmocka_unit_test(qr_solves_in_every_order_and_precision),
        cmocka_unit_test(qr_follows_damping_on_and_off),
        cmocka_unit_test(qr_finds_the_rank_and_loses_nothing),
        cmocka_unit_test(qr_finds_the_rank_of_large_fronts),
        cmocka_unit_test(qr_solves_at_a_condition_of_1e10),
        cmocka_unit_test(qr_gives_the_same_bits_on_any_threads),
        cmocka_unit_test(qr_solves_nothing_and_zeros),
    };
    return cmocka_run_group_tests_name("qr", cases, NULL, NULL);
}
