/* From L and U to T, and back. Both are done once for a set of pivots, and so on the host. */
#include <string.h>

#include "csrrf/call.h"

typedef struct {
    const hlm_rf_call *call;
    hlm_queue *queue;
    size_t bytes; /* of a number */
} staging;

/* In host memory, and filled row by row. */
typedef struct {
    int32_t entries, *start, *column;
    char *values;
} builder;

static hlm_status fetch(const staging *s, hlm_rf_matrix given, builder *matrix) {
    hlm_csr pattern;
    HLM_TRY(hlm_rf_fetch_pattern(s->queue, s->call->n, given, &s->queue->arena, &pattern));
    *matrix = (builder){given.entries, (int32_t *)pattern.start, (int32_t *)pattern.column,
                        hlm_arena_take(&s->queue->arena, given.entries, s->bytes)};
    if (!matrix->values) return HLM_FAIL_MEMORY(s->queue->context->error);
    return hlm_queue_fetch(s->queue, matrix->values, given.val, given.entries * s->bytes);
}

static hlm_status make_room(const staging *s, int64_t entries, builder *matrix) {
    hlm_arena *arena = &s->queue->arena;
    if (entries > INT32_MAX)
        return HLM_FAIL(s->queue->context->error, HLM_BAD_INPUT,
                        "the result would outgrow 32-bit indices; split the problem");
    *matrix = (builder){0, HLM_NEW_ZEROED(arena, int32_t, s->call->n + 1LL),
                        HLM_NEW(arena, int32_t, entries), hlm_arena_take(arena, entries, s->bytes)};
    return arena->failed ? HLM_FAIL_MEMORY(s->queue->context->error) : HLM_OK;
}

static void append(const staging *s, builder *to, int32_t row, const builder *from, int32_t first,
                   int32_t end) {
    memcpy(to->column + to->entries, from->column + first, (end - first) * sizeof *to->column);
    memcpy(to->values + to->entries * s->bytes, from->values + first * s->bytes,
           (end - first) * s->bytes);
    to->start[row + 1] = to->entries += end - first;
}

static void store(const staging *s, const builder *from, hlm_rf_matrix to) {
    hlm_queue *queue = s->queue;
    queue->device->copy(queue, (void *)to.ptr, from->start, (s->call->n + 1LL) * sizeof *to.ptr);
    queue->device->copy(queue, (void *)to.ind, from->column, from->entries * sizeof *to.ind);
    queue->device->copy(queue, (void *)to.val, from->values, from->entries * s->bytes);
}

static hlm_status sum(const staging *s) {
    const hlm_rf_call *call = s->call;
    builder l, u, t;
    HLM_TRY(fetch(s, call->l, &l));
    HLM_TRY(fetch(s, call->u, &u));
    HLM_TRY(make_room(s, (int64_t)l.entries - call->n + u.entries, &t));
    for (int32_t row = 0; row < call->n; row++)
        if (l.start[row] == l.start[row + 1] || l.column[l.start[row + 1] - 1] != row)
            return HLM_FAIL(&call->handle->error, HLM_BAD_INPUT,
                            "indL: row %d does not end on the diagonal; give a lower triangle with "
                            "its diagonal stored",
                            row);
    for (int32_t row = 0; row < call->n; row++) {
        if (u.start[row] < u.start[row + 1] && u.column[u.start[row]] < row)
            return HLM_FAIL(&call->handle->error, HLM_BAD_INPUT,
                            "indU: row %d begins left of the diagonal; give an upper triangle",
                            row);
        append(s, &t, row, &l, l.start[row], l.start[row + 1] - 1);
        append(s, &t, row, &u, u.start[row], u.start[row + 1]);
    }
    store(s, &t, call->t);
    return HLM_OK;
}

static hlm_status split(const staging *s) {
    const hlm_rf_call *call = s->call;
    float single_one = 1;
    double double_one = 1;
    builder t, l, u;
    HLM_TRY(fetch(s, call->t, &t));
    HLM_TRY(make_room(s, (int64_t)t.entries + call->n, &l));
    HLM_TRY(make_room(s, t.entries, &u));
    for (int32_t row = 0; row < call->n; row++) {
        const builder one = {.column = &row,
                             .values = call->single ? (char *)&single_one : (char *)&double_one};
        int32_t middle = t.start[row];
        while (middle < t.start[row + 1] && t.column[middle] < row) middle++;
        append(s, &l, row, &t, t.start[row], middle);
        append(s, &l, row, &one, 0, 1);
        append(s, &u, row, &t, middle, t.start[row + 1]);
    }
    store(s, &l, call->l);
    store(s, &u, call->u);
    return HLM_OK;
}

/* The copies take arrays from either memory, so factors from the host can go straight to a GPU. */
static hlm_rf_status run(const hlm_rf_call *call, const hlm_rf_array *arrays, int32_t count,
                         hlm_status (*work)(const staging *)) {
    HLM_TRY(hlm_rf_check_arrays(call, NULL, arrays, count));
    if (call->n == 0) return hlm_rf_status_success;
    hlm_options options = call->handle->options;
    hlm_context context = {.threads = 1, .error = &call->handle->error};
    hlm_queue *queue = NULL;
    hlm_status status = hlm_rf_open_queue(arrays, count, &options, &context, &queue);
    if (status == HLM_OK) {
        queue->device->begin(queue);
        queue->device->use_stream(queue, call->handle->stream);
        status = work(&(staging){call, queue, hlm_rf_real_bytes(call)});
        if (status == HLM_OK) status = queue->device->wait(queue);
        queue->device->end(queue);
    }
    if (queue) queue->device->close(queue);
    return hlm_rf_status_of(status);
}

hlm_rf_status hlm_rf_sum(const hlm_rf_call *call) {
    HLM_TRY(hlm_rf_check_sizes(call));
    if (call->l.entries < call->n)
        return HLM_FAIL(&call->handle->error, hlm_rf_status_invalid_size,
                        "nnzL is %d, and n is %d; store L's diagonal", call->l.entries, call->n);
    const hlm_rf_array arrays[] = {
        HLM_RF_ARRAYS(call->l, call->l.entries > 0), HLM_RF_ARRAYS(call->u, call->u.entries > 0),
        HLM_RF_ARRAYS(call->t, call->l.entries > call->n || call->u.entries > 0)};
    return run(call, arrays, HLM_COUNT_OF(arrays), sum);
}

hlm_rf_status hlm_rf_split(const hlm_rf_call *call) {
    HLM_TRY(hlm_rf_check_sizes(call));
    const bool has_entries = call->t.entries > 0;
    const hlm_rf_array arrays[] = {HLM_RF_ARRAYS(call->t, has_entries),
                                   HLM_RF_ARRAYS(call->l, has_entries || call->n > 0),
                                   HLM_RF_ARRAYS(call->u, has_entries)};
    return run(call, arrays, HLM_COUNT_OF(arrays), split);
}
