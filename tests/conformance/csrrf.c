/* csrrf.h against a dense elimination, and its statuses. */
#include "card.h"
#include "refactoring.h"

/* A, and P A Q with T's pattern and factors, all dense. */
typedef struct {
    refactoring r;
    test_system a, factors;
    int32_t *p, *q;
    bool *in_t;
    double growth;
} dense_case;

static int32_t *shuffled(hlm_arena *arena, int32_t count, uint64_t *seed) {
    int32_t *order = HLM_NEW(arena, int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        const int32_t other = seed ? random_below(seed, i + 1) : i;
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
    return order;
}

/* By columns, unlike the library. Without `fills`, T keeps the pattern of P A Q. */
static void eliminate(dense_case *c, bool fills) {
    test_system *f = &c->factors;
    const int32_t n = f->rows;
    c->in_t = HLM_NEW(&f->arena, bool, (int64_t)n *n);
    double *largest = HLM_NEW_ZEROED(&f->arena, double, n);
    for (int64_t i = 0; i < (int64_t)n * n; i++) {
        c->in_t[i] = f->dense[i] != 0;
        largest[i / n] = fmax(largest[i / n], fabs(f->dense[i]));
    }
    for (int32_t k = 0; k < n; k++) {
        for (int32_t j = k; j < n; j++)
            c->growth = fmax(c->growth, fabs(ENTRY(f, k, j)) / largest[k]);
        for (int32_t i = k + 1; i < n; i++) {
            if (!c->in_t[i * n + k]) continue;
            ENTRY(f, i, k) /= ENTRY(f, k, k);
            for (int32_t j = k + 1; j < n; j++)
                if (c->in_t[k * n + j] && (c->in_t[i * n + j] |= fills))
                    ENTRY(f, i, j) -= ENTRY(f, i, k) * ENTRY(f, k, j);
        }
    }
    for (int32_t i = 0; c->r.is_cholesky && i < n; i++)
        for (int32_t j = n - 1; j >= 0; j--)
            ENTRY(f, i, j) = j > i    ? 0
                             : j == i ? sqrt(ENTRY(f, i, i))
                                      : ENTRY(f, i, j) * ENTRY(f, j, j);
}

static void place_a(dense_case *c) {
    const hlm_matrix a = system_matrix(&c->a, HLM_CSR, HLM_WHOLE, 0);
    c->r.a = rf_place_matrix(&c->r, (int32_t)a.entries, a.starts, a.column_indices, a.values);
}

/* Takes over `permuted`, which is P A Q. T has both triangles in either mode. */
static dense_case open_case(refactoring r, test_system permuted, bool fills, uint64_t *seed) {
    const int32_t n = r.n = r.ldb = permuted.rows;
    dense_case c = {.r = r, .a = system_zero(n, n, 5), .factors = permuted};
    c.q = shuffled(&c.a.arena, n, seed);
    c.p = r.is_cholesky ? c.q : shuffled(&c.a.arena, n, seed);
    for (int64_t i = 0; i < (int64_t)n * n; i++)
        ENTRY(&c.a, c.p[i / n], c.q[i % n]) = permuted.dense[i];
    eliminate(&c, fills);
    int32_t *ptr = HLM_NEW_ZEROED(&c.a.arena, int32_t, n + 1), entries = 0;
    int32_t *ind = HLM_NEW(&c.a.arena, int32_t, (int64_t)n * n);
    for (int32_t i = 0; i < n; ptr[++i] = entries)
        for (int32_t j = 0; j < n; j++)
            if (c.in_t[i * n + j]) ind[entries++] = j;
    c.r.t = rf_place_matrix(&c.r, entries, ptr, ind, NULL);
    c.r.p = r.is_cholesky ? NULL : rf_place_indices(&c.r, c.p, n);
    c.r.q = rf_place_indices(&c.r, c.q, n);
    c.r.b = rf_place_numbers(&c.r, c.a.b, n);
    c.r.nrhs = 1;
    place_a(&c);
    return c;
}

static dense_case small_case(const char *const *settings) {
    uint64_t seed = 3;
    return open_case(rf_open(false, false, settings), system_general(12, 12, 2, 3), true, &seed);
}

static void close_case(dense_case *c) {
    rf_close(&c->r);
    system_close(&c->a);
    system_close(&c->factors);
}

static void assert_factors(dense_case *c) {
    double *expected = HLM_NEW(&c->a.arena, double, c->r.t.entries);
    for (int64_t i = 0, e = 0; i < (int64_t)c->r.n * c->r.n; i++)
        if (c->in_t[i]) expected[e++] = c->factors.dense[i];
    assert_rf_numbers(&c->r, c->r.t.val, expected, c->r.t.entries, c->r.single ? 2e-4 : 1e-12);
}

static void assert_solved(dense_case *c) {
    c->a.x = rf_fetch_numbers(&c->r, c->r.b, c->r.n);
    assert_near(system_backward_error(&c->a), 0, c->r.single ? 1e-4 : 1e-13);
}

static void assert_refactors_and_solves(dense_case *c) {
    assert_rf(&c->r, rf_refactor(&c->r), success);
    assert_factors(c);
    c->r.b = rf_place_numbers(&c->r, c->a.b, c->r.n);
    assert_rf(&c->r, rf_solve(&c->r), success);
    assert_solved(c);
}

static void csrrf_equals_a_dense_elimination(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int32_t i = 0; i < (tested.small ? 12 : 48); i++) {
        const bool is_cholesky = i % 4 >= 2, fills = i % 3 > 0;
        const int32_t n = i < 4 ? 1 + i % 2 : 2 + random_below(&seed, tested.small ? 70 : 300);
        dense_case c =
            open_case(rf_open(i % 2, is_cholesky, SETTINGS("threads", i % 5 ? "1" : "3")),
                      is_cholesky ? system_definite(n / 3 + 1, 3, n / 4, i)
                                  : system_general(n, n, 1 + i % 5, i),
                      fills || is_cholesky, &seed);
        assert_rf(&c.r, rf_analyse(&c.r), success);
        assert_rf(&c.r, rf_refactor(&c.r), success);
        assert_factors(&c);
        const hlm_rf_summary report = rf_report(&c.r);
        assert_true(report.zero_pivot == -1 && report.entries_outside == 0);
        assert_near(report.pivot_growth, c.growth, 1e-3 * c.growth);
        if (fills || is_cholesky) assert_false(report.lacks_fill);
        if (!fills && !is_cholesky && n > 20) assert_true(report.lacks_fill);
        if (!report.lacks_fill) assert_refactors_and_solves(&c);
        close_case(&c);
    }
}

