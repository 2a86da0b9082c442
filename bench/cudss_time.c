/* Times cuDSS's analysis, refactorization and solve in double precision, in a warm process, with
 * the systems already on the device. It tries one change of settings after another and keeps, for
 * each system, those that help. Every trial is printed at once as a line of JSON, and the less
 * usual settings come last, so that a crash in one of them loses little. */
#include "base/clock.h"
#include "linear_system.h"

#include <cudss.h>
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ANALYSES = 3, STEPS = 11, TYPICAL_ITERATIONS = 6 };
enum { LONGEST_TRIAL = 15 };            /* seconds, after which a hung trial ends the process */
static const double STEP_BUDGET = 0.05; /* seconds, so that a slow setting is soon left */
static const double WORST_RESIDUAL = 1e-6;

enum { THREADS, POOL, ND_LEVELS, SUPERPANELS, FACTORIZATION, REORDERING, HYBRID, KNOBS };
enum { UNSET = -1 };
static const struct {
    const char *name;
    int parameter; /* a cudssConfigParam_t whose value has the size of an int */
} knobs[KNOBS] = {
    [THREADS] = {"threads", CUDSS_CONFIG_HOST_NTHREADS},
    [POOL] = {"memory_pool", UNSET},
    [ND_LEVELS] = {"nd_levels", CUDSS_CONFIG_ND_NLEVELS},
    [SUPERPANELS] = {"superpanels", CUDSS_CONFIG_USE_SUPERPANELS},
    [FACTORIZATION] = {"factorization_alg", CUDSS_CONFIG_FACTORIZATION_ALG},
    [REORDERING] = {"reordering_alg", CUDSS_CONFIG_REORDERING_ALG},
    [HYBRID] = {"hybrid_execute", CUDSS_CONFIG_HYBRID_EXECUTE_MODE},
};
_Static_assert(sizeof(cudssAlgType_t) == sizeof(int), "algorithms are passed as ints");

static const struct {
    int knob, value;
} changes[] = {
    {THREADS, UNSET}, /* the defaults, with every processor */
    {THREADS, 8},
    {THREADS, 4},
    {POOL, 1},
    {ND_LEVELS, 8},
    {ND_LEVELS, 12},
    {SUPERPANELS, 0},
    {FACTORIZATION, CUDSS_ALG_1},
    {REORDERING, CUDSS_ALG_3}, /* minimum degree */
    {HYBRID, 1},
};

typedef struct {
    int value[KNOBS];
} settings;

typedef struct {
    double analysis, refactor, solve, residual;
} timing;

typedef struct {
    const char *stem;
    linear_system host;
    double *x, *device_x;
    cudssMatrix_t matrix, solution, right_side;
    settings best;
    double best_loop;
} subject;

