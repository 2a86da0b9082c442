/* A stand-in for cuDSS on the emulator: a dense Cholesky factorization in an order of its own. Like
 * cuDSS it is strict about its arguments, and factors no more until a failure is reset. With
 * CUDSS_MOCK_MAJOR set, it claims that version. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID = 3, INT32 = 10, DOUBLE = 1 };

typedef struct {
    int64_t n;
    const int32_t *start, *column;
    void *values;
    int number;
} matrix;

typedef struct {
    int64_t n;
    int info, number, has_factor;
    double *l; /* n x n, and n more for a solve */
} factor;

/* Not its own inverse, so that a mix-up of the two shows. */
static int64_t origin(const factor *f, int64_t pivot) {
    return (pivot + f->n / 3) % f->n;
}

static int64_t pivot_of(const factor *f, int64_t column) {
    return (column + f->n - f->n / 3) % f->n;
}

static double load(const matrix *m, int64_t i) {
    return m->number == DOUBLE ? ((double *)m->values)[i] : (double)((float *)m->values)[i];
}

static void store(void *values, int number, int64_t i, double value) {
    if (number == DOUBLE)
        ((double *)values)[i] = value;
    else
        ((float *)values)[i] = (float)value;
}

static void factorize(factor *f, const matrix *a) {
    const int64_t n = f->n;
    double *l = memset(f->l, 0, (size_t)(n * n) * sizeof *l);
    for (int64_t row = 0; row < n; row++)
        for (int32_t e = a->start[row]; e < a->start[row + 1]; e++) {
            const int64_t i = pivot_of(f, row), j = pivot_of(f, a->column[e]);
            l[i * n + j] = l[j * n + i] = load(a, e);
        }
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++) {
            double sum = l[i * n + j];
            for (int64_t k = 0; k < j; k++) sum -= l[i * n + k] * l[j * n + k];
            if (i == j && !(sum > 0) && !f->info) f->info = (int)i + 1;
            l[i * n + j] = i == j ? sqrt(sum) : sum / l[j * n + j];
        }
    f->has_factor = 1;
}

static void substitute(const factor *f, const matrix *b, const matrix *x) {
    const int64_t n = f->n;
    double *y = f->l + n * n;
    for (int64_t i = 0; i < n; i++) {
        y[i] = load(b, origin(f, i));
        for (int64_t k = 0; k < i; k++) y[i] -= f->l[i * n + k] * y[k];
        y[i] /= f->l[i * n + i];
    }
    for (int64_t i = n; i-- > 0;) {
        for (int64_t k = i + 1; k < n; k++) y[i] -= f->l[k * n + i] * y[k];
        y[i] /= f->l[i * n + i];
        store(x->values, x->number, origin(f, i), y[i]);
    }
}

static int create(void **object, const void *contents, size_t bytes) {
    *object = malloc(bytes);
    if (*object) memcpy(*object, contents, bytes);
    return *object ? SUCCESS : INVALID;
}

static int destroy(void *object) {
    free(object);
    return SUCCESS;
}

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-identifier-naming): this is cuDSS's interface

int cudssGetProperty(int which, int *value) {
    const char *claimed = getenv("CUDSS_MOCK_MAJOR");
    const int major = claimed ? (int)strtol(claimed, NULL, 10) : MAJOR, minor = MAJOR ? 0 : 7;
    *value = which == 0 ? major : minor;
    return SUCCESS;
}

int cudssCreate(void **handle) {
    return create(handle, &(int){0}, sizeof(int));
}

int cudssDestroy(void *handle) {
    return destroy(handle);
}

int cudssSetStream(void *handle, void *stream) {
    return SUCCESS;
}

int cudssSetThreadingLayer(void *handle, const char *path) {
    return SUCCESS;
}

int cudssConfigCreate(void **config) {
    return cudssCreate(config);
}

int cudssConfigDestroy(void *config) {
    return destroy(config);
}

int cudssConfigSet(void *config, int which, const void *value, size_t bytes) {
    return which == (MAJOR ? 14 : 15) && bytes == sizeof(int) ? SUCCESS : INVALID;
}

int cudssDataCreate(void *handle, void **data) {
    return create(data, &(factor){0}, sizeof(factor));
}

int cudssDataDestroy(void *handle, factor *f) {
    free(f->l);
    return destroy(f);
}

int cudssDataSet(void *handle, factor *f, int which, const int *value, size_t bytes) {
    f->info = *value;
    return which == 0 && bytes == sizeof(int) ? SUCCESS : INVALID;
}

int cudssDataGet(void *handle, const factor *f, int which, void *value, size_t bytes,
                 size_t *written) {
    switch (which) {
    case 0: *(int *)value = f->info; break;
    case 1: *(int64_t *)value = f->n * (f->n + 1) / 2; break;
    case 4:
        for (int64_t k = 0; k < f->n; k++) ((int32_t *)value)[k] = (int32_t)origin(f, k);
        break;
    case 8:
        for (int64_t k = 0; k < f->n; k++)
            store(value, f->number, MAJOR ? origin(f, k) : k, f->l[k * f->n + k]);
        break;
    case 12 + MAJOR: memset(value, 0, bytes); break;
    default: return INVALID;
    }
    *written = bytes;
    return SUCCESS;
}

int cudssExecute(void *handle, int phase, void *config, factor *f, const matrix *a, const matrix *x,
                 const matrix *b) {
    if (phase == 0x3 && !f->l) {
        *f = (factor){a->n, 0, a->number, 0, calloc((size_t)(a->n * (a->n + 1)), sizeof(double))};
    } else if (f->l && (phase == 0x4 || (phase == 0x8 && f->has_factor))) {
        if (!f->info) factorize(f, a);
    } else if (f->l && phase == 0x3f0 && f->has_factor) {
        substitute(f, b, x);
    } else {
        return INVALID;
    }
    return f->l ? SUCCESS : INVALID;
}

int cudssMatrixCreateDn(void **made, int64_t rows, int64_t columns, int64_t stride, void *values,
                        int number, int layout) {
    return create(made, &(matrix){rows, NULL, NULL, values, number}, sizeof(matrix));
}

int cudssMatrixCreateCsr(void **made, int64_t rows, int64_t columns, int64_t entries,
                         const int32_t *start, const void *end, const int32_t *column, void *values,
#if MAJOR
                         int offset,
#endif
                         int index, int number, int kind, int view, int base) {
    if (index != INT32 || number > DOUBLE || kind != 3 || view != 1 || base != 0 ||
        start[rows] != entries)
        return INVALID;
    return create(made, &(matrix){rows, start, column, values, number}, sizeof(matrix));
}

int cudssMatrixDestroy(void *made) {
    return destroy(made);
}
// NOLINTEND(misc-unused-parameters, readability-identifier-naming)
