/* The back end's vectorised code. */
#ifndef HLM_CPU_KERNELS_H
#define HLM_CPU_KERNELS_H

#include "cpu/assembly.h"
#include "cpu/isa.h"
#include "expression/interpreter.h"

typedef struct {
    /* Of the factors first to end - 1. */
    hlm_score (*score)(hlm_batch_view view, int32_t first, int32_t end);
    /* Adds the listed factors' terms to the share. NULL lists all of the first `count`. */
    void (*assemble)(hlm_batch_view view, const int32_t *pair_blocks, const int32_t *factors,
                     int32_t count, const hlm_share *share);
} hlm_factor_kernels;

/* The vectors that weighing a formula's results takes: those, W, a residual and the terms. */
#define HLM_FORMULA_LANES(n, steps) ((n) * (2 + (steps)) + HLM_TRIANGLE(n) + HLM_TERM_COUNT(steps))

/* One thread's arrays for one formula. */
typedef struct {
    hlm_interpreter interpreter;
    void *lanes;
} hlm_formula_work;

typedef struct {
    hlm_score (*score)(const hlm_formula_work *work, hlm_batch_view view, int32_t first,
                       int32_t end);
    /* Adds the terms of those of the `count` factors that touch the share. */
    void (*assemble)(const hlm_formula_work *work, hlm_batch_view view, const int32_t *pair_blocks,
                     int32_t count, const hlm_share *share);
    /* Of the pack from factor `first` on. */
    void (*evaluate)(const hlm_formula_work *work, hlm_factor_run run, int32_t first,
                     bool with_jacobians, double *results);
} hlm_formula_kernels;

/* Does the items first to end - 1 of a Schur kernel, and adds to `sums` what that kernel totals. */
struct hlm_schur_data;
typedef void (*hlm_schur_range)(const struct hlm_schur_data *data, int64_t first, int64_t end,
                                double *sums);

typedef struct {
    hlm_isa isa;
    const hlm_factor_kernels *factors; /* per built-in type */
    const hlm_formula_kernels *formulas;
    const hlm_schur_range *schur[3]; /* per precision and kernel */
} hlm_cpu_kernels;

hlm_status hlm_cpu_choose_kernels(hlm_isa isa, hlm_cpu_kernels *kernels, hlm_error *error);

#endif
