/* Times SuiteSparseQR's least-squares solve, without keeping Q, in its fastest ordering.
 *
 * Usage: spqr_time MATRIX [RHS]. Without RHS, b is all ones. `seconds` is the numeric factorization
 * and the solve, and `whole_seconds` has the analysis too. Each is the least in the ordering that
 * is best for it. For one thread, set OPENBLAS_NUM_THREADS and OMP_NUM_THREADS to 1. */
#include <SuiteSparseQR_C.h>
#include <helmert/linear.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REPEATS = 21, LEAST_REPEATS = 3 };
static const double SECONDS_PER_ORDERING = 2;

typedef struct {
    const char *ordering;
    double seconds, whole_seconds, flops, residual;
    long rank, nonzeros;
} timing;

static cholmod_sparse *by_columns(const hlm_matrix *a, cholmod_common *common) {
    cholmod_triplet *entries = cholmod_l_allocate_triplet(
        a->rows, a->columns, a->entries, a->part == HLM_LOWER ? -1 : 0, CHOLMOD_REAL, common);
    if (!entries) return NULL;
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t e = a->starts[row]; e < a->starts[row + 1]; e++) {
            ((SuiteSparse_long *)entries->i)[e] = row;
            ((SuiteSparse_long *)entries->j)[e] = a->column_indices[e];
            ((double *)entries->x)[e] = ((const double *)a->values)[e];
        }
    entries->nnz = a->entries;
    cholmod_sparse *stored = cholmod_l_triplet_to_sparse(entries, 0, common);
    cholmod_sparse *whole = stored ? cholmod_l_copy(stored, 0, 1, common) : NULL;
    cholmod_l_free_sparse(&stored, common);
    cholmod_l_free_triplet(&entries, common);
    return whole;
}

static double residual_of(cholmod_sparse *a, cholmod_dense *x, cholmod_dense *b,
                          cholmod_common *common) {
    double one[2] = {1, 0}, minus_one[2] = {-1, 0};
    cholmod_dense *r = cholmod_l_copy_dense(b, common);
    if (!r) return (double)NAN;
    cholmod_l_sdmult(a, 0, minus_one, one, x, r, common);
    const double length = cholmod_l_norm_dense(r, 2, common);
    cholmod_l_free_dense(&r, common);
    return length;
}

/* The times are SuiteSparseQR's own. They stay infinite if it fails. */
static timing measure(int ordering, const char *name, cholmod_sparse *a, cholmod_dense *b,
                      cholmod_common *common) {
    timing result = {name, (double)INFINITY, (double)INFINITY, 0, 0, 0, 0};
    double spent = 0;
    int count = 0;
    while (count < LEAST_REPEATS || (count < MOST_REPEATS && spent < SECONDS_PER_ORDERING)) {
        cholmod_dense *x = SuiteSparseQR_C_backslash(ordering, SPQR_DEFAULT_TOL, a, b, common);
        if (!x) return result;
        const double numeric = common->SPQR_factorize_time + common->SPQR_solve_time;
        result.seconds = fmin(result.seconds, numeric);
        result.whole_seconds = fmin(result.whole_seconds, numeric + common->SPQR_analyze_time);
        spent += numeric + common->SPQR_analyze_time;
        if (count++ == 0) result.residual = residual_of(a, x, b, common);
        cholmod_l_free_dense(&x, common);
    }
    result.flops = common->SPQR_flopcount;
    result.nonzeros = common->SPQR_istat[0];
    result.rank = common->SPQR_istat[4];
    return result;
}

/* Returns what went wrong, or NULL. */
static const char *compare_orderings(cholmod_sparse *a, cholmod_dense *b, cholmod_common *common) {
    const timing timings[] = {measure(SPQR_ORDERING_COLAMD, "colamd", a, b, common),
                              measure(SPQR_ORDERING_AMD, "amd", a, b, common),
                              measure(SPQR_ORDERING_METIS, "metis", a, b, common)};
    const timing *best = timings, *best_whole = timings;
    for (const timing *t = timings; t < timings + sizeof timings / sizeof *timings; t++) {
        if (t->seconds < best->seconds) best = t;
        if (t->whole_seconds < best_whole->whole_seconds) best_whole = t;
    }
    if (isinf(best->seconds)) return "SuiteSparseQR failed";
    if (best->seconds <= 0) return "this SuiteSparse was built without its timers";
    (void)printf("{\"unknowns\": %zu, \"seconds\": %.4g, \"ordering\": \"%s\", "
                 "\"whole_seconds\": %.4g, \"whole_ordering\": \"%s\", \"flops\": %.4g, "
                 "\"nonzeros\": %ld, \"rank\": %ld, \"residual\": %.12g}\n",
                 a->ncol, best->seconds, best->ordering, best_whole->whole_seconds,
                 best_whole->ordering, best->flops, best->nonzeros, best->rank, best->residual);
    return NULL;
}

static const char *run(hlm_matrices *files, const char *matrix_path, const char *rhs_path) {
    hlm_matrix matrix = {.size = sizeof matrix};
    hlm_vectors rhs = {.size = sizeof rhs};
    if (hlm_matrices_read(files, matrix_path, &matrix) ||
        (rhs_path && hlm_matrices_read_vectors(files, rhs_path, &rhs)))
        return hlm_matrices_message(files);
    if (rhs_path && (rhs.count < 1 || rhs.length != matrix.rows))
        return "the right-hand side does not have the matrix's rows";

    cholmod_common common;
    cholmod_l_start(&common);
    cholmod_sparse *a = by_columns(&matrix, &common);
    cholmod_dense *b = cholmod_l_ones(matrix.rows, 1, CHOLMOD_REAL, &common);
    if (b && rhs_path) memcpy(b->x, rhs.values, (size_t)matrix.rows * sizeof(double));
    const char *fault = a && b ? compare_orderings(a, b, &common) : "out of memory";
    cholmod_l_free_dense(&b, &common);
    cholmod_l_free_sparse(&a, &common);
    cholmod_l_finish(&common);
    return fault;
}

int main(int argc, char **argv) {
    hlm_matrices *files = NULL;
    const char *fault = argc == 2 || argc == 3 ? NULL : "usage: spqr_time MATRIX [RHS]";
    if (hlm_matrices_create(&files)) fault = "out of memory";
    if (!fault) fault = run(files, argv[1], argv[2]);
    if (fault) (void)fprintf(stderr, "spqr_time: %s\n", fault);
    hlm_matrices_destroy(files);
    return fault ? 1 : 0;
}
