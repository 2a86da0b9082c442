/* Refactorization with the caller's own pivots and factor pattern, behind rocSOLVER's interface.
 *
 * A program ports by writing hlm_rf_ for each rocsolver_ and rocblas_. Arguments, their order and
 * the status values are the same. To have Helmert choose the pivots, use solver lu in linear.h.
 *
 * Matrices are CSR, counted from 0, with rising columns in each row. T holds the factors:
 *   in mode lu,       (P A Q)[i][j] = A[pivP[i]][pivQ[j]] = (L U)[i][j], and T = (L - I) + U;
 *   in mode cholesky, A[pivQ[i]][pivQ[j]] = (L L^T)[i][j], and L is T's lower triangle.
 *
 * A handle and the rfinfos used with it serve one thread at a time. */
#ifndef HELMERT_CSRRF_H
#define HELMERT_CSRRF_H

#include <helmert/helmert.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t hlm_rf_int;

/* These are not the values of hlm_status. */
typedef int32_t hlm_rf_status;
enum {
    hlm_rf_status_success = 0,
    hlm_rf_status_invalid_handle = 1,
    hlm_rf_status_not_implemented = 2, /* the device is not available */
    hlm_rf_status_invalid_pointer = 3,
    hlm_rf_status_invalid_size = 4,
    hlm_rf_status_memory_error = 5,
    hlm_rf_status_internal_error = 6, /* a call out of order */
    hlm_rf_status_invalid_value = 11  /* also for what an array holds */
};

typedef int32_t hlm_rf_rfinfo_mode;
enum { hlm_rf_rfinfo_mode_lu = 271, hlm_rf_rfinfo_mode_cholesky = 272 };

/* ---- Handles ---- */

typedef struct hlm_rf_handle_data *hlm_rf_handle;
typedef struct hlm_rf_rfinfo_data *hlm_rf_rfinfo;

HLM_API hlm_rf_status hlm_rf_create_handle(hlm_rf_handle *handle);
HLM_API hlm_rf_status hlm_rf_destroy_handle(hlm_rf_handle handle);

/* Why the last call failed. */
HLM_API const char *hlm_rf_message(hlm_rf_handle handle);

/* A cudaStream_t. NULL, as at first, is CUDA's default stream. */
HLM_API hlm_rf_status hlm_rf_set_stream(hlm_rf_handle handle, void *stream);
HLM_API hlm_rf_status hlm_rf_get_stream(hlm_rf_handle handle, void **stream);

/* Copies `device`, `threads`, `checks` and `cuda-plugin`, for later analyses. NULL gives the
 * defaults, with which the device is the one whose memory holds ptrT. */
HLM_API hlm_rf_status hlm_rf_set_options(hlm_rf_handle handle, const hlm_options *options);

HLM_API hlm_rf_status hlm_rf_create_rfinfo(hlm_rf_rfinfo *rfinfo, hlm_rf_handle handle);
HLM_API hlm_rf_status hlm_rf_destroy_rfinfo(hlm_rf_rfinfo rfinfo);
HLM_API hlm_rf_status hlm_rf_set_rfinfo_mode(hlm_rf_rfinfo rfinfo, hlm_rf_rfinfo_mode mode);
HLM_API hlm_rf_status hlm_rf_get_rfinfo_mode(hlm_rf_rfinfo rfinfo, hlm_rf_rfinfo_mode *mode);

/* ---- Between L and U, and T. These wait for the stream. ---- */

/* Each row of L ends with its diagonal entry. T needs room for nnzL - n + nnzU entries. */
HLM_API hlm_rf_status hlm_rf_scsrrf_sumlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzL,
                                          const hlm_rf_int *ptrL, const hlm_rf_int *indL,
                                          const float *valL, hlm_rf_int nnzU,
                                          const hlm_rf_int *ptrU, const hlm_rf_int *indU,
                                          const float *valU, hlm_rf_int *ptrT, hlm_rf_int *indT,
                                          float *valT);
HLM_API hlm_rf_status hlm_rf_dcsrrf_sumlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzL,
                                          const hlm_rf_int *ptrL, const hlm_rf_int *indL,
                                          const double *valL, hlm_rf_int nnzU,
                                          const hlm_rf_int *ptrU, const hlm_rf_int *indU,
                                          const double *valU, hlm_rf_int *ptrT, hlm_rf_int *indT,
                                          double *valT);

/* L gets its diagonal of ones. Room for nnzT + n entries in L, and nnzT in U, is always enough. */
HLM_API hlm_rf_status hlm_rf_scsrrf_splitlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzT,
                                            const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                            const float *valT, hlm_rf_int *ptrL, hlm_rf_int *indL,
                                            float *valL, hlm_rf_int *ptrU, hlm_rf_int *indU,
                                            float *valU);
HLM_API hlm_rf_status hlm_rf_dcsrrf_splitlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzT,
                                            const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                            const double *valT, hlm_rf_int *ptrL, hlm_rf_int *indL,
                                            double *valL, hlm_rf_int *ptrU, hlm_rf_int *indU,
                                            double *valU);

