/* From a caller's sparse matrix to the compressed rows that the solvers take. */
#ifndef HLM_LINEAR_IMPORT_H
#define HLM_LINEAR_IMPORT_H

#include "linear/csr.h"
#include "linear/matrix.h"

typedef struct {
    hlm_csr pattern;
    /* Which of the caller's values make each entry, as the gather kernel takes them. Without `map`
     * they are the entries themselves, and without `map_start` there is one to each. */
    const int32_t *map, *map_start;
    int32_t map_count;
} hlm_import;

/* A matrix whose entries are single numbers. */
typedef struct {
    hlm_matrix matrix;
    const int32_t *source; /* of each entry among the values. NULL if that is its own number. */
} hlm_scalar_matrix;

/* Spells BSR out as CSR that counts from 0, and leaves the other formats as they are. The indices
 * are checked and in host memory, here and below. */
hlm_status hlm_expand_blocks(const hlm_matrix *matrix, hlm_indices indices, hlm_arena *arena,
                             hlm_scalar_matrix *scalar, hlm_error *error);

/* With `pad`, the pattern gets all of its diagonal and the mirror of each entry. It may lie in the
 * indices themselves. */
hlm_status hlm_import_matrix(const hlm_matrix *matrix, hlm_indices indices, bool pad,
                             hlm_arena *arena, hlm_import *import, hlm_error *error);

#endif
