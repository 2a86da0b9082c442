/* Weighs a pack of factors that a formula has evaluated, a vector at a time. */
#ifndef HLM_CPU_SIMD_FORMULA_PACKS_H
#define HLM_CPU_SIMD_FORMULA_PACKS_H

#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/kernels.h"

typedef struct {
    const hlm_formula_work *work;
    hlm_batch_view view;
    const int32_t *pair_blocks;
    const hlm_share *share;
    int32_t count, factors[HLM_PACK];
} hlm_evaluated_pack;

/* One vector of a pack's factors, as math/terms.h wants them. */
typedef struct {
    hlm_lane *results, *w, *scratch, *terms;
} hlm_pack_part;

/* Takes `count` results of factors with n residuals, and lays them out in `room`. */
HLM_INLINE hlm_pack_part hlm_take_part(const hlm_evaluated_pack *pack, int32_t first, int32_t n,
                                       int32_t count, hlm_lane *room) {
    const hlm_pack_part at = {room, room + count, room + count + HLM_TRIANGLE(n),
                              room + count + HLM_TRIANGLE(n) + n};
    for (int32_t i = 0; i < count; i++)
        at.results[i] = hlm_load(pack->work->interpreter.results[i] + first);
    hlm_gather_rows(pack->view.information, HLM_TRIANGLE(n), pack->factors + first, at.w);
    return at;
}

HLM_INLINE void hlm_add_pack(const hlm_evaluated_pack *pack, int32_t n, int32_t arity,
                             const hlm_space *spaces, hlm_lane *room) {
    for (int32_t first = 0; first < pack->count; first += HLM_LANES) {
        const int32_t *factors = pack->factors + first, steps = hlm_steps_before(spaces, arity);
        const hlm_pack_part at = hlm_take_part(pack, first, n, n * (1 + steps), room);
        hlm_weigh_by_loss(pack->view.losses, factors, n, at.w, at.results, at.scratch);
        hlm_normal_terms(n, steps, at.w, at.results, at.results + n, at.scratch, at.terms);
        for (int32_t i = 0; i < HLM_MIN(HLM_LANES, pack->count - first); i++)
            hlm_add_terms(arity, spaces, pack->view.variables + (int64_t)factors[i] * arity,
                          pack->pair_blocks + (int64_t)factors[i] * hlm_pair_count(arity),
                          (const hlm_real *)at.terms + i, HLM_LANES, pack->share);
    }
}

/* False unless the factors have the sizes of an edge between two poses. */
bool HLM_FOR_ISA(hlm_add_pack_of_edges)(const hlm_evaluated_pack *pack);

#endif
