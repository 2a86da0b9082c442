/* cuDSS's Cholesky factorization as a linear method.
 *
 * cuDSS objects only to a pivot that is zero or negative, so the diagonal of its factor is tested
 * here for those that are too small or not finite. */
#include <initializer_list>

#include "base/lane.h"
#include "cuda/cudss_library.cuh"
#include "cuda/queue.cuh"

#define CUDSS(m, action, call) hlm_cudss_status((m)->cudss.call, (action), error_of(m))

namespace {

enum { THREADS = 128 };
const int NUMBER = sizeof(hlm_real) == sizeof(double) ? HLM_CUDSS_DOUBLE : HLM_CUDSS_FLOAT;

/* On the device. */
struct lower_triangle {
    int32_t order, entries;
    const int32_t *start, *column;
    const int32_t *source; /* per entry: its place in A */
    hlm_real *values;
};

struct method {
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_cudss_library cudss;
    void *handle, *config, *data, *cudss_a, *cudss_x, *cudss_b;
    lower_triangle a;
    hlm_real *x, *b, *pivots;
    int32_t *origin;  /* per pivot: its column in A */
    int32_t *failure; /* the order less the first singular pivot, or 0 */
    int32_t failed_column;
    bool has_factored, has_reported;
};

template <typename To, typename From>
__global__ void convert_kernel(To *to, const From *from, const int32_t *source, int32_t count) {
    const int64_t i = hlm_thread_number();
    if (i < count) to[i] = (To)from[source ? source[i] : i];
}

/* `refused` is the pivot that cuDSS objected to, or HLM_NONE. */
__global__ void test_pivots_kernel(lower_triangle a, const hlm_real *pivots, bool by_column,
                                   const int32_t *origin, int32_t refused, double singular_below,
                                   int32_t *failure) {
    const int64_t k = hlm_thread_number();
    if (k >= a.order) return;
    const double root = pivots[by_column ? origin[k] : k],
                 diagonal = a.values[a.start[origin[k] + 1] - 1];
    const bool sound = root * root > singular_below * diagonal && root * root < HUGE_VAL;
    if (refused == HLM_NONE ? !sound : k == refused) atomicMax(failure, a.order - (int32_t)k);
}

hlm_error *error_of(const method *m) {
    return m->queue->context->error;
}

template <typename To, typename From>
void convert(const method *m, To *to, const From *from, const int32_t *source, int32_t count) {
    hlm_launch(convert_kernel<To, From>, HLM_CEIL_DIV((int64_t)count, THREADS), THREADS,
               hlm_stream_of(m->queue)->handle, to, from, source, count);
}

hlm_status execute(const method *m, int phase, const char *action) {
    HLM_TRY(CUDSS(m, action, set_stream(m->handle, hlm_stream_of(m->queue)->handle)));
    return CUDSS(m, action,
                 execute(m->handle, phase, m->config, m->data, m->cudss_a, m->cudss_x, m->cudss_b));
}

template <typename T> hlm_status get(const method *m, int which, T *values, int64_t count) {
    size_t written = 0;
    return CUDSS(m, "give its results",
                 data_get(m->handle, m->data, which, values, (size_t)count * sizeof(T), &written));
}

hlm_status start_cudss(method *m) {
    const hlm_linear_options *options = &m->queue->context->options->linear;
    HLM_TRY(hlm_cudss_load(options->cudss_library, &m->cudss, error_of(m)));
    HLM_TRY(CUDSS(m, "start", create(&m->handle)));
    if (options->cudss_threads > 1 || options->cudss_threading_library[0]) {
        char layer[HLM_PATH_BYTES];
        HLM_TRY(hlm_cudss_load_threading(&m->cudss, options->cudss_threading_library, layer,
                                         error_of(m)));
        HLM_TRY(CUDSS(m, "use the threading layer", set_threading_layer(m->handle, layer)));
    }
    HLM_TRY(CUDSS(m, "start", config_create(&m->config)));
    if (options->cudss_threads > 0)
        HLM_TRY(CUDSS(m, "take this number of threads",
                      config_set(m->config, m->cudss.host_threads, &options->cudss_threads,
                                 sizeof options->cudss_threads)));
    return CUDSS(m, "start", data_create(m->handle, &m->data));
}

hlm_status allocate(method *m) {
    const hlm_csr &whole = m->system->pattern;
    const int32_t order = whole.rows, entries = (whole.entries - order) / 2 + order;
    hlm_arena *arena = &m->queue->arena;
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, order + 1);
    int32_t *column = HLM_NEW(arena, int32_t, entries), *source = HLM_NEW(arena, int32_t, entries);
    if (arena->failed) return HLM_FAIL_MEMORY(error_of(m));
    for (int32_t row = 0, kept = 0; row < order; start[++row] = kept)
        for (int32_t e = whole.start[row]; e < whole.start[row + 1] && whole.column[e] <= row; e++)
            column[kept] = whole.column[e], source[kept++] = e;
    m->a.order = order, m->a.entries = entries;
    hlm_request request = {};
    HLM_REQUEST_COPY(&request, m->a.start, order + 1, start);
    HLM_REQUEST_COPY(&request, m->a.column, entries, column);
    HLM_REQUEST_COPY(&request, m->a.source, entries, source);
    HLM_REQUEST_ZEROED(&request, m->a.values, entries);
    HLM_REQUEST_ZEROED(&request, m->x, order);
    HLM_REQUEST_ZEROED(&request, m->b, order);
    HLM_REQUEST(&request, m->pivots, order);
    HLM_REQUEST(&request, m->origin, order);
    HLM_REQUEST(&request, m->failure, 1);
    HLM_TRY(hlm_queue_allocate(m->queue, &request));
    return m->queue->device->wait(m->queue);
}

