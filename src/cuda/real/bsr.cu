/* The block-sparse product: stretch by stretch, and then the pieces of the rows that were cut. */
#include "cuda/stretch.cuh"

namespace {

#if __CUDA_ARCH__ >= 800
enum { RESIDENT_BLOCKS = 10 };
#else
enum { RESIDENT_BLOCKS = 8 }; /* all that an older multiprocessor has threads for */
#endif

/* Gathers go through the cache, and slow down by a quarter where shared memory takes all it can. */
enum { SHARED_MEMORY_PERCENT = 80 };

__global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    stretch_kernel(const __grid_constant__ job j) {
    multiply_stretch(j);
}

/* In this and the next, each sum has a team of lanes. */
__global__ void __launch_bounds__(THREADS) join_kernel(const __grid_constant__ job j, int32_t team,
                                                       const hlm_cut_row *cuts, int32_t count) {
    const int64_t i = hlm_thread_number() / team, height = j.a.height;
    if (i >= count * height) return;
    const hlm_cut_row cut = cuts[i / height];
    const hlm_real *pieces = j.pieces + 2 * height * cut.first_stretch + i % height;
    hlm_real sum = 0;
    for (int64_t p = hlm_lane_number() % team; p < cut.stretches; p += team)
        sum += pieces[(p == 0 ? 1 : 2 * p) * height];
    sum = hlm_team_sum(sum, team);
    if (hlm_lane_number() % team == 0) finish(j, cut.row * height + i % height, sum);
}

/* Blocks that are too large for a stretch are read well where they lie. One loop runs through all
 * of a row's blocks, so that many loads are under way. */
__global__ void __launch_bounds__(THREADS)
    large_block_kernel(const __grid_constant__ job j, int32_t team) {
    const hlm_block_rows &a = j.a;
    const int64_t i = hlm_thread_number() / team, size = (int64_t)a.height * a.width;
    if (i >= (int64_t)a.blocks.rows * a.height) return;
    const hlm_real *row = j.values + i % a.height * a.row_step;
    int32_t b = a.blocks.start[i / a.height], c = hlm_lane_number() % team;
    const int64_t length = (int64_t)(a.blocks.start[i / a.height + 1] - b) * a.width;
    hlm_real sum = 0;
    HLM_UNROLL_BY(8)
    for (int64_t left = HLM_CEIL_DIV(length - c, team); left > 0; left--) {
        sum += row[(a.source ? a.source[b] : b) * size + c * a.column_step] *
               j.x[(int64_t)a.blocks.column[b] * a.width + c];
        const bool ends = c >= a.width - team;
        b += ends, c += team - (ends ? a.width : 0);
    }
    sum = hlm_team_sum(sum, team);
    if (hlm_lane_number() % team == 0) finish(j, i, sum);
}

/* No wider than a block. Where that lies by columns, a warp has to span several of its rows. */
int32_t team_for_large_blocks(const hlm_block_rows &a) {
    int32_t team = a.column_step == 1 ? HLM_WARP : 4;
    while (team > a.width) team /= 2;
    return team;
}

/* A kernel's first launch would otherwise allocate, and may wait. */
hlm_status load_kernels(hlm_error *error) {
    const cudaError_t results[] = {hlm_limit_shared_memory(stretch_kernel, SHARED_MEMORY_PERCENT),
                                   hlm_load_kernel(stretch_kernel), hlm_load_kernel(join_kernel),
                                   hlm_load_kernel(large_block_kernel)};
    for (const cudaError_t result : results) HLM_TRY(hlm_cuda_status(result, error));
    return HLM_OK;
}

hlm_status prepare(hlm_queue *queue, const hlm_block_rows *a, const int32_t *start, void **state) {
    hlm_error *error = queue->context->error;
    HLM_TRY(load_kernels(error));
    plan *p = HLM_NEW_ZEROED(&queue->arena, plan, 1);
    if (!p) return HLM_FAIL_MEMORY(error);
    *state = p, p->a = *a;
    const hlm_stretch_costs costs = costs_of_staging(*a);
    if (costs.per_block + costs.per_row > costs.room || a->blocks.rows == 0) return HLM_OK;

    p->height = divisor_of(a->height), p->width = divisor_of(a->width);
    p->twist_shift = twist_shift_of(*a);
    hlm_stretches &schedule = p->schedule;
    const int32_t wanted = 4 * hlm_stream_of(queue)->multiprocessors;
    if (!hlm_plan_stretches(start, a->blocks.rows, costs, wanted, &queue->arena, &schedule))
        return HLM_FAIL_MEMORY(error);
    const int32_t cuts = schedule.short_cuts + schedule.long_cuts;
    hlm_request request = {};
    HLM_REQUEST_COPY(&request, schedule.stretches, schedule.count, schedule.stretches);
    HLM_REQUEST_COPY(&request, schedule.cuts, cuts, schedule.cuts);
    HLM_REQUEST(&request, p->pieces, cuts > 0 ? 2LL * schedule.count * a->height : 0);
    return queue->device->allocate(queue, request.arrays, request.count);
}

job job_of(const plan &p, const hlm_bsr_operands &o) {
    const size_t block_bytes = (size_t)p.a.height * p.a.width * sizeof(hlm_real);
    const bool wide = ((uintptr_t)o.values | block_bytes) % sizeof(hlm_wide_word) == 0;
    return {p,
            (const hlm_real *)o.values,
            (const hlm_real *)o.x,
            (hlm_real *)o.y,
            (hlm_real)o.alpha,
            (hlm_real)o.beta,
            wide,
            divisor_of((int64_t)(block_bytes / (wide ? sizeof(hlm_wide_word) : sizeof(hlm_real))))};
}

hlm_status multiply(hlm_queue *queue, const void *state, const hlm_bsr_operands *operands) {
    const job j = job_of(*(const plan *)state, *operands);
    const hlm_stretches &s = j.schedule;
    cudaStream_t stream = hlm_stream_of(queue)->handle;
    const auto launch = [&](auto kernel, int64_t block_rows, int32_t team, auto... more) {
        const int64_t threads = block_rows * j.a.height * team;
        hlm_launch(kernel, HLM_CEIL_DIV(threads, THREADS), THREADS, stream, j, team, more...);
    };
    if (s.count > 0) {
        hlm_launch(stretch_kernel, s.count, THREADS, stream, j);
        launch(join_kernel, s.short_cuts, 1, s.cuts, s.short_cuts);
        launch(join_kernel, s.long_cuts, HLM_WARP, s.cuts + s.short_cuts, s.long_cuts);
    } else {
        launch(large_block_kernel, j.a.blocks.rows, team_for_large_blocks(j.a));
    }
    return hlm_cuda_status(cudaGetLastError(), queue->context->error);
}

} // namespace

const hlm_bsr_method HLM_R(hlm_cuda_bsr_method) = {prepare, multiply};
