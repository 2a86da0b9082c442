/* Where a solve runs. The choice rests on the problem and the machine, never on the threads that
 * were asked for or on timings, so that it cannot change the answer's bits from one run to the
 * next. */
#include <stdio.h>
#include <unistd.h>

#include "api/plugin.h"
#include "api/solver.h"
#include "base/clock.h"
#include "cpu/backend.h"
#include "problem/reprojections.h"

/* A model of a typical solve on the CPU, against the time that a GPU takes to start. */
static const double GRAPH_ITERATIONS = 2.5, BUNDLE_ITERATIONS = 8;
static const double SECONDS_PER_TERM = 7e-9, SECONDS_PER_FLOP = 2e-11, SERIAL_PART = 0.04;
static const double GPU_PAYS_FROM_SECONDS = 0.35, VAST_TERMS = 1e7;
/* Below this many terms a thread, starting it costs more than it saves. Beside a GPU, threads have
 * only the analysis to share. */
static const double TERMS_PER_THREAD = 15000, TERMS_PER_ANALYSING_THREAD = 75000;

static double term_count(const hlm_problem *problem) {
    double terms = 0;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        const int32_t steps = hlm_batch_steps(batch), each = HLM_TERM_COUNT(steps);
        terms += (double)batch->count * each;
    }
    return terms;
}

static bool gpu_pays(const hlm_problem *problem, double flops) {
    const double iterations = hlm_is_bundle(problem) ? BUNDLE_ITERATIONS : GRAPH_ITERATIONS;
    const double alone =
        iterations * (SECONDS_PER_TERM * term_count(problem) + SECONDS_PER_FLOP * flops);
    if (alone <= GPU_PAYS_FROM_SECONDS) return false; /* counting the processors reads a file */
    const long sharers = problem->company ? problem->company->ranks.local_count : 1;
    const double processors = fmax((double)sysconf(_SC_NPROCESSORS_ONLN) / (double)sharers, 1);
    return alone * (SERIAL_PART + (1 - SERIAL_PART) / processors) > GPU_PAYS_FROM_SECONDS;
}

/* A mesh of poses has between a tenth of terms^1.5 flops and all of that. On a graph so large that
 * reading it hides the GPU's start, a second analysis would cost more than a wrong guess. */
static bool is_vast(const hlm_problem *problem) {
    const double terms = term_count(problem);
    return terms > VAST_TERMS && !hlm_problem_has_callbacks(problem) &&
           gpu_pays(problem, pow(terms, 1.5));
}

int32_t hlm_solver_threads(const hlm_solver *solver) {
    if (solver->options.threads > 0) return solver->options.threads;
    const bool only_analyse = solver->options.device.kind == HLM_DEVICE_CUDA &&
                              !hlm_problem_has_callbacks(solver->problem);
    const double useful = 1 + term_count(solver->problem) /
                                  (only_analyse ? TERMS_PER_ANALYSING_THREAD : TERMS_PER_THREAD);
    if (useful < 2) return 1;
    long most = hlm_processor_count();
    const hlm_company *company = solver->problem->company;
    if (company) { /* a launcher may or may not have given each rank cores of its own */
        const long share = sysconf(_SC_NPROCESSORS_ONLN) / company->ranks.local_count;
        most = HLM_MAX(HLM_MIN(most, share), 1);
    }
    return (int32_t)fmin(useful, (double)most);
}

static hlm_status open_cuda(hlm_solver *solver, const hlm_backend **backend) {
    double mark = hlm_now();
    hlm_status status = hlm_load_cuda_backend(&solver->options, backend, &solver->error);
    const hlm_company *company = solver->problem->company;
    if (status == HLM_OK && company && !solver->options.device.is_numbered) {
        const int32_t count = (*backend)->count_devices();
        solver->options.device.index = count > 0 ? company->ranks.local_rank % count : 0;
    }
    if (status == HLM_OK)
        status = (*backend)->open(&solver->options, solver->device_name, sizeof solver->device_name,
                                  &solver->error);
    if (status == HLM_OK) status = (*backend)->load_kernels(&solver->options, &solver->error);
    solver->summary.device_start_seconds += hlm_lap(&mark);
    HLM_TRY(status);
    status = (*backend)->compile(solver->problem, &solver->options, &solver->error);
    solver->summary.compile_seconds += hlm_lap(&mark);
    return status;
}

