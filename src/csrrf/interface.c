/* The public functions: the handles, and each typed call packed into an hlm_rf_call. */
#include <stdlib.h>

#include "csrrf/plan.h"

hlm_rf_status hlm_rf_create_handle(hlm_rf_handle *handle) {
    if (!handle) return hlm_rf_status_invalid_pointer;
    *handle = calloc(1, sizeof **handle);
    if (!*handle) return hlm_rf_status_memory_error;
    (*handle)->users = 1;
    return hlm_rf_set_options(*handle, NULL);
}

hlm_rf_status hlm_rf_destroy_handle(hlm_rf_handle handle) {
    if (!handle) return hlm_rf_status_invalid_handle;
    if (--handle->users == 0) free(handle);
    return hlm_rf_status_success;
}

const char *hlm_rf_message(hlm_rf_handle handle) {
    return handle ? handle->error.text : "handle is NULL; create one with hlm_rf_create_handle";
}

static hlm_rf_status refuse_null(hlm_rf_handle handle, const char *name) {
    return HLM_FAIL(&handle->error, hlm_rf_status_invalid_pointer, "%s is NULL; point to it", name);
}

hlm_rf_status hlm_rf_set_stream(hlm_rf_handle handle, void *stream) {
    if (!handle) return hlm_rf_status_invalid_handle;
    handle->stream = stream;
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_get_stream(hlm_rf_handle handle, void **stream) {
    if (!handle) return hlm_rf_status_invalid_handle;
    if (!stream) return refuse_null(handle, "stream");
    *stream = handle->stream;
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_set_options(hlm_rf_handle handle, const hlm_options *options) {
    if (!handle) return hlm_rf_status_invalid_handle;
    hlm_options defaults;
    handle->options = *hlm_options_or_defaults(options, &defaults);
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_create_rfinfo(hlm_rf_rfinfo *rfinfo, hlm_rf_handle handle) {
    if (!handle) return hlm_rf_status_invalid_handle;
    if (!rfinfo) return refuse_null(handle, "rfinfo");
    *rfinfo = malloc(sizeof **rfinfo);
    if (!*rfinfo) return hlm_rf_status_of(HLM_FAIL_MEMORY(&handle->error));
    **rfinfo = (struct hlm_rf_rfinfo_data){handle, hlm_rf_rfinfo_mode_lu, NULL};
    handle->users++;
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_destroy_rfinfo(hlm_rf_rfinfo rfinfo) {
    if (!rfinfo) return hlm_rf_status_invalid_pointer;
    hlm_rf_handle creator = rfinfo->creator;
    hlm_rf_plan_destroy(rfinfo->plan);
    free(rfinfo);
    return hlm_rf_destroy_handle(creator);
}

hlm_rf_status hlm_rf_set_rfinfo_mode(hlm_rf_rfinfo rfinfo, hlm_rf_rfinfo_mode mode) {
    if (!rfinfo) return hlm_rf_status_invalid_pointer;
    if (mode != hlm_rf_rfinfo_mode_lu && mode != hlm_rf_rfinfo_mode_cholesky)
        return HLM_FAIL(&rfinfo->creator->error, hlm_rf_status_invalid_value,
                        "mode is %d; use hlm_rf_rfinfo_mode_lu or hlm_rf_rfinfo_mode_cholesky",
                        mode);
    rfinfo->mode = mode;
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_get_rfinfo_mode(hlm_rf_rfinfo rfinfo, hlm_rf_rfinfo_mode *mode) {
    if (!rfinfo) return hlm_rf_status_invalid_pointer;
    if (!mode) return refuse_null(rfinfo->creator, "mode");
    *mode = rfinfo->mode;
    return hlm_rf_status_success;
}

#define INDICES(name) const hlm_rf_int *ptr##name, const hlm_rf_int *ind##name
#define INDICES_OUT(name) hlm_rf_int *ptr##name, hlm_rf_int *ind##name
#define MATRIX(name, count)                                                                        \
    { #name[0], (count), ptr##name, ind##name, val##name }
#define CALL(real, ...)                                                                            \
    &(const hlm_rf_call) {                                                                         \
        handle, sizeof(real) == sizeof(float), n, __VA_ARGS__                                      \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type
#define TYPED_FUNCTIONS(prefix, real)                                                              \
    hlm_rf_status prefix##sumlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzL, INDICES(L),   \
                                const real *valL, hlm_rf_int nnzU, INDICES(U), const real *valU,   \
                                INDICES_OUT(T), real *valT) {                                      \
        return hlm_rf_sum(                                                                         \
            CALL(real, .l = MATRIX(L, nnzL), .u = MATRIX(U, nnzU), .t = MATRIX(T, 0)));            \
    }                                                                                              \
    hlm_rf_status prefix##splitlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzT, INDICES(T), \
                                  const real *valT, INDICES_OUT(L), real *valL, INDICES_OUT(U),    \
                                  real *valU) {                                                    \
        return hlm_rf_split(                                                                       \
            CALL(real, .t = MATRIX(T, nnzT), .l = MATRIX(L, 0), .u = MATRIX(U, 0)));               \
    }                                                                                              \
    hlm_rf_status prefix##analysis(                                                                \
        hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs, hlm_rf_int nnzM, INDICES(M),          \
        const real *valM, hlm_rf_int nnzT, INDICES(T), const real *valT, const hlm_rf_int *pivP,   \
        const hlm_rf_int *pivQ, const real *B, hlm_rf_int ldb, hlm_rf_rfinfo rfinfo) {             \
        return hlm_rf_analyse(                                                                     \
            CALL(real, nrhs, ldb, MATRIX(M, nnzM), MATRIX(T, nnzT), .p = pivP, pivQ, B, rfinfo));  \
    }                                                                                              \
    hlm_rf_status prefix##refactlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,            \
                                   INDICES(A), const real *valA, hlm_rf_int nnzT, INDICES(T),      \
                                   real *valT, const hlm_rf_int *pivP, const hlm_rf_int *pivQ,     \
                                   hlm_rf_rfinfo rfinfo) {                                         \
        return hlm_rf_refactor(                                                                    \
            CALL(real, .a = MATRIX(A, nnzA), MATRIX(T, nnzT), .p = pivP, pivQ, .rfinfo = rfinfo),  \
            hlm_rf_rfinfo_mode_lu);                                                                \
    }                                                                                              \
    hlm_rf_status prefix##refactchol(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,          \
                                     INDICES(A), const real *valA, hlm_rf_int nnzT, INDICES(T),    \
                                     real *valT, const hlm_rf_int *pivQ, hlm_rf_rfinfo rfinfo) {   \
        return hlm_rf_refactor(                                                                    \
            CALL(real, .a = MATRIX(A, nnzA), MATRIX(T, nnzT), .q = pivQ, .rfinfo = rfinfo),        \
            hlm_rf_rfinfo_mode_cholesky);                                                          \
    }                                                                                              \
    hlm_rf_status prefix##solve(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs,               \
                                hlm_rf_int nnzT, INDICES(T), const real *valT,                     \
                                const hlm_rf_int *pivP, const hlm_rf_int *pivQ, real *B,           \
                                hlm_rf_int ldb, hlm_rf_rfinfo rfinfo) {                            \
        return hlm_rf_solve(                                                                       \
            CALL(real, nrhs, ldb, .t = MATRIX(T, nnzT), .p = pivP, pivQ, B, rfinfo));              \
    }
// NOLINTEND(bugprone-macro-parentheses)

TYPED_FUNCTIONS(hlm_rf_scsrrf_, float)
TYPED_FUNCTIONS(hlm_rf_dcsrrf_, double)