/* Its last rows are too long for a GPU's shared memory. */
static void csrrf_takes_a_dense_border(void **state) {
    (void)state;
    enum { N = 3200, BORDER = 2 };
    uint64_t seed = 2;
    test_system s = system_zero(N, N, seed);
    for (int32_t i = 0; i < N; i++) {
        for (int32_t j = N - BORDER; j < N; j++)
            ENTRY(&s, i, j) = random_normal(&seed), ENTRY(&s, j, i) = random_normal(&seed) / N;
        ENTRY(&s, i, i) = 3;
    }
    dense_case c = open_case(rf_open(false, false, SETTINGS(NULL)), s, true, NULL);
    assert_rf(&c.r, rf_analyse(&c.r), success);
    assert_refactors_and_solves(&c);
    close_case(&c);
}

static void csrrf_reports_bad_pivots_and_refuses_to_solve_with_them(void **state) {
    (void)state;
    for (int32_t i = 0; i < 4; i++) {
        const bool is_cholesky = i / 2;
        test_system s = system_definite(3, 3, 4, i);
        if (is_cholesky) ENTRY(&s, 5, 5) = -1;
        for (int32_t j = 0; j < s.columns && !is_cholesky; j++) ENTRY(&s, 5, j) = ENTRY(&s, 2, j);
        dense_case c = open_case(rf_open(i % 2, is_cholesky, SETTINGS(NULL)), s, true, NULL);
        assert_rf(&c.r, rf_analyse(&c.r), success);
        assert_rf(&c.r, rf_refactor(&c.r), success);
        assert_int_equal(rf_report(&c.r).zero_pivot, 5);
        assert_rf(&c.r, rf_solve(&c.r), invalid_value);
        assert_contains(hlm_rf_message(c.r.handle), "in row 5");
        assert_rf_numbers(&c.r, c.r.b, c.a.b, c.r.n, 1e-7);
        close_case(&c);
    }
}

