/* Seeded linear systems, and their solution through the public API on the back end under test. */
#ifndef HLM_TESTS_CONFORMANCE_SYSTEMS_H
#define HLM_TESTS_CONFORMANCE_SYSTEMS_H

#include <helmert/linear.h>

#include "harness.h"
#include "support/random.h"

/* A matrix is kept dense, by rows, so that a test can change it at will. Zeros are no entries. */
typedef struct {
    int32_t rows, columns;
    double *dense, *b, *x;
    hlm_arena arena;
    hlm_linear *linear;
    hlm_linear_summary summary; /* of the last solve */
} test_system;

#define ENTRY(s, row, column) ((s)->dense[(int64_t)(row) * (s)->columns + (column)])

/* All zeros, with a random b. */
test_system system_zero(int32_t rows, int32_t columns, uint64_t seed);
/* Positive definite: a chain of `blocks` blocks of `size`, with `links` more at random. */
test_system system_definite(int32_t blocks, int32_t size, int32_t links, uint64_t seed);
/* A strong diagonal, and `per_row` more entries in each row. */
test_system system_general(int32_t rows, int32_t columns, int32_t per_row, uint64_t seed);
void system_close(test_system *s);

/* The arrays last as long as the system. */
hlm_matrix system_matrix(test_system *s, int32_t format, int32_t part, int32_t base);
/* Each block that has an entry. What a triangle ignores of its diagonal blocks is NaN. */
typedef struct {
    int32_t height, width, order, part, base;
} block_form;
hlm_matrix system_blocks(test_system *s, block_form form);
hlm_vectors system_vector(double *values, int32_t length);

/* Makes a new solver. `settings` is as for tested_options. */
hlm_status system_analyse(test_system *s, const hlm_matrix *a, const char *const *settings);
/* Analyses all of the matrix as CSR, and factors and solves for x in one call. */
hlm_status system_solve(test_system *s, const char *const *settings);
#define LINSOLVE(s, ...) system_solve((s), SETTINGS(__VA_ARGS__))
/* Factors, and then solves, with the solver that is there. */
hlm_status system_solve_apart(test_system *s);

#define assert_linear(s, status, expected)                                                         \
    do {                                                                                           \
        const hlm_status got = (status);                                                           \
        if (got != (expected))                                                                     \
            fail_msg("%s gave %d: %s", #status, got, hlm_linear_message((s)->linear));             \
    } while (0)
#define assert_says(s, words) assert_contains(hlm_linear_message((s)->linear), (words))

/* These are worked out from the dense matrix, in long double. */
double system_backward_error(const test_system *s); /* componentwise */
double system_residual(const test_system *s);
double system_gradient(const test_system *s); /* |A^T r| / (|A| |b|) */

#endif
