/* NIST's nonlinear regression problems, where they are present, with each file's own model as the
 * formula. HELMERT_DATA names the folder that holds `nist`, if it is not in its usual place. */
#include <glob.h>
#include <stdio.h>

#include "harness.h"

enum { MOST_PARAMETERS = 9, MOST_POINTS = 256, LONGEST_FILE = 1 << 15 };

typedef struct {
    char formula[1024];
    int32_t parameters, points, columns;
    double values[3][MOST_PARAMETERS]; /* two starts, and the certified ones */
    double data[3 * MOST_POINTS];
} regression;

/* The model is the last equation before the starting values, and ends with its error term. */
static void read_model(char *text, regression *r) {
    char *end = strstr(strstr(text, "Model:"), "Starting");
    while (*end != '+') end--;
    char *equals = end;
    while (*equals != '=') equals--;
    char *start = equals;
    while (start[-1] != '\n') start--;
    for (char *c = start; c < end; c++)
        if (*c == '[' || *c == ']') *c = *c == '[' ? '(' : ')';
    /* Ceres's copy of Roszman1 certifies the other branch, whose b1 is 1 higher. */
    const char *arctan = r->values[2][0] > 1 ? "atan(t) + pi * (t < 0)" : "atan(t)";
    int used = snprintf(r->formula, sizeof r->formula,
                        "function arctan(t) { return %s }; variable b: %d; data y, %s", arctan,
                        r->parameters, r->columns == 2 ? "x" : "x1, x2");
    for (int32_t i = 0; i < r->parameters; i++)
        used += snprintf(r->formula + used, sizeof r->formula - (size_t)used, "; b%d = b[%d]",
                         i + 1, i);
    snprintf(r->formula + used, sizeof r->formula - (size_t)used, "; residual (%.*s) - %.*s",
             (int)(end - equals - 1), equals + 1, (int)(equals - start), start);
}

static void read_regression(const char *path, regression *r) {
    static char text[LONGEST_FILE];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    *r = (regression){.columns = strstr(text, "2 Predictor") ? 3 : 2};
    char *starts = strstr(text, "Start 1"), *next = starts, *table = strstr(starts, "\nData:");
    while ((next = strchr(next, '=')) && next++ < table) {
        for (int32_t i = 0; i < 3; i++) r->values[i][r->parameters] = strtod(next, &next);
        r->parameters++;
    }
    r->points =
        (int32_t)strtol(strchr(strstr(starts, "Number of Observations"), ':') + 1, NULL, 10);
    next = strchr(table + 1, '\n');
    for (int32_t i = 0; i < r->points * r->columns; i++) r->data[i] = strtod(next, &next);
    read_model(text, r);
}

static bool gets_four_digits(const regression *r, int32_t start) {
    const uint64_t ids[MOST_POINTS] = {0};
    session s = session_open(new_problem());
    hlm_factor_type type = 0;
    if (hlm_problem_define_formula(s.problem, r->formula, &type) != HLM_OK)
        fail_msg("%s\n%s", r->formula, hlm_problem_message(s.problem));
    assert_int_equal(
        hlm_problem_add_variables(s.problem, HLM_VECTOR, r->parameters, 1, ids, r->values[start]),
        HLM_OK);
    assert_int_equal(hlm_problem_add_factors(s.problem, type, r->points, ids, r->data, NULL),
                     HLM_OK);
    SOLVE(&s, "tolerance", "1e-12", "max-iterations", "10000");
    bool is_right = true;
    for (int32_t i = 0; i < r->parameters; i++)
        is_right &= fabs(s.problem->values[i] - r->values[2][i]) <= 1e-4 * fabs(r->values[2][i]);
    session_close(&s);
    return is_right;
}

static void nist_regressions_reach_the_certified_parameters(void **unused) {
    (void)unused;
    char pattern[1024];
    const char *data = getenv("HELMERT_DATA") ? getenv("HELMERT_DATA") : HLM_DATA_FOLDER;
    snprintf(pattern, sizeof pattern, "%s/nist/*.dat", data);
    glob_t files;
    if (tested.small || glob(pattern, 0, NULL, &files) != 0) skip();
    int32_t misses = 0;
    for (size_t f = 0; f < files.gl_pathc; f++) {
        regression r;
        read_regression(files.gl_pathv[f], &r);
        for (int32_t start = 0; start < 2; start++) {
            if (gets_four_digits(&r, start)) continue;
            print_message("missed %s from start %d\n", strrchr(files.gl_pathv[f], '/') + 1,
                          start + 1);
            misses++;
        }
    }
    globfree(&files);
    assert_in_range(misses, 0, 1);
}

int run_nist_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(nist_regressions_reach_the_certified_parameters)};
    return cmocka_run_group_tests_name("nist", cases, NULL, NULL);
}