static void csrrf_follows_new_patterns_and_pivots(void **state) {
    (void)state;
    dense_case c = small_case(SETTINGS(NULL));
    refactoring *r = &c.r;
    assert_rf(r, rf_analyse(r), success);
    assert_refactors_and_solves(&c);

    /* Another order of A's rows, in the very same arrays. */
    for (int32_t j = 0; j < r->n; j++) {
        const double entry = ENTRY(&c.a, c.p[0], j);
        ENTRY(&c.a, c.p[0], j) = ENTRY(&c.a, c.p[7], j), ENTRY(&c.a, c.p[7], j) = entry;
    }
    const int32_t first = c.p[0];
    c.p[0] = c.p[7], c.p[7] = first;
    const hlm_matrix a = system_matrix(&c.a, HLM_CSR, HLM_WHOLE, 0);
    rf_copy(r->p, c.p, r->n * sizeof *c.p);
    rf_copy(r->a.ptr, a.starts, (r->n + 1) * sizeof(int32_t));
    rf_copy(r->a.ind, a.column_indices, a.entries * sizeof(int32_t));
    rf_copy(r->a.val, a.values, a.entries * sizeof(double));
    assert_refactors_and_solves(&c);

    int32_t outside = 0;
    while (c.in_t[outside]) outside++;
    ENTRY(&c.a, c.p[outside / r->n], c.q[outside % r->n]) = 1;
    place_a(&c);
    assert_rf(r, rf_refactor(r), success);
    assert_factors(&c);
    const hlm_rf_summary report = rf_report(r);
    assert_int_equal(report.entries_outside, 1);
    assert_int_equal(report.outside_row, c.p[outside / r->n]);
    assert_int_equal(report.outside_column, c.q[outside % r->n]);
    close_case(&c);
}

/* Makes the call on a copy of `r` in which one thing is changed. */
#define assert_with(r, change, call, expected, named)                                              \
    do {                                                                                           \
        refactoring changed = *(r);                                                                \
        changed.change;                                                                            \
        assert_rf(&changed, call(&changed), expected);                                             \
        assert_contains(hlm_rf_message(changed.handle), named);                                    \
    } while (0)