static hlm_status build_on(hlm_solver *solver, const hlm_backend *backend, hlm_score *score) {
    hlm_engine_release(&solver->engine);
    if (backend == &hlm_cpu_backend) {
        (void)snprintf(solver->device, sizeof solver->device, "cpu");
        HLM_TRY(backend->open(&solver->options, solver->device_name, sizeof solver->device_name,
                              &solver->error));
    } else {
        (void)snprintf(solver->device, sizeof solver->device, "cuda:%d",
                       solver->options.device.index);
    }
    return hlm_engine_build(&solver->engine, backend, solver->holds, solver->state, score);
}

/* All ranks take a GPU or none does, and none can change its mind once they have begun. */
static hlm_status build_for_share(hlm_solver *solver, hlm_score *score) {
    hlm_company *company = solver->problem->company;
    const hlm_device_kind kind = solver->options.device.kind;
    const bool wants_nccl = solver->options.reductions == HLM_REDUCTIONS_NCCL;
    if (wants_nccl && kind == HLM_DEVICE_CPU)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "NCCL is for GPUs; use device cuda, or reductions host");
    const bool must = kind == HLM_DEVICE_CUDA || wants_nccl;
    double wanted = must || (kind == HLM_DEVICE_AUTO && gpu_pays(solver->problem, 0));
    HLM_TRY(hlm_combine(company, HLM_RANKS_MAX, &wanted, 1, &solver->error));
    const hlm_backend *cuda = NULL;
    const hlm_status status =
        wanted != 0 && kind != HLM_DEVICE_CPU ? open_cuda(solver, &cuda) : HLM_UNAVAILABLE;
    if (must) HLM_TRY(status);
    double missing = status != HLM_OK;
    HLM_TRY(hlm_combine(company, HLM_RANKS_MAX, &missing, 1, &solver->error));
    if (must && missing != 0)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "another rank is on the CPU; give all ranks the same kind of device");
    solver->engine.context.reduces_by_nccl = false;
    return build_on(solver, missing != 0 || !cuda ? &hlm_cpu_backend : cuda, score);
}

hlm_status hlm_solver_build_engine(hlm_solver *solver, hlm_score *score) {
    if (solver->problem->company) return build_for_share(solver, score);
    const hlm_backend *cuda = NULL;
    if (solver->options.device.kind == HLM_DEVICE_CUDA ||
        (solver->options.device.kind == HLM_DEVICE_AUTO &&
         (solver->options.solver == HLM_SOLVER_CUDSS ||
          hlm_problem_has_device_callbacks(solver->problem)))) {
        HLM_TRY(open_cuda(solver, &cuda));
        return build_on(solver, cuda, score);
    }
    /* Unless the size settles it, the CPU's analysis gives the flops that do. */
    const bool may_choose = solver->options.device.kind == HLM_DEVICE_AUTO;
    if (!may_choose || !(gpu_pays(solver->problem, 0) || is_vast(solver->problem))) {
        HLM_TRY(build_on(solver, &hlm_cpu_backend, score));
        if (!may_choose || !gpu_pays(solver->problem, hlm_engine_plan(&solver->engine).flops))
            return HLM_OK;
    }
    if (open_cuda(solver, &cuda) == HLM_OK) {
        const hlm_status status = build_on(solver, cuda, score);
        if (status != HLM_OUT_OF_MEMORY && status != HLM_UNAVAILABLE) return status;
    } else if (solver->engine.work) {
        return HLM_OK;
    }
    return build_on(solver, &hlm_cpu_backend, score);
}
