/* Solver lu, and csrrf with KLU's pivots. The setting lists options, as in checks=off,threads=1. */
#include <helmert/csrrf.h>
#include <helmert/linear.h>
#include <stdlib.h>
#include <string.h>

#include "contender.h"

static hlm_options *options_of(const problem *p) {
    static hlm_options *options;
    if (options) return options;
    MUST(hlm_options_create(&options));
    MUST(hlm_options_set(options, "device", p->on_card ? "cuda" : "cpu"));
    char *text = strdup(p->setting);
    for (char *name = strtok(text, "="); name; name = strtok(NULL, "="))
        require(!hlm_options_set(options, name, strtok(NULL, ",")), hlm_options_message(options));
    free(text);
    return options;
}

static hlm_linear *linear;

static hlm_matrix matrix_of(const problem *p) {
    return (hlm_matrix){sizeof(hlm_matrix),  .memory = p->on_card,    .rows = p->order,
                        .columns = p->order, .entries = p->a.entries, .values = p->a.values};
}

static void refactor_lu(const problem *p) {
    const hlm_matrix a = matrix_of(p);
    require(!hlm_linear_factor(linear, &a), hlm_linear_message(linear));
}

static void begin_lu(const problem *p) {
    hlm_matrix a = matrix_of(p);
    a.starts = p->a.start, a.column_indices = p->a.index;
    hlm_options *options = options_of(p);
    MUST(hlm_options_set(options, "solver", "lu"));
    MUST(hlm_linear_create(&linear));
    require(!hlm_linear_analyse(linear, &a, options), hlm_linear_message(linear));
    refactor_lu(p);
}

static void solve_lu(const problem *p) {
    const hlm_vectors b = {sizeof b, HLM_DOUBLE, p->on_card, 1, p->order, 0, p->given_b};
    const hlm_vectors x = {sizeof x, HLM_DOUBLE, p->on_card, 1, p->order, 0, p->x};
    require(!hlm_linear_solve(linear, &b, &x), hlm_linear_message(linear));
}

const contender HELMERT_LU = {"lu", begin_lu, refactor_lu, solve_lu};

static hlm_rf_handle handle;
static hlm_rf_rfinfo rfinfo;
static compressed t;
static int *row_pivots, *column_pivots;

#define MUST_RF(call) require((call) == hlm_rf_status_success, hlm_rf_message(handle))
#define ARRAYS(m) (m).start, (m).index, (m).values

static void refactor_csrrf(const problem *p) {
    MUST_RF(hlm_rf_dcsrrf_refactlu(handle, p->order, p->a.entries, ARRAYS(p->a), t.entries,
                                   ARRAYS(t), row_pivots, column_pivots, rfinfo));
}

static void begin_csrrf(const problem *p) {
    const int n = p->order;
    const first_factors f = factor_with_klu(p);
    t.entries = f.l.entries - n + f.u.entries;
    void *zeros = zeroed(t.entries, sizeof(double));
    t.start = placed(p, zeros, n + 1, sizeof(int));
    t.index = placed(p, zeros, t.entries, sizeof(int));
    t.values = placed(p, zeros, t.entries, sizeof(double));
    free(zeros);
    row_pivots = placed(p, f.p, n, sizeof(int));
    column_pivots = placed(p, f.q, n, sizeof(int));
    MUST(hlm_rf_create_handle(&handle));
    MUST_RF(hlm_rf_set_options(handle, options_of(p)));
    MUST_RF(hlm_rf_create_rfinfo(&rfinfo, handle));
    MUST_RF(hlm_rf_dcsrrf_sumlu(handle, n, f.l.entries, ARRAYS(f.l), f.u.entries, ARRAYS(f.u),
                                ARRAYS(t)));
    MUST_RF(hlm_rf_dcsrrf_analysis(handle, n, 1, p->a.entries, ARRAYS(p->a), t.entries, ARRAYS(t),
                                   row_pivots, column_pivots, p->x, n, rfinfo));
    refactor_csrrf(p);
}

static void solve_csrrf(const problem *p) {
    copy_vector(p, p->x, p->given_b);
    MUST_RF(hlm_rf_dcsrrf_solve(handle, p->order, 1, t.entries, ARRAYS(t), row_pivots,
                                column_pivots, p->x, p->order, rfinfo));
}

const contender HELMERT_CSRRF = {"csrrf", begin_csrrf, refactor_csrrf, solve_csrrf};
