/* The public block-sparse product: its handle, its checks, and host arrays on their way to a GPU.
 */
#include <helmert/bsr.h>

#include <stdlib.h>

#include "api/arrays.h"
#include "linear/bsr.h"
#include "linear/csr.h"

/* Below this many numbers a thread, starting it costs more than it saves. */
enum { NUMBERS_PER_THREAD = 200000 };

/* All that is made for a matrix. It stays at one address, and is replaced as a whole. */
typedef struct {
    hlm_options options;
    hlm_context context;
    hlm_queue *queue;
    hlm_matrix a; /* its indices may be gone */
    const hlm_bsr_method *method;
    void *states[2];      /* per operation */
    char *values, *x, *y; /* on a GPU, for what is in host memory */
} bsr_work;

struct hlm_bsr {
    void *stream;
    bsr_work *work;
    hlm_error error;
};

hlm_status hlm_bsr_create(hlm_bsr **bsr) {
    if (!bsr) return HLM_BAD_INPUT;
    *bsr = calloc(1, sizeof **bsr);
    return *bsr ? HLM_OK : HLM_OUT_OF_MEMORY;
}

static void destroy_work(bsr_work *work) {
    if (work && work->queue) work->queue->device->close(work->queue);
    free(work);
}

void hlm_bsr_destroy(hlm_bsr *bsr) {
    if (bsr) destroy_work(bsr->work);
    free(bsr);
}

const char *hlm_bsr_message(const hlm_bsr *bsr) {
    return bsr ? bsr->error.text : "bsr is NULL; make one with hlm_bsr_create";
}

hlm_status hlm_bsr_set_stream(hlm_bsr *bsr, void *stream) {
    if (!bsr) return HLM_BAD_INPUT;
    bsr->stream = stream;
    return HLM_OK;
}

static bool needs_copy(const bsr_work *work, int32_t memory) {
    return memory == HLM_HOST_MEMORY && !work->queue->device->is_host;
}

/* The matrix and its transpose, with their indices on the host. */
static hlm_status list_blocks(bsr_work *work, hlm_arena *arena, hlm_block_rows both[2]) {
    const hlm_matrix *a = &work->a;
    const int32_t height = a->block_height, width = a->block_width;
    const bool by_rows = a->block_order == HLM_ROW_MAJOR;
    const int32_t row_step = by_rows ? width : 1, column_step = by_rows ? 1 : height;
    hlm_indices indices;
    HLM_TRY(hlm_fetch_indices(work->queue, a, arena, &indices));
    if (!hlm_count_from_zero(&indices, a->base, arena)) return HLM_FAIL_MEMORY(work->context.error);
    const hlm_csr blocks = {(int32_t)(a->rows / height), (int32_t)(a->columns / width),
                            (int32_t)a->entries,         indices.arrays[0],
                            indices.arrays[1],           NULL};
    hlm_csr transposed;
    int32_t *source = NULL;
    if (!hlm_csr_transpose(&blocks, arena, &transposed, &source))
        return HLM_FAIL_MEMORY(work->context.error);
    both[HLM_UNTRANSPOSED] = (hlm_block_rows){blocks, NULL, height, width, row_step, column_step};
    both[HLM_TRANSPOSED] =
        (hlm_block_rows){transposed, source, width, height, column_step, row_step};
    return HLM_OK;
}

static hlm_status prepare(bsr_work *work, hlm_arena *scratch) {
    hlm_queue *queue = work->queue;
    const hlm_matrix *a = &work->a;
    const int64_t number = (int64_t)hlm_number_bytes(a->number);
    hlm_block_rows on_host[2], on_device[2];
    HLM_TRY(hlm_check_values(queue, a));
    HLM_TRY(list_blocks(work, queue->device->is_host ? &queue->arena : scratch, on_host));
    hlm_request request = {0};
    for (int32_t i = 0; i < 2; i++) {
        const hlm_csr *blocks = &on_host[i].blocks;
        on_device[i] = on_host[i];
        HLM_REQUEST_COPY(&request, on_device[i].blocks.start, blocks->rows + 1, blocks->start);
        HLM_REQUEST_COPY(&request, on_device[i].blocks.column, blocks->entries, blocks->column);
        if (on_host[i].source)
            HLM_REQUEST_COPY(&request, on_device[i].source, blocks->entries, on_host[i].source);
    }
    if (needs_copy(work, a->memory))
        HLM_REQUEST(&request, work->values, hlm_value_count(a) * number);
    if (!queue->device->is_host) {
        HLM_REQUEST(&request, work->x, HLM_MAX(a->rows, a->columns) * number);
        HLM_REQUEST(&request, work->y, HLM_MAX(a->rows, a->columns) * number);
    }
    HLM_TRY(queue->device->allocate(queue, request.arrays, request.count));
    work->method = queue->device->bsr[a->number == HLM_FLOAT];
    for (int32_t i = 0; i < 2; i++)
        HLM_TRY(
            work->method->prepare(queue, &on_device[i], on_host[i].blocks.start, &work->states[i]));
    return queue->device->wait(queue);
}

