/* All that the iterations need of a matrix's new values. */
#ifndef HLM_KRYLOV_PREPARE_H
#define HLM_KRYLOV_PREPARE_H

#include "krylov/incomplete.h"

HLM_CREW_INLINE void hlm_prepare(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    hlm_take_matrix(crew, k, s);
    if (k->tiling.is_whole) HLM_CREW_PASS(crew, hlm_find_row_sizes, s, k->a.given.entries);
    if (k->levels.count)
        hlm_build_incomplete(crew, k, s);
    else
        hlm_build_jacobi(crew, k, s);
}

#endif
