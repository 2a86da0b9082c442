/* Robust losses: their formulas, their slopes, and the ways to name them. */
#include <stdio.h>

#include "base/options.h"
#include "support/handles.h"
#include "support/near.h"

/* As Ceres defines them, except for Geman-McClure, which is g2o's. */
static double published_cost(hlm_loss loss, double s) {
    const double a = loss.scale, b = loss.width, x = s / (a * a);
    switch (loss.kind) {
    case HLM_LOSS_HUBER: return a * a * (x <= 1 ? x : 2 * sqrt(x) - 1);
    case HLM_LOSS_CAUCHY: return a * a * log(1 + x);
    case HLM_LOSS_SOFT_L1: return a * a * 2 * (sqrt(1 + x) - 1);
    case HLM_LOSS_ARCTAN: return a * atan2(s, a);
    case HLM_LOSS_TOLERANT: return b * log(1 + exp((s - a) / b)) - b * log(1 + exp(-a / b));
    case HLM_LOSS_TUKEY: return a * a / 3 * (x <= 1 ? 1 - pow(1 - x, 3) : 1);
    case HLM_LOSS_GEMAN_MCCLURE: return a * s / (a + s);
    default: return s;
    }
}

static void costs_are_as_published_and_weights_are_their_slopes(void **state) {
    (void)state;
    for (int32_t kind = HLM_LOSS_NONE; kind <= HLM_LOSS_DCS; kind++)
        for (int i = 0; i < 3 * 40; i++) {
            const hlm_loss loss = {kind, pow(2.5, i % 3 - 1), 1.5};
            const double s = 0.01 * pow(1.09, i), h = 1e-5 * s;
            const hlm_robust r = hlm_apply_loss(loss, s);
            const double rise = hlm_apply_loss(loss, s + h).cost - hlm_apply_loss(loss, s - h).cost;
            assert_near(r.weight, rise / (2 * h), 1e-7);
            if (kind == HLM_LOSS_DCS) /* g2o scales the residual by this */
                assert_near(sqrt(r.weight), fmin(1, 2 * loss.scale / (loss.scale + s)), 1e-15);
            else
                assert_near(r.cost, published_cost(loss, s), 1e-13 * (1 + s));
        }
}

static void costs_start_at_zero_and_have_no_jumps(void **state) {
    (void)state;
    for (int32_t kind = HLM_LOSS_NONE; kind <= HLM_LOSS_DCS; kind++) {
        const hlm_loss loss = {kind, 3, 0.5};
        assert_near(hlm_apply_loss(loss, 0).cost, 0, 0);
        for (int knee = 3; knee <= 9; knee *= 3)
            assert_near(hlm_apply_loss(loss, knee + 1e-9).cost,
                        hlm_apply_loss(loss, knee - 1e-9).cost, 3e-9);
    }
}

static void large_errors_stay_finite_and_failures_stay_visible(void **state) {
    (void)state;
    for (int32_t kind = HLM_LOSS_NONE; kind <= HLM_LOSS_DCS; kind++) {
        const hlm_loss loss = {kind, 2, 0.01};
        const hlm_robust r = hlm_apply_loss(loss, 1e200);
        assert_true(isfinite(r.cost) && r.cost >= hlm_apply_loss(loss, 100).cost);
        assert_true(r.weight >= 0 && r.weight <= 1);
        assert_true(isnan(hlm_apply_loss(loss, (double)NAN).cost));
        assert_true(isinf(hlm_apply_loss(loss, HUGE_VAL).cost));
    }
}

static void assert_loss(hlm_loss loss, int32_t kind, double scale, double width) {
    assert_int_equal(loss.kind, kind);
    assert_near(loss.scale, scale, 0);
    assert_near(loss.width, width, 0);
}

static const char *const BAD_NAMES[] = {"",
                                        ":2",
                                        "hub",
                                        "huber:",
                                        "huber:0",
                                        "huber:-1",
                                        "huber:nan",
                                        "huber:inf",
                                        "huber:1e999",
                                        "huber:1e-200",
                                        "huber:1e200",
                                        "huber:1x",
                                        "huber:1:2",
                                        "none:1",
                                        "huber|cauchy",
                                        "tolerant:1:0",
                                        "tolerant:1:2:3",
                                        "a-name-longer-than-any-loss"};