static void fail(const char *what, const char *why) {
    fprintf(stderr, "cudss_time: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static void check_cuda(cudaError_t error, const char *call) {
    if (error != cudaSuccess) fail(call, cudaGetErrorString(error));
}
#define CUDA(call) check_cuda(call, #call)

static bool succeeded(cudssStatus_t status, const char *call) {
    if (status != CUDSS_STATUS_SUCCESS)
        fprintf(stderr, "cudss_time: %s: status %d\n", call, (int)status);
    return status == CUDSS_STATUS_SUCCESS;
}
#define TRY(call) succeeded(call, #call)
#define MUST(call) (TRY(call) ? (void)0 : exit(EXIT_FAILURE))

/* ---- Set-up. What it allocates lasts as long as the process. ---- */

static int pool_take(void *context, void **memory, size_t size, cudaStream_t stream) {
    (void)context;
    return (int)cudaMallocAsync(memory, size, stream);
}

static int pool_return(void *context, void *memory, size_t size, cudaStream_t stream) {
    (void)context, (void)size;
    return (int)cudaFreeAsync(memory, stream);
}

static cudssHandle_t create_handle(const char *threading_layer, cudaStream_t stream, bool pooled) {
    static const cudssDeviceMemHandler_t handler = {NULL, pool_take, pool_return, "pool"};
    cudssHandle_t handle = NULL;
    MUST(cudssCreate(&handle));
    MUST(cudssSetStream(handle, stream));
    MUST(cudssSetThreadingLayer(handle, threading_layer));
    if (pooled) {
        cudaMemPool_t pool = NULL;
        uint64_t keep = UINT64_MAX;
        CUDA(cudaDeviceGetDefaultMemPool(&pool, 0));
        CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
        MUST(cudssSetDeviceMemHandler(handle, &handler));
    }
    return handle;
}

static void *upload(const void *host, int count, size_t element_size) {
    void *device = NULL;
    CUDA(cudaMalloc(&device, (size_t)count * element_size));
    CUDA(cudaMemcpy(device, host, (size_t)count * element_size, cudaMemcpyHostToDevice));
    return device;
}

static void load(subject *s, const char *stem) {
    *s = (subject){.stem = stem, .best_loop = HUGE_VAL};
    for (int k = 0; k < KNOBS; k++) s->best.value[k] = UNSET;
    if (!linear_system_read(stem, &s->host)) fail(stem, "cannot read this system");
    const int n = s->host.size, entries = s->host.row_starts[n];
    s->x = calloc((size_t)n, sizeof *s->x);
    if (!s->x) fail(stem, "out of memory");
    s->device_x = upload(s->x, n, sizeof(double));
    MUST(cudssMatrixCreateCsr(&s->matrix, n, n, entries,
                              upload(s->host.row_starts, n + 1, sizeof(int)), NULL,
                              upload(s->host.columns, entries, sizeof(int)),
                              upload(s->host.values, entries, sizeof(double)), CUDA_R_32I,
                              CUDA_R_64F, CUDSS_MTYPE_SPD, CUDSS_MVIEW_LOWER, CUDSS_BASE_ZERO));
    MUST(cudssMatrixCreateDn(&s->solution, n, 1, n, s->device_x, CUDA_R_64F,
                             CUDSS_LAYOUT_COL_MAJOR));
    MUST(cudssMatrixCreateDn(&s->right_side, n, 1, n, upload(s->host.b, n, sizeof(double)),
                             CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
}

/* ---- One trial ---- */

typedef struct {
    cudssHandle_t handle;
    cudaStream_t stream;
    cudssConfig_t config;
    cudssData_t data;
    const subject *subject;
} trial;

static bool execute(const trial *t, cudssPhase_t phase, double *seconds) {
    const subject *s = t->subject;
    CUDA(cudaDeviceSynchronize());
    const double start = hlm_now();
    const cudssStatus_t status = cudssExecute(t->handle, (int)phase, t->config, t->data, s->matrix,
                                              s->solution, s->right_side);
    CUDA(cudaStreamSynchronize(t->stream));
    *seconds = hlm_now() - start;
    return succeeded(status, "cudssExecute");
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[(count - 1) / 2];
}

static bool time_analysis(trial *t, timing *result) {
    double seconds[ANALYSES];
    for (int i = 0; i < ANALYSES; i++) {
        if (t->data) MUST(cudssDataDestroy(t->handle, t->data));
        MUST(cudssDataCreate(t->handle, &t->data));
        if (!execute(t, CUDSS_PHASE_ANALYSIS, &seconds[i])) return false;
    }
    result->analysis = median(seconds, ANALYSES);
    return true;
}

static bool time_steps(const trial *t, timing *result) {
    const subject *s = t->subject;
    const size_t bytes = (size_t)s->host.size * sizeof(double);
    double refactor[STEPS], solve[STEPS], spent = 0;
    if (!execute(t, CUDSS_PHASE_FACTORIZATION, refactor) || !execute(t, CUDSS_PHASE_SOLVE, solve))
        return false;
    CUDA(cudaMemset(s->device_x, 0, bytes)); /* an earlier answer must not pass for this one */
    int count = 0;
    for (; count < STEPS && spent < STEP_BUDGET; count++) {
        if (!execute(t, CUDSS_PHASE_REFACTORIZATION, &refactor[count]) ||
            !execute(t, CUDSS_PHASE_SOLVE, &solve[count]))
            return false;
        spent += refactor[count] + solve[count];
    }
    result->refactor = median(refactor, count);
    result->solve = median(solve, count);
    CUDA(cudaMemcpy(s->x, s->device_x, bytes, cudaMemcpyDeviceToHost));
    result->residual = linear_system_residual(&s->host, s->x);
    return true;
}

static bool measure(trial *t, settings chosen, timing *result) {
    bool ok = true;
    alarm(LONGEST_TRIAL);
    MUST(cudssConfigCreate(&t->config));
    for (int k = 0; ok && k < KNOBS; k++)
        if (chosen.value[k] != UNSET && knobs[k].parameter != UNSET)
            ok = TRY(cudssConfigSet(t->config, (cudssConfigParam_t)knobs[k].parameter,
                                    &chosen.value[k], sizeof(int)));
    ok = ok && time_analysis(t, result) && time_steps(t, result);
    if (t->data) MUST(cudssDataDestroy(t->handle, t->data));
    MUST(cudssConfigDestroy(t->config));
    return ok;
}

static void print_trial(int system, const settings *chosen, const timing *result) {
    printf("{\"system\": %d, \"settings\": [", system);
    for (int k = 0, printed = 0; k < KNOBS; k++)
        if (chosen->value[k] != UNSET)
            printf("%s\"%s=%d\"", printed++ ? ", " : "", knobs[k].name, chosen->value[k]);
    /* fmin turns NaN, which JSON lacks, into a number that fails the check all the same. */
    printf("], \"analysis\": %.6g, \"refactor\": %.6g, \"solve\": %.6g, \"residual\": %.3g}\n",
           result->analysis, result->refactor, result->solve, fmin(result->residual, 1e300));
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 3) fail("usage", "cudss_time THREADING_LAYER STEM...");
    /* Held open for good: unloading GNU OpenMP under its running threads crashes. */
    if (!dlopen(argv[1], RTLD_NOW)) fail("the threading layer", dlerror());
    cudaStream_t stream = NULL;
    CUDA(cudaStreamCreate(&stream));
    const int count = argc - 2;
    subject *subjects = calloc((size_t)count, sizeof *subjects);
    if (!subjects) fail("calloc", "out of memory");
    for (int i = 0; i < count; i++) load(&subjects[i], argv[i + 2]);

    cudssHandle_t handles[2] = {NULL, NULL};
    for (size_t c = 0; c < sizeof changes / sizeof *changes; c++) {
        for (int i = 0; i < count; i++) {
            subject *s = &subjects[i];
            settings chosen = s->best;
            chosen.value[changes[c].knob] = changes[c].value;
            const bool pooled = chosen.value[POOL] == 1;
            if (!handles[pooled]) handles[pooled] = create_handle(argv[1], stream, pooled);
            timing result;
            trial t = {.handle = handles[pooled], .stream = stream, .subject = s};
            if (!measure(&t, chosen, &result)) continue;
            print_trial(i, &chosen, &result);
            const double loop =
                result.analysis + TYPICAL_ITERATIONS * (result.refactor + result.solve);
            if (result.residual <= WORST_RESIDUAL && loop < s->best_loop) {
                s->best = chosen;
                s->best_loop = loop;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        linear_system_release(&subjects[i].host);
        free(subjects[i].x);
    }
    free(subjects);
    return 0;
}