/* ---- Refactoring and solving ---- */

/* Plans for T's pattern, which later calls must keep, and allocates. Of M and B only the sizes are
 * used. After a failure, the earlier analysis stands. */
HLM_API hlm_rf_status hlm_rf_scsrrf_analysis(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs,
                                             hlm_rf_int nnzM, const hlm_rf_int *ptrM,
                                             const hlm_rf_int *indM, const float *valM,
                                             hlm_rf_int nnzT, const hlm_rf_int *ptrT,
                                             const hlm_rf_int *indT, const float *valT,
                                             const hlm_rf_int *pivP, const hlm_rf_int *pivQ,
                                             const float *B, hlm_rf_int ldb, hlm_rf_rfinfo rfinfo);
HLM_API hlm_rf_status hlm_rf_dcsrrf_analysis(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs,
                                             hlm_rf_int nnzM, const hlm_rf_int *ptrM,
                                             const hlm_rf_int *indM, const double *valM,
                                             hlm_rf_int nnzT, const hlm_rf_int *ptrT,
                                             const hlm_rf_int *indT, const double *valT,
                                             const hlm_rf_int *pivP, const hlm_rf_int *pivQ,
                                             const double *B, hlm_rf_int ldb, hlm_rf_rfinfo rfinfo);

/* These overwrite valT with the factors of A. They succeed whatever the pivots come to, and drop
 * entries outside T's pattern; hlm_rf_get_summary tells of both. */
HLM_API hlm_rf_status hlm_rf_scsrrf_refactlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,
                                             const hlm_rf_int *ptrA, const hlm_rf_int *indA,
                                             const float *valA, hlm_rf_int nnzT,
                                             const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                             float *valT, const hlm_rf_int *pivP,
                                             const hlm_rf_int *pivQ, hlm_rf_rfinfo rfinfo);
HLM_API hlm_rf_status hlm_rf_dcsrrf_refactlu(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,
                                             const hlm_rf_int *ptrA, const hlm_rf_int *indA,
                                             const double *valA, hlm_rf_int nnzT,
                                             const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                             double *valT, const hlm_rf_int *pivP,
                                             const hlm_rf_int *pivQ, hlm_rf_rfinfo rfinfo);

/* Only A's lower triangle is read. */
HLM_API hlm_rf_status hlm_rf_scsrrf_refactchol(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,
                                               const hlm_rf_int *ptrA, const hlm_rf_int *indA,
                                               const float *valA, hlm_rf_int nnzT,
                                               const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                               float *valT, const hlm_rf_int *pivQ,
                                               hlm_rf_rfinfo rfinfo);
HLM_API hlm_rf_status hlm_rf_dcsrrf_refactchol(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nnzA,
                                               const hlm_rf_int *ptrA, const hlm_rf_int *indA,
                                               const double *valA, hlm_rf_int nnzT,
                                               const hlm_rf_int *ptrT, const hlm_rf_int *indT,
                                               double *valT, const hlm_rf_int *pivQ,
                                               hlm_rf_rfinfo rfinfo);

/* Overwrites B, which is column-major, with X. valT need not come from a refactorization. If one of
 * its pivots is zero or not finite, B stays as it is and the status is invalid_value. */
HLM_API hlm_rf_status hlm_rf_scsrrf_solve(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs,
                                          hlm_rf_int nnzT, const hlm_rf_int *ptrT,
                                          const hlm_rf_int *indT, const float *valT,
                                          const hlm_rf_int *pivP, const hlm_rf_int *pivQ, float *B,
                                          hlm_rf_int ldb, hlm_rf_rfinfo rfinfo);
HLM_API hlm_rf_status hlm_rf_dcsrrf_solve(hlm_rf_handle handle, hlm_rf_int n, hlm_rf_int nrhs,
                                          hlm_rf_int nnzT, const hlm_rf_int *ptrT,
                                          const hlm_rf_int *indT, const double *valT,
                                          const hlm_rf_int *pivP, const hlm_rf_int *pivQ, double *B,
                                          hlm_rf_int ldb, hlm_rf_rfinfo rfinfo);

/* ---- What a refactorization found ---- */

typedef struct {
    uint32_t size;
    /* T's first row whose pivot is zero or not finite, or for Cholesky not positive; or -1. */
    int32_t zero_pivot;
    /* The largest ratio, over the rows, of the largest entry in U to that in P A Q. The solution
     * loses about as many digits as this has, so choose new pivots when it has risen. */
    double pivot_growth;
    /* A's entries that have no place in T, whatever their values, and the first of them; or -1. */
    int32_t entries_outside, outside_row, outside_column;
    /* Whether elimination fills entries that T lacks, which makes the factors incomplete ones. */
    int32_t lacks_fill;
    int64_t bytes; /* that the rfinfo holds on its device */
} hlm_rf_summary;

/* Of the last refactlu or refactchol, for which it waits. Set the summary's size first. */
HLM_API hlm_rf_status hlm_rf_get_summary(hlm_rf_handle handle, hlm_rf_rfinfo rfinfo,
                                         hlm_rf_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
