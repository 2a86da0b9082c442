/* From a caller's sparse matrix to the compressed rows that the solvers take. */
#ifndef HLM_LINEAR_IMPORT_H
#define HLM_LINEAR_IMPORT_H

#include <helmert/linear.h>

#include "linear/csr.h"

typedef struct {
    hlm_csr pattern;
    /* Which of the caller's values make each entry, as the gather kernel takes them. Without `map`
     * they are the entries themselves, and without `map_start` there is one to each. */
    const int32_t *map, *map_start;
    int32_t map_count;
} hlm_import;

/* A matrix's two arrays of indices, and their lengths. */
typedef struct {
    const int32_t *arrays[2];
    int64_t counts[2];
} hlm_indices;

hlm_indices hlm_indices_of(const hlm_matrix *matrix);

/* All but the arrays. */
hlm_status hlm_check_matrix(const hlm_matrix *matrix, hlm_error *error);

/* The indices are in host memory, here and below. */
hlm_status hlm_check_indices(const hlm_matrix *matrix, hlm_indices indices, hlm_error *error);

/* With `pad`, the pattern gets all of its diagonal and the mirror of each entry. It may lie in the
 * indices themselves. */
hlm_status hlm_import_matrix(const hlm_matrix *matrix, hlm_indices indices, bool pad,
                             hlm_arena *arena, hlm_import *import, hlm_error *error);

#endif
