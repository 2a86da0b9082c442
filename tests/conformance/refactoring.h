/* csrrf.h on the back end under test, in either precision, with arrays in that back end's memory.
 */
#ifndef HLM_TESTS_CONFORMANCE_REFACTORING_H
#define HLM_TESTS_CONFORMANCE_REFACTORING_H

#include <helmert/csrrf.h>

#include "systems.h"

typedef struct {
    int32_t entries, *ptr, *ind;
    void *val;
} rf_matrix;

typedef struct {
    hlm_rf_handle handle;
    hlm_rf_rfinfo info;
    bool single, is_cholesky;
    int32_t n, nrhs, ldb, *p, *q;
    rf_matrix a, t, l, u;
    void *b;
    hlm_arena arena;
    void *placed[64];
    int32_t placed_count;
} refactoring;

/* `settings` is as for tested_options. */
refactoring rf_open(bool single, bool is_cholesky, const char *const *settings);
void rf_close(refactoring *r);

/* Copies, which last as long as the refactoring. Without a source they hold garbage. */
int32_t *rf_place_indices(refactoring *r, const int32_t *indices, int64_t count);
void *rf_place_numbers(refactoring *r, const double *numbers, int64_t count);
rf_matrix rf_place_matrix(refactoring *r, int32_t entries, const int32_t *ptr, const int32_t *ind,
                          const double *val);
int32_t *rf_fetch_indices(refactoring *r, const int32_t *indices, int64_t count);
double *rf_fetch_numbers(refactoring *r, const void *numbers, int64_t count);
void rf_copy(void *to, const void *from, size_t bytes);

/* Each takes its arguments from the struct. */
hlm_rf_status rf_sum(const refactoring *r);
hlm_rf_status rf_split(const refactoring *r);
hlm_rf_status rf_analyse(const refactoring *r);
hlm_rf_status rf_refactor(const refactoring *r);
hlm_rf_status rf_solve(const refactoring *r);
hlm_rf_summary rf_report(const refactoring *r);

#define assert_rf(r, status, expected)                                                             \
    do {                                                                                           \
        const hlm_rf_status got = (status);                                                        \
        if (got != hlm_rf_status_##expected)                                                       \
            fail_msg("%s gave %d: %s", #status, got, hlm_rf_message((r)->handle));                 \
    } while (0)

/* Within this part of the largest expected number. */
void assert_rf_numbers(refactoring *r, const void *placed, const double *expected, int64_t count,
                       double tolerance);

#endif
