/* One callback on host arrays, defined in each of the ways that the back end under test can run. */
#ifndef HLM_TESTS_CONFORMANCE_STYLES_H
#define HLM_TESTS_CONFORMANCE_STYLES_H

#include "harness.h"

/* A style is some of these bits. */
enum { BY_DIFFERENCES = 1, ON_DEVICE = 2 };

static inline int32_t style_count(void) {
    return strcmp(tested.device, "cuda") == 0 ? 4 : 2;
}

/* It must outlive the problem. */
typedef struct {
    hlm_factor_definition own;
    int32_t style;
    hlm_space spaces[HLM_MAX_ARITY];
} styled_callback;

/* The callback fails if it is called in a way that its style rules out. */
hlm_factor_type define_in_style(hlm_problem *problem, hlm_factor_definition own, int32_t style,
                                styled_callback *callback);

#endif
