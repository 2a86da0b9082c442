/* The iterative solvers as a linear method. Each job is one launch of a resident grid. */
#include "cuda/products.cuh"
#include "cuda/queue.cuh"

#include "krylov/bicgstab.h"
#include "krylov/cgls.h"
#include "krylov/fgmres.h"
#include "krylov/pcg.h"
#include "krylov/prepare.h"

namespace {

/* Every job has a barrier, so all blocks have read the progress before the first one writes it. */
template <void (*JOB)(hlm_crew *, const hlm_krylov *, hlm_progress *)>
__global__ void __launch_bounds__(HLM_GRID_THREADS, HLM_GRID_BLOCKS_PER_MULTIPROCESSOR)
    work(const __grid_constant__ hlm_krylov k) {
    HLM_SHARED(hlm_crew_room, room);
    hlm_crew crew = hlm_join_crew(&k, &room);
    hlm_progress progress = *k.progress;
    JOB(&crew, &k, &progress);
    if (hlm_thread_number() == 0) *k.progress = progress;
}

/* A barrier takes longer with each block, so there are no more than have work. */
int32_t blocks_for(const hlm_stream *stream, const hlm_krylov *k) {
    const int32_t warps = HLM_MAX(k->a.slicing.slice_count, k->transposed.slicing.slice_count);
    const int32_t resident = HLM_MIN(stream->multiprocessors * HLM_GRID_BLOCKS_PER_MULTIPROCESSOR,
                                     (int32_t)HLM_MOST_CREW_BLOCKS);
    return HLM_MAX(1, HLM_MIN(HLM_CEIL_DIV(warps, HLM_CREW_WARPS), resident));
}

void run(hlm_queue *queue, const hlm_krylov *k, hlm_krylov_job job) {
    hlm_stream *stream = hlm_stream_of(queue);
    void (*const kernels[])(hlm_krylov) = {work<hlm_prepare>, work<hlm_pcg>, work<hlm_cgls>,
                                           work<hlm_fgmres>, work<hlm_bicgstab>};
    hlm_stream_note(stream,
                    hlm_launch_grid(kernels[job], blocks_for(stream, k), stream->handle, *k));
}

hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                   hlm_linear_plan *plan) {
    return HLM_R(hlm_krylov_analyse)({HLM_GRID_THREADS, run}, queue, system, state, plan);
}

} // namespace

extern const hlm_linear_method HLM_R(hlm_cuda_krylov_method) = HLM_KRYLOV_METHOD(analyse);
