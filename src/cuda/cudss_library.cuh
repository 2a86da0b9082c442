/* NVIDIA's cuDSS, loaded at run time: the part of its interface that Helmert uses. */
#ifndef HLM_CUDA_CUDSS_LIBRARY_CUH
#define HLM_CUDA_CUDSS_LIBRARY_CUH

#include <stddef.h>
#include <stdint.h>

extern "C" {
#include "base/options.h"
}

/* Constants that all supported versions share. */
enum { HLM_CUDSS_SUCCESS = 0, HLM_CUDSS_ALLOCATION_FAILED = 2 };
enum { HLM_CUDSS_FLOAT = 0, HLM_CUDSS_DOUBLE = 1 };
enum {
    HLM_CUDSS_ANALYSIS = 0x3,
    HLM_CUDSS_FACTORIZATION = 0x4,
    HLM_CUDSS_REFACTORIZATION = 0x8,
    HLM_CUDSS_SOLVE = 0x3f0
};
enum {
    HLM_CUDSS_INFO = 0, /* the failed pivot, counted from 1 in the order of elimination; or 0 */
    HLM_CUDSS_NONZEROS = 1,
    HLM_CUDSS_ORDER = 4,
    HLM_CUDSS_DIAGONAL = 8
};

/* Each function returns cuDSS's status. Its objects are opaque pointers. */
struct hlm_cudss_library {
    int version; /* 100 major + minor */
    /* Constants that differ between versions. */
    int host_threads, memory_estimates;
    bool diagonal_is_by_column; /* of A, and not in the order of elimination */

    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, void *stream);
    int (*set_threading_layer)(void *handle, const char *path);
    int (*config_create)(void **config);
    int (*config_destroy)(void *config);
    int (*config_set)(void *config, int which, const void *value, size_t bytes);
    int (*data_create)(void *handle, void **data);
    int (*data_destroy)(void *handle, void *data);
    int (*data_set)(void *handle, void *data, int which, const void *value, size_t bytes);
    int (*data_get)(void *handle, void *data, int which, void *value, size_t bytes,
                    size_t *written);
    int (*execute)(void *handle, int phase, void *config, void *data, void *a, void *x, void *b);
    int (*create_dense)(void **matrix, int64_t rows, int64_t columns, int64_t stride, void *values,
                        int number, int layout);
    void (*create_sparse)(); /* see hlm_cudss_create_lower */
    int (*matrix_destroy)(void *matrix);
};

/* Takes the library at `given`, or if that is empty, looks for one. It is never unloaded. */
hlm_status hlm_cudss_load(const char *given, hlm_cudss_library *library, hlm_error *error);

/* Loads the threading layer at `given`, or if that is empty, the one beside the library. */
hlm_status hlm_cudss_load_threading(const hlm_cudss_library *library, const char *given,
                                    char path[HLM_PATH_BYTES], hlm_error *error);

/* Describes the lower triangle of a positive definite matrix, in CSR on the device. */
int hlm_cudss_create_lower(const hlm_cudss_library *library, void **matrix, int32_t order,
                           int32_t entries, const int32_t *start, const int32_t *column,
                           const void *values, int number);

/* Turns cuDSS's status into ours. `action` follows "cuDSS could not". */
hlm_status hlm_cudss_status(int result, const char *action, hlm_error *error);

#endif