hlm_status describe_system(method *m) {
    const lower_triangle &a = m->a;
    const char *action = "take the system";
    HLM_TRY(hlm_cudss_status(hlm_cudss_create_lower(&m->cudss, &m->cudss_a, a.order, a.entries,
                                                    a.start, a.column, a.values, NUMBER),
                             action, error_of(m)));
    HLM_TRY(CUDSS(m, action, create_dense(&m->cudss_x, a.order, 1, a.order, m->x, NUMBER, 0)));
    return CUDSS(m, action, create_dense(&m->cudss_b, a.order, 1, a.order, m->b, NUMBER, 0));
}

hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                   hlm_linear_plan *plan) {
    method *m = HLM_NEW_ZEROED(&queue->arena, method, 1);
    *state = m;
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    m->queue = queue, m->system = system, m->has_reported = true, m->failed_column = HLM_NONE;
    HLM_TRY(start_cudss(m));
    HLM_TRY(allocate(m));
    HLM_TRY(describe_system(m));
    plan->ordering = "dissection", plan->flops = NAN;
    HLM_TRY(execute(m, HLM_CUDSS_ANALYSIS, "analyse the matrix"));
    HLM_TRY(get(m, HLM_CUDSS_NONZEROS, &plan->nonzeros, 1));
    HLM_TRY(get(m, HLM_CUDSS_ORDER, m->origin, m->a.order));
    int64_t bytes[16] = {}; /* on the device: for good, and at the peak */
    HLM_TRY(get(m, m->cudss.memory_estimates, bytes, HLM_COUNT_OF(bytes)));
    queue->context->device_bytes += bytes[0];
    return hlm_queue_afford(queue, (double)(bytes[1] - bytes[0]));
}

hlm_status factor(void *state, const double * /*b*/) {
    method *m = (method *)state;
    const hlm_linear_options *options = &m->queue->context->options->linear;
    const int no_failure = 0; /* cuDSS keeps an earlier one, and then factors no more */
    if (m->has_factored)
        HLM_TRY(
            CUDSS(m, "factor the matrix",
                  data_set(m->handle, m->data, HLM_CUDSS_INFO, &no_failure, sizeof no_failure)));
    convert(m, m->a.values, (const double *)m->system->a.values, m->a.source, m->a.entries);
    const bool again = m->has_factored && options->cudss_mode == HLM_CUDSS_REFACTOR;
    HLM_TRY(execute(m, again ? HLM_CUDSS_REFACTORIZATION : HLM_CUDSS_FACTORIZATION,
                    "factor the matrix"));
    m->has_factored = true, m->has_reported = false;
    return HLM_OK;
}

hlm_status solve(void *state, const double *b, double *x, const hlm_iteration_limits * /*limits*/) {
    const method *m = (const method *)state;
    convert(m, m->b, b, nullptr, m->a.order);
    HLM_TRY(execute(m, HLM_CUDSS_SOLVE, "solve the system"));
    convert(m, x, (const hlm_real *)m->x, nullptr, m->a.order);
    return HLM_OK;
}

hlm_status find_failed_column(method *m) {
    hlm_stream *stream = hlm_stream_of(m->queue);
    int info = 0;
    HLM_TRY(m->queue->device->wait(m->queue));
    HLM_TRY(get(m, HLM_CUDSS_INFO, &info, 1));
    if (info < 0 || info > m->a.order)
        return hlm_cudss_status(info, "factor the matrix", error_of(m));
    if (info == 0) HLM_TRY(get(m, HLM_CUDSS_DIAGONAL, m->pivots, m->a.order));
    hlm_stream_note(stream, cudaMemsetAsync(m->failure, 0, sizeof *m->failure, stream->handle));
    hlm_launch(test_pivots_kernel, HLM_CEIL_DIV((int64_t)m->a.order, THREADS), THREADS,
               stream->handle, m->a, (const hlm_real *)m->pivots, m->cudss.diagonal_is_by_column,
               (const int32_t *)m->origin, info - 1, m->system->singular_below, m->failure);
    int32_t failure = 0;
    HLM_TRY(hlm_queue_fetch(m->queue, &failure, m->failure, sizeof failure));
    m->failed_column = HLM_NONE;
    if (!failure) return HLM_OK;
    return hlm_queue_fetch(m->queue, &m->failed_column, m->origin + m->a.order - failure,
                           sizeof m->failed_column);
}

hlm_status report(void *state, hlm_findings *findings) {
    method *m = (method *)state;
    if (!m->has_reported) HLM_TRY(find_failed_column(m));
    m->has_reported = true;
    if (m->failed_column != HLM_NONE) findings->failed_column = m->failed_column;
    return HLM_OK;
}

void release(void *state) {
    const method *m = (const method *)state;
    if (!m || !m->handle) return;
    m->cudss.set_stream(m->handle, nullptr); /* the caller's may be gone */
    for (void *matrix : {m->cudss_a, m->cudss_x, m->cudss_b})
        if (matrix) m->cudss.matrix_destroy(matrix);
    if (m->data) m->cudss.data_destroy(m->handle, m->data);
    if (m->config) m->cudss.config_destroy(m->config);
    m->cudss.destroy(m->handle);
}

} // namespace

extern const hlm_linear_method HLM_R(hlm_cuda_cudss_method) = {analyse, factor, nullptr,
                                                               solve,   report, release};
