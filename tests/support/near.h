/* cmocka with the headers that it needs, and a comparison of doubles, which older versions lack. */
#ifndef HLM_TESTS_SUPPORT_NEAR_H
#define HLM_TESTS_SUPPORT_NEAR_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails on NaN too. */
#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        const double near_actual = (actual), near_expected = (expected);                           \
        if (!(fabs(near_actual - near_expected) <= (tolerance)))                                   \
            fail_msg("%s is %.17g, not %.17g", #actual, near_actual, near_expected);               \
    } while (0)

#endif