static hlm_status open_and_prepare(bsr_work *work, void *stream) {
    const hlm_options *options = &work->options;
    const bool on_gpu = options->device.kind == HLM_DEVICE_AUTO
                            ? work->a.memory == HLM_DEVICE_MEMORY
                            : options->device.kind == HLM_DEVICE_CUDA;
    const int64_t useful = 1 + hlm_value_count(&work->a) / NUMBERS_PER_THREAD;
    const int32_t allowed = options->threads > 0 ? options->threads : hlm_processor_count();
    work->context.threads = on_gpu ? 1 : (int32_t)HLM_MIN(useful, allowed);
    hlm_device_label label;
    HLM_TRY(hlm_open_queue(&work->context, on_gpu, &label, &work->queue));
    hlm_queue *queue = work->queue;
    hlm_arena scratch = {0};
    queue->device->begin(queue);
    queue->device->use_stream(queue, stream);
    const hlm_status status = prepare(work, &scratch);
    queue->device->end(queue);
    hlm_arena_release(&scratch);
    return status;
}

hlm_status hlm_bsr_borrow(hlm_bsr *bsr, const hlm_matrix *a, const hlm_options *options) {
    if (!bsr) return HLM_BAD_INPUT;
    HLM_TRY(hlm_check_matrix(a, &bsr->error));
    if (a->format != HLM_BSR)
        return HLM_FAIL(
            &bsr->error, HLM_BAD_INPUT,
            "the matrix's format is not HLM_BSR; give CSR as that, with blocks of 1 x 1");
    if (a->part != HLM_WHOLE)
        return HLM_FAIL(&bsr->error, HLM_BAD_INPUT,
                        "the matrix's part is a triangle; a product needs all of it, as HLM_WHOLE");
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    const int32_t precision = a->number == HLM_FLOAT ? HLM_PRECISION_SINGLE : HLM_PRECISION_DOUBLE;
    if (options->precision != HLM_PRECISION_AUTO && options->precision != precision)
        return HLM_FAIL(
            &bsr->error, HLM_BAD_INPUT,
            "a product has the precision of the matrix's number; leave that option out");
    bsr_work *work = calloc(1, sizeof *work);
    if (!work) return HLM_FAIL_MEMORY(&bsr->error);
    work->options = *options, work->options.precision = precision;
    work->context = (hlm_context){.options = &work->options, .error = &bsr->error};
    work->a = *a;
    const hlm_status status = open_and_prepare(work, bsr->stream);
    destroy_work(status == HLM_OK ? bsr->work : work);
    HLM_TRY(status);
    bsr->work = work;
    bsr->error.text[0] = '\0';
    return HLM_OK;
}

static hlm_status check_operand(bsr_work *work, const hlm_vectors *v, int64_t length,
                                const char *name) {
    HLM_TRY(hlm_check_vectors(work->queue, &work->a, v, length, name));
    if (v->number == work->a.number) return HLM_OK;
    return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                    "%s's number is not the matrix's; give it as %s", name,
                    work->a.number == HLM_FLOAT ? "HLM_FLOAT" : "HLM_DOUBLE");
}

static bool overlap(const void *one, size_t one_bytes, const void *other, size_t other_bytes) {
    const uintptr_t a = (uintptr_t)one, b = (uintptr_t)other;
    return HLM_MAX(a, b) < HLM_MIN(a + one_bytes, b + other_bytes);
}

