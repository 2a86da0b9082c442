/* Decimal conversion, against the C library's. */
#include "support/files.h"

#include <float.h>

#include "base/decimal.h"
#include "support/random.h"

#ifndef TRIALS
#define TRIALS 100000
#endif

static void assert_parses_as(const char *text, double expected) {
    double value = 0;
    char mark = 0;
    assert_ptr_equal(hlm_parse_real(text, &value, &mark), text + strlen(text));
    if (value != expected || !signbit(value) != !signbit(expected))
        fail_msg("%s gave %a, not %a", text, value, expected);
}

static void assert_parses(const char *text) {
    assert_parses_as(text, strtod(text, NULL));
}

static void random_text_rounds_correctly(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        char text[80], *end = text;
        const int32_t digits = 1 + random_below(&seed, 24), point = random_below(&seed, digits + 2);
        if (trial & 1) *end++ = '-';
        for (int32_t i = 0; i < digits; i++) {
            if (i == point) *end++ = '.';
            *end++ = (char)('0' + (random_below(&seed, 4) ? random_below(&seed, 10) : 0));
        }
        const int32_t range = trial % 5 ? 30 : 350;
        sprintf(end, trial % 3 ? "e%d" : "E%+03d", random_below(&seed, 2 * range) - range);
        assert_parses(text);
    }
}

/* Exact midpoints between doubles, where only the last digit decides. */
static void ties_and_near_ties_round_correctly(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < TRIALS / 10; trial++) {
        const uint64_t odd = (uint64_t)((1 + random_uniform(&seed)) * 0x1p52) * 2 + 1;
        for (int nudge = -1; nudge <= 1; nudge++) {
            char text[80];
            sprintf(text, "%llue-3", (unsigned long long)(odd * 125 + (uint64_t)nudge));
            assert_parses(text);
            sprintf(text, "%llu", (unsigned long long)(odd * 256 + (uint64_t)nudge));
            assert_parses(text);
        }
    }
    char tie[2000] = "9007199254740993.";
    memset(tie + strlen(tie), '0', 1500);
    assert_parses_as(tie, 9007199254740992.0);
    tie[strlen(tie)] = '1';
    assert_parses_as(tie, 9007199254740994.0);
}

static void odd_spellings(void **state) {
    (void)state;
    static const char *const good[] = {"-0",
                                       "+1",
                                       "1.",
                                       ".5",
                                       "0e99",
                                       "4.9e-324",
                                       "1e-999",
                                       "1e999",
                                       "1e99999999999999999999",
                                       "1e23",
                                       "-0.0e-25",
                                       "0.000000000000000000962965",
                                       "18446744073709551616"};
    for (int32_t i = 0; i < HLM_COUNT_OF(good); i++) assert_parses(good[i]);
    assert_parses_as("-1,25e-40", -1.25e-40);
    static const char *const bad[] = {"", "-", ".", "e5", "nan", "inf", "--1", " 1"};
    for (int32_t i = 0; i < HLM_COUNT_OF(bad); i++)
        assert_null(hlm_parse_real(bad[i], &(double){0}, &(char){0}));
}

static const char *printed(double value, char mark) {
    static char text[HLM_NUMBER_BYTES];
    *hlm_print_real(text, value, mark) = '\0';
    return text;
}

static void assert_reads_back(double value) {
    if (strtod(printed(value, '.'), NULL) != value)
        fail_msg("%a gave %s", value, printed(value, '.'));
}

static void printing_reads_back_exactly(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        const int32_t range = trial % 20 ? 60 : 1020;
        assert_reads_back(ldexp(random_normal(&seed), random_below(&seed, 2 * range) - range));
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        const double power = ldexp(1, exponent);
        assert_reads_back(power);
        assert_reads_back(nextafter(power, 0));
        assert_reads_back(nextafter(power, DBL_MAX));
    }
    assert_reads_back(-DBL_MAX);
}

static void short_numbers_stay_short(void **state) {
    (void)state;
    static const char *const texts[] = {"0",    "-0",     "100",     "0.1",  "-2.5",  "5572094.15",
                                        "1e-5", "0.0001", "1.5e-20", "1e15", "1e300", "0.000123"};
    for (int32_t i = 0; i < HLM_COUNT_OF(texts); i++)
        assert_string_equal(printed(strtod(texts[i], NULL), '.'), texts[i]);
    assert_string_equal(printed(0.1 + 0.2, ','), "0,30000000000000004");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_text_rounds_correctly),
        cmocka_unit_test(ties_and_near_ties_round_correctly),
        cmocka_unit_test(odd_spellings),
        cmocka_unit_test(printing_reads_back_exactly),
        cmocka_unit_test(short_numbers_stay_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
