/* Solver cudss: with the installed library on a card, and with two stand-ins on the emulator. */
#include <limits.h>
#include <stdio.h>

#include "systems.h"

static char library[PATH_MAX];

#define CUDSS(s, ...) LINSOLVE((s), "solver", "cudss", "cudss-library", library, __VA_ARGS__)

static void need_cudss(void) {
    if (strcmp(tested.device, "cuda") != 0) skip();
    test_system s = system_definite(1, 1, 0, 1);
    const bool missing = CUDSS(&s, "checks", "on") == HLM_UNAVAILABLE &&
                         strstr(hlm_linear_message(s.linear), "was not found");
    if (missing) print_message("%s\n", hlm_linear_message(s.linear));
    system_close(&s);
    assert_false(missing && tested.emulated);
    if (missing) skip();
}

static test_system definite(uint64_t seed) {
    return system_definite(tested.small ? 20 : 300, 3, tested.small ? 10 : 200, seed);
}

static void cudss_solves_in_each_precision_and_mode(void **state) {
    (void)state;
    need_cudss();
    for (int32_t i = 0; i < 6; i++) {
        test_system s = definite(i);
        const double tolerance = i % 3 == 2 ? 1e-5 : 1e-14;
        assert_linear(&s,
                      CUDSS(&s, "precision", HLM_PRECISION_NAMES[i % 3], "cudss-mode",
                            i < 3 ? "factor" : "refactor"),
                      HLM_OK);
        assert_true(system_backward_error(&s) <= tolerance);
        assert_true(s.summary.factor_nonzeros >= 2 * s.rows && !s.summary.promoted);
        assert_true(i % 3 != 1 || s.summary.refinements > 0);
        for (int32_t row = 0; row < s.rows; row++) ENTRY(&s, row, row) *= 2 + row % 3;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_true(system_backward_error(&s) <= tolerance);
        system_close(&s);
    }
}

static void cudss_names_a_bad_pivot_and_recovers(void **state) {
    (void)state;
    need_cudss();
    for (int32_t i = 0; i < 8; i++) {
        test_system s = definite(i);
        const int32_t bad = i * (s.rows - 1) / 7;
        assert_linear(&s,
                      CUDSS(&s, "precision", i % 2 ? "single" : "double", "cudss-mode",
                            i % 4 < 2 ? "factor" : "refactor"),
                      HLM_OK);
        ENTRY(&s, bad, bad) *= -1;
        assert_linear(&s, system_solve_apart(&s), HLM_NUMERICAL_FAILURE);
        assert_int_equal(hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
        assert_int_equal(s.summary.failed_row, bad);
        ENTRY(&s, bad, bad) *= -1;
        assert_linear(&s, system_solve_apart(&s), HLM_OK);
        assert_true(system_backward_error(&s) <= (i % 2 ? 1e-5 : 1e-14));
        system_close(&s);
    }
}

/* Without checks a failure goes unseen, and must not spoil what follows. */
static void cudss_recovers_without_checks(void **state) {
    (void)state;
    need_cudss();
    test_system s = definite(1);
    ENTRY(&s, 7, 7) *= -1;
    assert_linear(&s, CUDSS(&s, "checks", "off"), HLM_OK);
    ENTRY(&s, 7, 7) *= -1;
    assert_linear(&s, system_solve_apart(&s), HLM_OK);
    assert_true(system_backward_error(&s) <= 1e-13);
    system_close(&s);
}

/* Two columns are all but equal, and the others lie on scales far apart. */
static void cudss_takes_a_tiny_pivot_for_singular(void **state) {
    (void)state;
    need_cudss();
    test_system s = definite(2);
    const int32_t first = 4, second = s.rows - 9;
    for (int32_t i = 0; i < s.rows * s.rows; i++) {
        const int32_t row = i / s.rows, column = i % s.rows;
        s.dense[i] = ldexp(s.dense[i], row * 7 % 41 * 2 + column * 7 % 41 * 2 - 80);
        if (row == first || row == second || column == first || column == second) s.dense[i] = 0;
    }
    ENTRY(&s, first, second) = ENTRY(&s, second, first) = 1;
    ENTRY(&s, first, first) = ENTRY(&s, second, second) = 1.001;
    assert_linear(&s, CUDSS(&s, "precision", "double"), HLM_OK);
    ENTRY(&s, first, first) = ENTRY(&s, second, second) = 1 + 0x1p-49;
    assert_linear(&s, system_solve_apart(&s), HLM_NUMERICAL_FAILURE);
    assert_int_equal(hlm_linear_get_summary(s.linear, &s.summary), HLM_OK);
    assert_true(s.summary.failed_row == first || s.summary.failed_row == second);
    system_close(&s);
}

static void cudss_takes_threads(void **state) {
    (void)state;
    need_cudss();
    test_system s = definite(3);
    assert_linear(&s, CUDSS(&s, "cudss-threads", "3", "cudss-threading-library", library), HLM_OK);
    assert_true(system_backward_error(&s) <= 1e-14);
    assert_linear(&s, CUDSS(&s, "cudss-threading-library", "/missing/layer.so"), HLM_UNAVAILABLE);
    assert_says(&s, "/missing/layer.so");
    system_close(&s);
}

static void a_missing_cudss_says_how_to_get_it(void **state) {
    (void)state;
    test_system s = definite(4);
    assert_linear(&s, LINSOLVE(&s, "solver", "cudss", "cudss-library", "/missing/libcudss.so"),
                  HLM_UNAVAILABLE);
    if (strcmp(tested.device, "cuda") == 0) {
        assert_says(&s, "pip install nvidia-cudss-cu13");
        assert_says(&s, "conda-forge libcudss");
    } else {
        assert_says(&s, "device cuda");
    }
    system_close(&s);
}

int run_cudss_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(a_missing_cudss_says_how_to_get_it),
        cmocka_unit_test(cudss_solves_in_each_precision_and_mode),
        cmocka_unit_test(cudss_names_a_bad_pivot_and_recovers),
        cmocka_unit_test(cudss_recovers_without_checks),
        cmocka_unit_test(cudss_takes_a_tiny_pivot_for_singular),
        cmocka_unit_test(cudss_takes_threads),
    };
    int failures = 0;
    for (int major = 0; major <= tested.emulated; major++) {
        const char *name = strrchr(tested.plugin, '/');
        if (tested.emulated)
            snprintf(library, sizeof library, "%.*slibcudss_mock_%d.so",
                     name ? (int)(name + 1 - tested.plugin) : 0, tested.plugin, major);
        failures += cmocka_run_group_tests_name("cudss", cases, NULL, NULL);
    }
    return failures;
}
