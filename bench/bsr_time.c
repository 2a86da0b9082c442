/* Times the block-sparse product on the card beside cuSPARSE's, and prints one JSON object.
 *
 * Each product is y = A x with everything in device memory. Its time is the median of batches that
 * are replayed from a graph, and a sample of its rows is checked on the host. cuSPARSE's time is
 * the better of cusparseSpMV's, preprocessed, and bsrmv's. */
#include <helmert/bsr.h>

#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "block_patterns.h"
#include "math/random.h"

enum { BATCHES = 5, BATCH = 5, SAMPLE_EVERY = 211, RANDOM_NUMBERS = 1000003 };

static const char USAGE[] = "usage: bsr_time MEGABYTES double|float PATTERN:HEIGHTxWIDTH...\n"
                            "  PATTERN is grid, mesh, skewed or jacobian";

static void fail(const char *message) {
    fprintf(stderr, "bsr_time: %s\n", message);
    exit(EXIT_FAILURE);
}

#define MUST(call) ((call) != 0 ? fail(#call " failed") : (void)0)

typedef struct {
    cudaStream_t stream;
    cusparseHandle_t cusparse;
    size_t number_bytes;
    double *random; /* the values and x repeat these */

    block_pattern pattern;
    hlm_matrix a;
    int32_t operation;
    hlm_vectors x, y;
    hlm_bsr *bsr;
    cusparseMatDescr_t legacy;
    cusparseConstSpMatDescr_t peer_a;
    cusparseDnVecDescr_t peer_x, peer_y;
    void *workspace;
} trial;

static void *on_card(const void *from, size_t bytes) {
    void *memory = NULL;
    MUST(cudaMalloc(&memory, bytes + 1));
    if (from) MUST(cudaMemcpy(memory, from, bytes, cudaMemcpyDefault));
    return memory;
}

static void *random_on_card(const trial *t, int64_t count) {
    static float floats[RANDOM_NUMBERS];
    for (int32_t i = 0; i < RANDOM_NUMBERS; i++) floats[i] = (float)t->random[i];
    const size_t period = RANDOM_NUMBERS * t->number_bytes, bytes = count * t->number_bytes;
    char *memory = on_card(NULL, bytes + period);
    MUST(cudaMemcpy(memory, t->a.number == HLM_FLOAT ? (void *)floats : t->random, period,
                    cudaMemcpyDefault));
    for (size_t done = period; done < bytes; done += period)
        MUST(cudaMemcpy(memory + done, memory, period, cudaMemcpyDefault));
    MUST(cudaDeviceSynchronize());
    return memory;
}

/* Adds a block's product to the sums of its rows, and to those of their sizes. */
static void add_block(const trial *t, int64_t block, int64_t row, double *sums, double *sizes) {
    const int64_t height = t->a.block_height, width = t->a.block_width;
    const bool plain = t->operation == HLM_UNTRANSPOSED;
    for (int64_t i = 0; i < height * width; i++) {
        const int64_t r = t->a.block_order == HLM_ROW_MAJOR ? i / width : i % height;
        const int64_t c = t->a.block_order == HLM_ROW_MAJOR ? i % width : i / height;
        const int64_t left = row * height + r, top = t->pattern.indices[block] * width + c;
        const double term = t->random[(block * height * width + i) % RANDOM_NUMBERS] *
                            t->random[(plain ? top : left) % RANDOM_NUMBERS];
        sums[plain ? left : top] += term, sizes[plain ? left : top] += fabs(term);
    }
}

static bool is_right(const trial *t) {
    const bool plain = t->operation == HLM_UNTRANSPOSED, single = t->a.number == HLM_FLOAT;
    const int64_t side = plain ? t->a.block_height : t->a.block_width;
    double *sums = calloc(2 * (size_t)t->y.length, sizeof *sums), *sizes = sums + t->y.length;
    if (!sums) fail("out of memory");
    for (int32_t row = 0; row < t->pattern.rows; row++)
        for (int32_t b = t->pattern.starts[row]; b < t->pattern.starts[row + 1]; b++)
            if ((plain ? row : t->pattern.indices[b]) % SAMPLE_EVERY == 0)
                add_block(t, b, row, sums, sizes);
    const size_t run = side * t->number_bytes, runs = (t->y.length / side - 1) / SAMPLE_EVERY + 1;
    void *y = malloc(runs * run);
    MUST(cudaMemcpy2D(y, run, t->y.values, SAMPLE_EVERY * run, run, runs, cudaMemcpyDefault));
    bool right = true;
    for (int64_t i = 0; i < (int64_t)runs * side; i++) {
        const int64_t row = i / side * side * SAMPLE_EVERY + i % side;
        const double found = single ? (double)((float *)y)[i] : ((double *)y)[i];
        right &= fabs(found - sums[row]) <= (single ? 1e-5 : 1e-13) * sizes[row];
    }
    free(y);
    free(sums);
    return right;
}

