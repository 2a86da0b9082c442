/* The vectorised code. Each file in cpu/simd is compiled once per instruction set. */
#ifndef HLM_CPU_KERNELS_H
#define HLM_CPU_KERNELS_H

#include "base/options.h"
#include "cpu/assembly.h"
#include "cpu/cholesky.h"

typedef struct {
    /* Of the factors first to end - 1. */
    hlm_score (*score)(hlm_batch_view view, int32_t first, int32_t end);
    /* Adds the listed factors' terms to the share. NULL lists all of the first `count`. */
    void (*assemble)(hlm_batch_view view, const int32_t *pair_blocks, const int32_t *factors,
                     int32_t count, const hlm_share *share);
} hlm_factor_kernels;

typedef struct hlm_panel_kernels {
    int32_t lanes;
    /* Returns the first column whose pivot is not positive, or HLM_NONE. */
    int32_t (*factor)(const hlm_cpu_cholesky *cholesky, int32_t panel, hlm_panel_scratch *scratch);
    void (*substitute)(const hlm_cpu_cholesky *cholesky, int32_t panel, hlm_panel_scratch *scratch);
} hlm_panel_kernels;

/* Does the items first to end - 1 of a Schur kernel, and adds to `sums` what that kernel totals. */
struct hlm_schur_data;
typedef void (*hlm_schur_range)(const struct hlm_schur_data *data, int64_t first, int64_t end,
                                double *sums);

typedef struct {
    const char *name;
    const hlm_factor_kernels *factors; /* per built-in type */
    const hlm_panel_kernels *panels;
    const hlm_schur_range *schur[3]; /* per precision and kernel */
} hlm_cpu_kernels;

/* Names a table of the instruction set that is being compiled. */
#define HLM_FOR_ISA(name) HLM_PASTE(name##_, HLM_ISA)

/* GCC would otherwise load a vector again for each product, and be bound by loads. */
#if defined(__AVX2__)
#define HLM_KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#else
#define HLM_KEEP_IN_REGISTER(x) ((void)(x))
#endif

/* The set that was asked for, or for HLM_ISA_AUTO the best that this processor has. */
hlm_status hlm_cpu_choose_kernels(hlm_isa isa, hlm_cpu_kernels *kernels, hlm_error *error);

#endif