static void csrrf_checks_arguments_in_rocsolvers_order(void **state) {
    (void)state;
    dense_case c = small_case(SETTINGS(NULL));
    refactoring *r = &c.r;
    r->l = rf_place_matrix(r, r->t.entries + r->n, NULL, NULL, NULL);
    r->u = rf_place_matrix(r, r->t.entries, NULL, NULL, NULL);
    hlm_rf_status (*const calls[])(const refactoring *) = {rf_sum, rf_split, rf_analyse,
                                                           rf_refactor, rf_solve};
    for (int32_t i = 0; i < HLM_COUNT_OF(calls); i++) {
        refactoring worse = *r;
        worse.n = 0;
        assert_rf(r, calls[i](&worse), success);
        assert_with(r, t.val = NULL, calls[i], invalid_pointer, "valT");
        if (i >= 2) assert_with(&worse, info = NULL, calls[i], invalid_pointer, "rfinfo");
        worse.t.ptr = NULL;
        assert_with(&worse, n = 0, calls[i], invalid_pointer, "ptrT");
        assert_with(&worse, n = -1, calls[i], invalid_size, "n is -1");
        worse.handle = NULL;
        assert_with(&worse, n = -1, calls[i], invalid_handle, "handle");
        if (i >= 1) assert_with(r, t.entries = -1, calls[i], invalid_size, "nnzT");
        if (i >= 2) assert_with(r, p = NULL, calls[i], invalid_pointer, "pivP");
        if (i >= 2) assert_with(r, q = NULL, calls[i], invalid_pointer, "pivQ");
        if (i >= 3) assert_with(r, nrhs = 1, calls[i], internal_error, "analysis");
        if (i != 2 && i != 4) continue;
        assert_with(r, ldb = r->n - 1, calls[i], invalid_size, "ldb");
        assert_with(r, nrhs = -1, calls[i], invalid_size, "nrhs");
        assert_with(r, b = NULL, calls[i], invalid_pointer, "B");
    }
    assert_with(r, l.entries = r->n - 1, rf_sum, invalid_size, "nnzL");
    assert_with(r, a.ind = NULL, rf_analyse, invalid_pointer, "indM");
    assert_with(r, a.entries = -1, rf_refactor, invalid_size, "nnzA");
    assert_rf(r, hlm_rf_create_rfinfo(NULL, NULL), invalid_handle);
    assert_rf(r, hlm_rf_create_rfinfo(NULL, r->handle), invalid_pointer);
    assert_rf(r, hlm_rf_destroy_rfinfo(NULL), invalid_pointer);
    assert_rf(r, hlm_rf_get_rfinfo_mode(r->info, NULL), invalid_pointer);
    assert_rf(r, hlm_rf_set_rfinfo_mode(r->info, 7), invalid_value);
    close_case(&c);
}

static void csrrf_keeps_its_state_in_order(void **state) {
    (void)state;
    dense_case c = small_case(SETTINGS(NULL));
    refactoring *r = &c.r;
    hlm_rf_summary report = {.size = sizeof report};
    hlm_rf_rfinfo_mode mode = 0;
    assert_rf(r, hlm_rf_get_rfinfo_mode(r->info, &mode), success);
    assert_int_equal(mode, 271);
    r->nrhs = 0, r->b = NULL;
    assert_rf(r, rf_solve(r), success);
    assert_rf(r, rf_analyse(r), success);
    assert_rf(r, hlm_rf_get_summary(r->handle, r->info, &report), internal_error);
    r->nrhs = 1;
    assert_refactors_and_solves(&c);
    assert_with(r, is_cholesky = true, rf_refactor, internal_error, "mode lu");
    assert_with(r, t.entries--, rf_solve, invalid_size, "nnzT");
    assert_rf(r, hlm_rf_set_rfinfo_mode(r->info, 272), success);
    assert_rf(r, rf_solve(r), internal_error);
    assert_rf(r, rf_refactor(r), internal_error);
    assert_with(r, is_cholesky = true, rf_refactor, internal_error, "mode cholesky");
    close_case(&c);
}