static void the_option_takes_names_and_scales(void **state) {
    (void)state;
    static const char *const names[] = {"none",     "huber", "cauchy",        "soft-l1", "arctan",
                                        "tolerant", "tukey", "geman-mcclure", "dcs"};
    hlm_options *options = OPTIONS("loss", "cauchy:0.5");
    assert_loss(options->loss, HLM_LOSS_CAUCHY, 0.5, 0.5);
    for (int32_t kind = 0; kind < HLM_COUNT_OF(names); kind++) {
        assert_int_equal(hlm_options_set(options, "loss", names[kind]), HLM_OK);
        assert_loss(options->loss, kind, 1, 1);
    }
    assert_int_equal(hlm_options_set(options, "loss", "tolerant:4:2"), HLM_OK);
    for (int32_t i = 0; i < HLM_COUNT_OF(BAD_NAMES); i++) {
        if (hlm_options_set(options, "loss", BAD_NAMES[i]) != HLM_BAD_INPUT)
            fail_msg("\"%s\" was taken", BAD_NAMES[i]);
        assert_contains(hlm_options_message(options), "geman-mcclure");
        assert_loss(options->loss, HLM_LOSS_TOLERANT, 4, 2);
    }
    hlm_options_destroy(options);
}

static double cost_of_nine(const hlm_problem *problem, int64_t factor) {
    return hlm_factor_loss(hlm_losses_of(problem, &problem->batches[HLM_SE2_BETWEEN]), factor, 9)
        .cost;
}

static void a_range_of_factors_takes_a_loss_or_nothing_changes(void **state) {
    (void)state;
    hlm_problem *problem = generated_problem("manhattan", "10");
    const hlm_factor_type type = HLM_SE2_BETWEEN;
    const int64_t count = problem->batches[type].count;
    assert_int_equal(hlm_problem_set_loss(problem, type, 1, 2, "huber"), HLM_OK);
    for (int32_t i = 0; i < HLM_COUNT_OF(BAD_NAMES); i++)
        assert_int_equal(hlm_problem_set_loss(problem, type, 0, 4, BAD_NAMES[i]), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_set_loss(problem, type, 0, 4, NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_set_loss(NULL, type, 0, 4, "dcs"), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_set_loss(problem, 99, 0, 0, "dcs"), HLM_BAD_INPUT);
    const int64_t ranges[][2] = {{-1, 1}, {0, -1}, {1, count}, {INT64_MAX, INT64_MAX}};
    for (int32_t i = 0; i < HLM_COUNT_OF(ranges); i++) {
        assert_int_equal(hlm_problem_set_loss(problem, type, ranges[i][0], ranges[i][1], "dcs"),
                         HLM_BAD_INPUT);
        assert_contains(hlm_problem_message(problem), "out of range");
    }
    for (int64_t f = 0; f < count; f++)
        assert_near(cost_of_nine(problem, f), f == 1 || f == 2 ? 5 : 9, 0);
    hlm_problem_destroy(problem);
}

static void a_full_table_refuses_only_new_losses(void **state) {
    (void)state;
    hlm_problem *problem = generated_problem("manhattan", "10");
    for (int scale = 1; scale <= 255; scale++) {
        char name[32];
        snprintf(name, sizeof name, "huber:%d", scale);
        assert_int_equal(hlm_problem_set_loss(problem, HLM_SE2_BETWEEN, 0, 1, name),
                         scale < 255 ? HLM_OK : HLM_BAD_INPUT);
    }
    assert_int_equal(hlm_problem_set_loss(problem, HLM_SE2_BETWEEN, 0, 1, "huber:2"), HLM_OK);
    assert_near(cost_of_nine(problem, 0), 8, 0);
    hlm_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costs_are_as_published_and_weights_are_their_slopes),
        cmocka_unit_test(costs_start_at_zero_and_have_no_jumps),
        cmocka_unit_test(large_errors_stay_finite_and_failures_stay_visible),
        cmocka_unit_test(the_option_takes_names_and_scales),
        cmocka_unit_test(a_range_of_factors_takes_a_loss_or_nothing_changes),
        cmocka_unit_test(a_full_table_refuses_only_new_losses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