static size_t bytes_of_one(const hlm_vectors *v) {
    return (size_t)v->length * hlm_number_bytes(v->number);
}

/* Vectors lie in rising order, so the two lists are gone through as in a merge. */
static bool vectors_overlap(const hlm_vectors *x, const hlm_vectors *y) {
    for (int32_t i = 0, j = 0; i < x->count && j < y->count;) {
        const void *of_x = hlm_vector_at(x, i), *of_y = hlm_vector_at(y, j);
        if (overlap(of_x, bytes_of_one(x), of_y, bytes_of_one(y))) return true;
        const bool x_is_first = (uintptr_t)of_x < (uintptr_t)of_y;
        i += x_is_first, j += !x_is_first;
    }
    return false;
}

static hlm_status check_product(bsr_work *work, int32_t operation, const hlm_vectors *x,
                                const hlm_vectors *y) {
    const hlm_matrix *a = &work->a;
    hlm_error *error = work->context.error;
    if (operation != HLM_UNTRANSPOSED && operation != HLM_TRANSPOSED)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the operation is %d; use HLM_UNTRANSPOSED or HLM_TRANSPOSED", operation);
    HLM_TRY(check_operand(work, x, operation == HLM_UNTRANSPOSED ? a->columns : a->rows, "x"));
    HLM_TRY(check_operand(work, y, operation == HLM_UNTRANSPOSED ? a->rows : a->columns, "y"));
    if (x->count != y->count)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "x and y have %d and %d vectors; give both the same count", x->count,
                        y->count);
    if (vectors_overlap(x, y))
        return HLM_FAIL(error, HLM_BAD_INPUT, "x and y overlap; give y an array of its own");
    return HLM_OK;
}

/* Where the device finds these bytes of the caller's. */
static const void *reach(const bsr_work *work, const void *given, size_t bytes, int32_t memory,
                         void *room) {
    if (!needs_copy(work, memory)) return given;
    work->queue->device->copy(work->queue, room, given, bytes);
    return room;
}

static hlm_status multiply(bsr_work *work, const void *state, hlm_bsr_operands product,
                           const hlm_vectors *x, const hlm_vectors *y) {
    hlm_queue *queue = work->queue;
    const hlm_matrix *a = &work->a;
    product.values = reach(work, a->values, hlm_value_count(a) * hlm_number_bytes(a->number),
                           a->memory, work->values);
    for (int32_t i = 0; i < x->count; i++) {
        void *result = hlm_vector_at(y, i);
        product.x = reach(work, hlm_vector_at(x, i), bytes_of_one(x), x->memory, work->x);
        product.y = needs_copy(work, y->memory) ? work->y : result;
        if (product.beta != 0) queue->device->copy(queue, product.y, result, bytes_of_one(y));
        HLM_TRY(work->method->multiply(queue, state, &product));
        queue->device->copy(queue, result, product.y, bytes_of_one(y));
    }
    const bool used_host_memory = a->memory == HLM_HOST_MEMORY || x->memory == HLM_HOST_MEMORY ||
                                  y->memory == HLM_HOST_MEMORY;
    return used_host_memory ? queue->device->wait(queue) : HLM_OK;
}

hlm_status hlm_bsr_multiply(hlm_bsr *bsr, int32_t operation, double alpha, const hlm_vectors *x,
                            double beta, const hlm_vectors *y) {
    if (!bsr) return HLM_BAD_INPUT;
    bsr_work *work = bsr->work;
    if (!work)
        return HLM_FAIL(&bsr->error, HLM_BAD_INPUT,
                        "there is no matrix; call hlm_bsr_borrow first");
    hlm_queue *queue = work->queue;
    queue->device->begin(queue);
    queue->device->use_stream(queue, bsr->stream);
    hlm_status status = check_product(work, operation, x, y);
    if (status == HLM_OK) {
        work->context.pool = hlm_pool_create(work->context.threads);
        status = multiply(work, work->states[operation],
                          (hlm_bsr_operands){.alpha = alpha, .beta = beta}, x, y);
        hlm_pool_destroy(work->context.pool);
    }
    queue->device->end(queue);
    if (status == HLM_OK) bsr->error.text[0] = '\0';
    return status;
}
