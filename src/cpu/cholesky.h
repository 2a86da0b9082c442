/* Left-looking supernodal Cholesky, by the schedule of plan/panels.h, or for short columns by that
 * of plan/simplicial.h.
 *
 * A panel is stored by columns, each padded to whole vectors, and is followed by one spare vector.
 * Its diagonal holds reciprocals, and what lies above the diagonal means nothing. */
#ifndef HLM_CPU_CHOLESKY_H
#define HLM_CPU_CHOLESKY_H

#include <stdatomic.h>

#include "base/lane.h"
#include "cpu/isa.h"
#include "plan/analysis.h"

#define hlm_cpu_cholesky_create HLM_R(hlm_cpu_cholesky_create)
#define hlm_cpu_cholesky_factor HLM_R(hlm_cpu_cholesky_factor)
#define hlm_cpu_cholesky_forward HLM_R(hlm_cpu_cholesky_forward)
#define hlm_cpu_cholesky_substitute HLM_R(hlm_cpu_cholesky_substitute)

typedef struct {
    hlm_real *numbers;
    int32_t stride;
    int32_t width;
} hlm_panel;

/* Up to a vector of rows that are consecutive both in an update's source and in its target. */
typedef struct {
    int32_t source, target, count;
} hlm_strip;

/* One thread's. */
typedef struct {
    _Alignas(64) hlm_strip *strips;
    hlm_real **columns;
    hlm_real *known;
    int32_t failed_column;
} hlm_panel_scratch;

typedef struct {
    const hlm_supernodes *supernodes;
    const hlm_panels *schedule;
    const struct hlm_panel_kernels *kernels;
    hlm_panel *panels;
    /* Where there is such a schedule, these stand in for the four above. */
    const hlm_simplicial *simplicial;
    const struct hlm_simplicial_kernels *simplicial_kernels;
    hlm_real *blocks;

    hlm_real *solution; /* in the factor's order */
    int32_t threads;
    hlm_panel_scratch *scratch;
    atomic_uint *finished; /* per panel: the last pass that it has been through */
    uint32_t pass;
    double singular_below; /* of its own diagonal entry, a pivot must be more than this */

    /* The arguments of the pass under way. */
    const double *matrix, *rhs, *scale;
    double damping;
    double *x;
} hlm_cpu_cholesky;

typedef struct hlm_panel_kernels {
    int32_t lanes;
    /* Returns the first column whose pivot is too small, or HLM_NONE. */
    int32_t (*factor)(const hlm_cpu_cholesky *cholesky, int32_t panel, hlm_panel_scratch *scratch);
    void (*forward)(const hlm_cpu_cholesky *cholesky, int32_t panel, hlm_panel_scratch *scratch);
    void (*substitute)(const hlm_cpu_cholesky *cholesky, int32_t panel, hlm_panel_scratch *scratch);
} hlm_panel_kernels;

typedef struct hlm_simplicial_kernels {
    int32_t (*factor)(const hlm_cpu_cholesky *cholesky);
    void (*forward)(const hlm_cpu_cholesky *cholesky);
    void (*substitute)(const hlm_cpu_cholesky *cholesky);
} hlm_simplicial_kernels;

/* False if memory ran out. */
bool hlm_cpu_cholesky_create(const hlm_analysis *analysis, hlm_isa isa, int32_t threads,
                             hlm_arena *arena, hlm_cpu_cholesky *cholesky);

/* Factors matrix + damping diag(scale), and substitutes `rhs` forward unless that is NULL. Returns
 * a row of the matrix at which it is not positive definite, or HLM_NONE. */
int32_t hlm_cpu_cholesky_factor(hlm_cpu_cholesky *cholesky, hlm_pool *pool, const double *matrix,
                                const double *scale, double damping, const double *rhs);

/* Substitutes another right-hand side forward. */
void hlm_cpu_cholesky_forward(hlm_cpu_cholesky *cholesky, hlm_pool *pool, const double *rhs);

/* Completes the solve. */
void hlm_cpu_cholesky_substitute(hlm_cpu_cholesky *cholesky, hlm_pool *pool, double *x);

static inline void hlm_await_panel(const hlm_cpu_cholesky *cholesky, int32_t panel) {
    const atomic_uint *finished = &cholesky->finished[panel];
    for (uint32_t turns = 0;
         atomic_load_explicit(finished, memory_order_acquire) != cholesky->pass;)
        hlm_pause(&turns);
}

#endif
