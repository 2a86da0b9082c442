/* The iterative solvers as a linear method. */
#include "cpu/products.h"

#include "krylov/bicgstab.h"
#include "krylov/cgls.h"
#include "krylov/fgmres.h"
#include "krylov/method.h"
#include "krylov/pcg.h"
#include "krylov/prepare.h"

static void run(hlm_queue *queue, const hlm_krylov *k, hlm_krylov_job job) {
    hlm_crew crew = {.pool = queue->context->pool, .k = k};
    switch (job) {
    case HLM_KRYLOV_PREPARE: hlm_prepare(&crew, k, k->progress); break;
    case HLM_KRYLOV_PCG: hlm_pcg(&crew, k, k->progress); break;
    case HLM_KRYLOV_CGLS: hlm_cgls(&crew, k, k->progress); break;
    case HLM_KRYLOV_FGMRES: hlm_fgmres(&crew, k, k->progress); break;
    case HLM_KRYLOV_BICGSTAB: hlm_bicgstab(&crew, k, k->progress); break;
    }
}

static hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                          hlm_linear_plan *plan) {
    return HLM_R(hlm_krylov_analyse)((hlm_krylov_device){0, run}, queue, system, state, plan);
}

const hlm_linear_method HLM_R(hlm_cpu_krylov_method) = HLM_KRYLOV_METHOD(analyse);