static void csrrf_refuses_what_arrays_hold_and_loses_nothing(void **state) {
    (void)state;
    dense_case c = small_case(SETTINGS(NULL));
    refactoring *r = &c.r;
    assert_rf(r, rf_analyse(r), success);
    int32_t *twice = shuffled(&c.a.arena, r->n, NULL), *beyond = shuffled(&c.a.arena, r->n, NULL);
    twice[4] = 3, beyond[11] = 12;
    twice = rf_place_indices(r, twice, r->n), beyond = rf_place_indices(r, beyond, r->n);
    hlm_rf_status (*const calls[])(const refactoring *) = {rf_analyse, rf_refactor, rf_solve};
    for (int32_t i = 0; i < HLM_COUNT_OF(calls); i++) {
        assert_with(r, p = twice, calls[i], invalid_value, "pivP[4] is 3, which comes twice");
        assert_with(r, q = beyond, calls[i], invalid_value, "pivQ[11] is 12");
        assert_refactors_and_solves(&c);
    }
    assert_with(r, t.ind = rf_place_indices(r, NULL, r->t.entries), rf_analyse, invalid_value,
                "indT");
    assert_with(r, a.entries--, rf_refactor, invalid_value, "nnzA");
    r->l = r->u = r->t;
    assert_with(r, t = rf_place_matrix(r, 2 * r->t.entries, NULL, NULL, NULL), rf_sum,
                invalid_value, "indL");
    assert_refactors_and_solves(&c);
    close_case(&c);
}

/* Capturing fails if a call waits or allocates. */
static void csrrf_finds_the_card_and_replays_from_a_graph(void **state) {
    (void)state;
    if (!card_is_tested()) skip();
    dense_case c = small_case(SETTINGS("device", "auto", "checks", "off"));
    refactoring *r = &c.r;
    void *stream = NULL;
    DRIVER(cuStreamCreate, (void **, unsigned), &stream, 0);
    assert_rf(r, hlm_rf_set_stream(r->handle, stream), success);
    assert_rf(r, rf_analyse(r), success);
    assert_refactors_and_solves(&c);
    assert_with(r, b = c.a.b, rf_solve, invalid_pointer, "B is not in the memory of cuda:0");
    DRIVER(cuStreamBeginCapture_v2, (void *, int), stream, 0);
    assert_rf(r, rf_refactor(r), success);
    assert_rf(r, rf_solve(r), success);
    void *replay = card_end_capture(stream);
    for (int32_t again = 0; again < 2; again++) {
        ENTRY(&c.a, c.p[3], c.q[3]) += 1;
        rf_copy(r->a.val, system_matrix(&c.a, HLM_CSR, HLM_WHOLE, 0).values,
                r->a.entries * sizeof(double));
        rf_copy(r->b, c.a.b, r->n * sizeof(double));
        DRIVER(cuGraphLaunch, (void *, void *), replay, stream);
        assert_solved(&c);
    }
    DRIVER(cuGraphExecDestroy, (void *), replay);
    DRIVER(cuStreamDestroy_v2, (void *), stream);
    close_case(&c);
}

static void csrrf_holds_its_memory_constant(void **state) {
    (void)state;
    dense_case c = small_case(SETTINGS(NULL));
    assert_rf(&c.r, rf_analyse(&c.r), success);
    assert_refactors_and_solves(&c);
    const int64_t bytes = rf_report(&c.r).bytes;
    for (int32_t i = 0; i < (tested.small ? 10 : 10000); i++)
        assert_rf(&c.r, rf_refactor(&c.r), success);
    assert_refactors_and_solves(&c);
    assert_true(bytes > 0 && rf_report(&c.r).bytes == bytes);
    close_case(&c);
}

int run_csrrf_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(csrrf_equals_a_dense_elimination),
        cmocka_unit_test(csrrf_takes_a_dense_border),
        cmocka_unit_test(csrrf_reports_bad_pivots_and_refuses_to_solve_with_them),
        cmocka_unit_test(csrrf_follows_new_patterns_and_pivots),
        cmocka_unit_test(csrrf_checks_arguments_in_rocsolvers_order),
        cmocka_unit_test(csrrf_keeps_its_state_in_order),
        cmocka_unit_test(csrrf_refuses_what_arrays_hold_and_loses_nothing),
        cmocka_unit_test(csrrf_finds_the_card_and_replays_from_a_graph),
        cmocka_unit_test(csrrf_holds_its_memory_constant),
    };
    return cmocka_run_group_tests_name("csrrf", cases, NULL, NULL);
}
