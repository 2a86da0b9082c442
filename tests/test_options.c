#include "support/files.h"

#include "base/options.h"

static void defaults_are_valid_values(void **state) {
    (void)state;
    hlm_options storage, *options = new_options((const char *const[]){NULL});
    const hlm_options *defaults = hlm_options_or_defaults(NULL, &storage);
    assert_ptr_equal(hlm_options_or_defaults(options, &storage), options);
    assert_true(defaults->max_iterations == 100 && defaults->tolerance == 1e-6);
    assert_true(isinf(defaults->time_limit) && defaults->threads == 0 && !defaults->lenient);
    assert_true(defaults->device.kind == HLM_DEVICE_AUTO && defaults->seed == 1);

    hlm_option_info info = {.size = sizeof info};
    int32_t count = 0;
    for (; hlm_option_describe(count, &info) == HLM_OK; count++) {
        assert_true(info.used_for != 0 && *info.help);
        assert_int_equal(hlm_options_set(options, info.name, info.default_value), HLM_OK);
    }
    assert_true(count >= 19);
    assert_int_equal(hlm_option_describe(-1, &info), HLM_BAD_INPUT);
    hlm_options_destroy(options);
}

static void values_reach_their_fields(void **state) {
    (void)state;
    hlm_options *options = OPTIONS("device", "cuda:3", "threads", "1024", "method", "dogleg",
                                   "init", "tree", "max-iterations", "0", "tolerance", "2.5e-9",
                                   "time-limit", ".5", "instructions", "avx512", "cuda-plugin",
                                   "a b.so", "lenient", "true", "seed", "18446744073709551615");
    assert_true(options->device.kind == HLM_DEVICE_CUDA && options->device.index == 3);
    assert_true(options->threads == 1024 && options->method == HLM_METHOD_DOGLEG);
    assert_true(options->init == HLM_INIT_TREE && options->max_iterations == 0);
    assert_true(options->tolerance == 2.5e-9 && options->time_limit == 0.5);
    assert_true(options->instructions == HLM_ISA_AVX512 && options->lenient);
    assert_true(options->seed == UINT64_MAX);
    assert_string_equal(options->cuda_plugin, "a b.so");
    assert_int_equal(hlm_options_set(options, "device", "cuda"), HLM_OK);
    assert_int_equal(options->device.index, 0);
    hlm_options_destroy(options);
}

static void bad_values_change_nothing_and_name_good_ones(void **state) {
    (void)state;
    static char long_path[2000];
    memset(long_path, 'x', sizeof long_path - 1);
    static const char *const cases[][3] = {{"device", "cuda:", "cuda:N"},
                                           {"device", "cuda:-1", "cuda:N"},
                                           {"threads", "0", "1 to 1024"},
                                           {"threads", "1025", "1 to 1024"},
                                           {"method", "g", "lm|gn|dogleg"},
                                           {"method", "lm|gn", "lm|gn|dogleg"},
                                           {"solver", "svd", "auto|cholesky"},
                                           {"tiles", "3x", "COUNTxSIZE"},
                                           {"tiles", "2x3,", "COUNTxSIZE"},
                                           {"tiles", "0", "COUNTxSIZE"},
                                           {"precision", "half", "double"},
                                           {"init", "spectral", "file|tree"},
                                           {"max-iterations", "1.5", "whole"},
                                           {"max-iterations", "", "whole"},
                                           {"max-iterations", "4294967297", "whole"},
                                           {"tolerance", "nan", "0 to 1"},
                                           {"tolerance", "0,5", "0 to 1"},
                                           {"tolerance", "-1e-3", "0 to 1"},
                                           {"time-limit", "3s", "seconds"},
                                           {"lenient", "yes", "true or false"},
                                           {"seed", "18446744073709551616", "2^64"},
                                           {"cuda-plugin", long_path, "1023"},
                                           {"rotation-noise", "0", "1e-9"},
                                           {"treads", "2", "threads"}};
    hlm_options *options = OPTIONS("device", "cpu");
    const hlm_options before = *options;
    for (int32_t i = 0; i < HLM_COUNT_OF(cases); i++) {
        assert_int_equal(hlm_options_set(options, cases[i][0], cases[i][1]), HLM_BAD_INPUT);
        assert_contains(hlm_options_message(options), cases[i][0]);
        assert_contains(hlm_options_message(options), cases[i][2]);
        assert_memory_equal(options, &before, offsetof(hlm_options, error));
    }
    assert_int_equal(hlm_options_set(options, "device", NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_options_set(NULL, "device", "cpu"), HLM_BAD_INPUT);
    hlm_options_destroy(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_valid_values),
        cmocka_unit_test(values_reach_their_fields),
        cmocka_unit_test(bad_values_change_nothing_and_name_good_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
