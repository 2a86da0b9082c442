/* The library's handles, made or else the test fails. */
#ifndef HLM_TESTS_SUPPORT_HANDLES_H
#define HLM_TESTS_SUPPORT_HANDLES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "problem/problem.h"

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static inline hlm_problem *new_problem(void) {
    hlm_problem *problem = NULL;
    assert_int_equal(hlm_problem_create(&problem), HLM_OK);
    return problem;
}

static inline void fix_component(hlm_problem *problem, int32_t variable, int32_t component) {
    assert_int_equal(hlm_problem_set_fixed_components(problem, 1, &problem->variables[variable].id,
                                                      &component, 1),
                     HLM_OK);
}

/* From names and values in turn, ended by NULL. */
static inline hlm_options *new_options(const char *const *settings) {
    hlm_options *options = NULL;
    assert_int_equal(hlm_options_create(&options), HLM_OK);
    for (; *settings; settings += 2)
        assert_int_equal(hlm_options_set(options, settings[0], settings[1]), HLM_OK);
    return options;
}
#define OPTIONS(...) new_options((const char *const[]){__VA_ARGS__, NULL})

static inline hlm_problem *generated_problem(const char *kind, const char *poses) {
    hlm_problem *problem = new_problem();
    hlm_options *options = OPTIONS("poses", poses);
    assert_int_equal(hlm_problem_generate(problem, kind, options, NULL), HLM_OK);
    hlm_options_destroy(options);
    return problem;
}

#endif
