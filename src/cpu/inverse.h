/* Selected inversion: the entries of Z = (L L^T)^-1 where a factor in panels has entries, by the
 * recurrence of Takahashi, Fagan and Chin (1973), from the root down.
 *
 * A panel of Z takes the place of the factor's, and has its rows and columns. It is stored by rows,
 * with both triangles of its diagonal block. A column that the factorization has emptied gives
 * zeros, so Z is then the inverse of the matrix without that row and column. Rows and columns below
 * are the matrix's. */
#ifndef HLM_CPU_INVERSE_H
#define HLM_CPU_INVERSE_H

#include "cpu/cholesky.h"

/* One thread's. The first two have a panel's rows, each padded to whole vectors. */
typedef struct {
    _Alignas(64) double *solved;
    double *sums;
    int32_t *row_at, *column_at;
} hlm_inverse_scratch;

typedef struct {
    int32_t panel, column;
} hlm_panel_place;

typedef struct {
    hlm_cpu_cholesky *cholesky;
    const struct hlm_inverse_kernels *kernels;
    hlm_panel_place *places; /* per column of the matrix */
    double *diagonal;        /* of Z, likewise */
    hlm_inverse_scratch *scratch;
} hlm_cpu_inverse;

typedef struct hlm_inverse_kernels {
    void (*invert)(const hlm_cpu_inverse *inverse, int32_t panel, hlm_inverse_scratch *scratch);
} hlm_inverse_kernels;

/* False if memory ran out. */
bool hlm_cpu_inverse_create(hlm_cpu_cholesky *cholesky, hlm_isa isa, hlm_arena *arena,
                            hlm_cpu_inverse *inverse);

/* Turns the factor into Z. */
void hlm_cpu_invert(hlm_cpu_inverse *inverse, hlm_pool *pool);

/* The rows or columns of one block of the matrix. */
typedef struct {
    int32_t first, count;
} hlm_span;

/* Copies a block of Z, by rows. False if the factor has no entries there. */
bool hlm_cpu_inverse_block(const hlm_cpu_inverse *inverse, hlm_span rows, hlm_span columns,
                           double *block);

/* The next two are for the factor, before it is inverted.
 *
 * A row's entry of the vector between the two substitutions: L^-1 b, and so L^T x. */
double *hlm_cpu_midway(const hlm_cpu_inverse *inverse, int32_t row);

/* What the earlier columns had left of a diagonal block when it was factored, by rows. */
void hlm_cpu_pivot_block(const hlm_cpu_inverse *inverse, hlm_span span, double *block);

#endif