static int compare(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Infinite if the product is refused. */
static double seconds_of(trial *t, int (*multiply)(trial *), const char *who) {
    MUST(cudaMemsetAsync(t->y.values, 0x7f, t->y.length * t->number_bytes, t->stream));
    if (multiply(t) != 0) return HUGE_VAL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t batch = NULL;
    MUST(cudaStreamBeginCapture(t->stream, cudaStreamCaptureModeGlobal));
    for (int32_t i = 0; i < BATCH; i++) MUST(multiply(t));
    MUST(cudaStreamEndCapture(t->stream, &graph));
    MUST(cudaGraphInstantiate(&batch, graph, 0));
    cudaEvent_t marks[BATCHES + 1];
    for (int32_t i = 0; i <= BATCHES; i++) {
        MUST(cudaEventCreate(&marks[i]));
        MUST(cudaGraphLaunch(batch, t->stream));
        MUST(cudaEventRecord(marks[i], t->stream));
    }
    MUST(cudaStreamSynchronize(t->stream));
    float milliseconds[BATCHES];
    for (int32_t i = 0; i < BATCHES; i++)
        MUST(cudaEventElapsedTime(&milliseconds[i], marks[i], marks[i + 1]));
    for (int32_t i = 0; i <= BATCHES; i++) MUST(cudaEventDestroy(marks[i]));
    MUST(cudaGraphExecDestroy(batch));
    MUST(cudaGraphDestroy(graph));
    if (!is_right(t)) fail(who);
    qsort(milliseconds, BATCHES, sizeof *milliseconds, compare);
    return 1e-3 * (double)milliseconds[BATCHES / 2] / BATCH;
}

static int by_helmert(trial *t) {
    if (hlm_bsr_multiply(t->bsr, t->operation, 1, &t->x, 0, &t->y)) fail(hlm_bsr_message(t->bsr));
    return 0;
}

static int by_bsrmv(trial *t) {
    const hlm_matrix *a = &t->a;
    const cusparseDirection_t order =
        a->block_order == HLM_ROW_MAJOR ? CUSPARSE_DIRECTION_ROW : CUSPARSE_DIRECTION_COLUMN;
#define BSRMV(function, type)                                                                      \
    function(t->cusparse, order, CUSPARSE_OPERATION_NON_TRANSPOSE, t->pattern.rows,                \
             t->pattern.columns, t->pattern.blocks, &(type){1}, t->legacy, a->values, a->starts,   \
             a->column_indices, a->block_height, t->x.values, &(type){0}, t->y.values)
    return a->number == HLM_FLOAT ? BSRMV(cusparseSbsrmv, float) : BSRMV(cusparseDbsrmv, double);
}

#define SPMV(function, t, last)                                                                    \
    function((t)->cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE,                                      \
             (t)->a.number == HLM_FLOAT ? (void *)&(float){1} : &(double){1}, (t)->peer_a,         \
             (t)->peer_x, &(double){0}, (t)->peer_y, type_of(t), CUSPARSE_SPMV_BSR_ALG1, last)

static cudaDataType type_of(const trial *t) {
    return t->a.number == HLM_FLOAT ? CUDA_R_32F : CUDA_R_64F;
}

static int by_spmv(trial *t) {
    return SPMV(cusparseSpMV, t, t->workspace);
}

static double seconds_of_spmv(trial *t) {
    const hlm_matrix *a = &t->a;
    MUST(cusparseCreateConstBsr(
        &t->peer_a, t->pattern.rows, t->pattern.columns, a->entries, a->block_height,
        a->block_width, a->starts, a->column_indices, a->values, CUSPARSE_INDEX_32I,
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type_of(t),
        a->block_order == HLM_ROW_MAJOR ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
    MUST(cusparseCreateDnVec(&t->peer_x, t->x.length, t->x.values, type_of(t)));
    MUST(cusparseCreateDnVec(&t->peer_y, t->y.length, t->y.values, type_of(t)));
    size_t bytes = 0;
    double seconds = HUGE_VAL;
    if (SPMV(cusparseSpMV_bufferSize, t, &bytes) == CUSPARSE_STATUS_SUCCESS) {
        t->workspace = on_card(NULL, bytes);
        (void)SPMV(cusparseSpMV_preprocess, t, t->workspace); /* not every version has one */
        seconds = seconds_of(t, by_spmv, "cusparseSpMV's product is wrong");
        MUST(cudaFree(t->workspace));
    }
    MUST(cusparseDestroyDnVec(t->peer_x));
    MUST(cusparseDestroyDnVec(t->peer_y));
    MUST(cusparseDestroySpMat(t->peer_a));
    return seconds;
}

static void print_seconds(const char *name, double seconds) {
    printf(isfinite(seconds) ? ", \"%s\": %.5g" : ", \"%s\": null", name, seconds);
}

/* cuSPARSE has no transposed product, and none with rectangular blocks. */
static void time_products(trial *t) {
    const bool is_square = t->a.block_height == t->a.block_width;
    if (hlm_bsr_borrow(t->bsr, &t->a, NULL) != HLM_OK) fail(hlm_bsr_message(t->bsr));
    t->operation = HLM_UNTRANSPOSED, t->x.length = t->a.columns, t->y.length = t->a.rows;
    printf("{\"order\": \"%s\"", t->a.block_order == HLM_ROW_MAJOR ? "row" : "column");
    print_seconds("plain", seconds_of(t, by_helmert, "Helmert's product is wrong"));
    print_seconds("spmv", is_square ? seconds_of_spmv(t) : HUGE_VAL);
    print_seconds("bsrmv", is_square ? seconds_of(t, by_bsrmv, "bsrmv is wrong") : HUGE_VAL);
    t->operation = HLM_TRANSPOSED, t->x.length = t->a.rows, t->y.length = t->a.columns;
    print_seconds("transposed", seconds_of(t, by_helmert, "Helmert's transposed product is wrong"));
    printf("}");
}

static void time_matrix(trial *t, double bytes, char *name) {
    char *shape = strchr(name, ':'), *rest = NULL;
    if (!shape) fail(USAGE);
    *shape++ = '\0';
    const long height = strtol(shape, &rest, 10), width = *rest ? strtol(rest + 1, NULL, 10) : 0;
    const block_pattern *p = &t->pattern;
    const double block_bytes = (double)(height * width) * (double)t->number_bytes;
    if (height < 1 || width < 1 || bytes / block_bytes > INT32_MAX ||
        !make_block_pattern(name, (int32_t)(bytes / block_bytes), &t->pattern))
        fail(USAGE);
    hlm_matrix *a = &t->a;
    a->block_height = (int32_t)height, a->block_width = (int32_t)width;
    a->rows = p->rows * height, a->columns = p->columns * width, a->entries = p->blocks;
    a->starts = on_card(p->starts, (p->rows + 1UL) * sizeof(int32_t));
    a->column_indices = on_card(p->indices, p->blocks * sizeof(int32_t));
    t->x.values = random_on_card(t, a->rows + a->columns);
    t->y.values = on_card(NULL, (a->rows + a->columns) * t->number_bytes);
    /* Each array counts once. */
    printf("{\"pattern\": \"%s\", \"height\": %ld, \"width\": %ld, \"bytes\": %.6g, \"seconds\": [",
           name, height, width,
           (block_bytes + 4) * p->blocks + 4.0 * p->rows +
               (double)(a->rows + a->columns) * (double)t->number_bytes);
    for (a->block_order = HLM_ROW_MAJOR; a->block_order <= HLM_COLUMN_MAJOR; a->block_order++) {
        time_products(t);
        printf("%s", a->block_order == HLM_ROW_MAJOR ? ", " : "]}");
    }
    const void *arrays[] = {a->starts, a->column_indices, t->x.values, t->y.values};
    for (int32_t i = 0; i < 4; i++) MUST(cudaFree((void *)arrays[i]));
    free(p->starts);
    free(p->indices);
}

int main(int argc, char **argv) {
    const double bytes = argc > 3 ? 1e6 * strtod(argv[1], NULL) : 0;
    if (!(bytes >= 1 && bytes < 1e12)) fail(USAGE);
    const int32_t number = strcmp(argv[2], "float") == 0 ? HLM_FLOAT : HLM_DOUBLE;
    if (number == HLM_DOUBLE && strcmp(argv[2], "double") != 0) fail(USAGE);
    static double random[RANDOM_NUMBERS];
    hlm_random seed = {1};
    for (int32_t i = 0; i < RANDOM_NUMBERS; i++) random[i] = hlm_random_between(&seed, -1, 1);
    const hlm_vectors vector = {sizeof vector, number, HLM_DEVICE_MEMORY, .count = 1};
    trial t = {.number_bytes = number == HLM_FLOAT ? sizeof(float) : sizeof(double),
               .random = random,
               .a = {sizeof t.a, HLM_BSR, .number = number, .memory = HLM_DEVICE_MEMORY},
               .x = vector,
               .y = vector};
    struct cudaDeviceProp card;
    MUST(cudaGetDeviceProperties(&card, 0));
    MUST(cudaStreamCreate(&t.stream));
    MUST(cusparseCreate(&t.cusparse));
    MUST(cusparseSetStream(t.cusparse, t.stream));
    MUST(cusparseCreateMatDescr(&t.legacy));
    MUST(hlm_bsr_create(&t.bsr));
    MUST(hlm_bsr_set_stream(t.bsr, t.stream));
    t.a.values = random_on_card(&t, (int64_t)(bytes / (double)t.number_bytes));
    printf("{\"device_name\": \"%s\", \"matrices\": [\n", card.name);
    for (int i = 3; i < argc; i++) {
        time_matrix(&t, bytes, argv[i]);
        printf("%s\n", i + 1 < argc ? "," : "]}");
        MUST(fflush(stdout));
    }
    hlm_bsr_destroy(t.bsr);
    return 0;
}
