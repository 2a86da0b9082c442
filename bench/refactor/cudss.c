/* cuDSS's LU. The setting is three digits: whether it matches, its steps of refinement, and whether
 * the analysis has threads. For those, CUDSS_THREADING_LIB names the threading layer. */
#include <cudss.h>
#include <string.h>

#include "contender.h"

static cudssHandle_t handle;
static cudssConfig_t config;
static cudssData_t data;
static cudssMatrix_t a, b, x;

static void execute(int phase) {
    MUST(cudssExecute(handle, phase, config, data, a, x, b));
}

static void set_up(const problem *p) {
    const int n = p->order;
    require(strlen(p->setting) == 3, "a setting of three digits");
    int matches = p->setting[0] - '0', refinements = p->setting[1] - '0';
    MUST(cudssCreate(&handle));
    if (p->setting[2] == '1') MUST(cudssSetThreadingLayer(handle, NULL));
    MUST(cudssConfigCreate(&config));
    MUST(cudssConfigSet(config, CUDSS_CONFIG_USE_MATCHING, &matches, sizeof matches));
    MUST(cudssConfigSet(config, CUDSS_CONFIG_IR_N_STEPS, &refinements, sizeof refinements));
    MUST(cudssMatrixCreateCsr(&a, n, n, p->a.entries, p->a.start, NULL, p->a.index, p->a.values,
                              CUDA_R_32I, CUDA_R_64F, CUDSS_MTYPE_GENERAL, CUDSS_MVIEW_FULL,
                              CUDSS_BASE_ZERO));
    MUST(cudssMatrixCreateDn(&b, n, 1, n, p->given_b, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
    MUST(cudssMatrixCreateDn(&x, n, 1, n, p->x, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
}

static void begin(const problem *p) {
    if (!handle) set_up(p);
    MUST(cudssDataCreate(handle, &data));
    execute(CUDSS_PHASE_ANALYSIS);
    execute(CUDSS_PHASE_FACTORIZATION);
}

static void refactor(const problem *p) {
    (void)p;
    execute(CUDSS_PHASE_REFACTORIZATION);
}

static void solve(const problem *p) {
    (void)p;
    execute(CUDSS_PHASE_SOLVE);
}

const contender CUDSS = {"cudss", begin, refactor, solve};
