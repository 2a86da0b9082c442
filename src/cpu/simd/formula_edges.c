/* With constant sizes, the terms of a formula take a third of the time. */
#include "cpu/simd/formula_packs.h"

HLM_INLINE bool add_edges(const hlm_evaluated_pack *pack, int32_t n) {
    enum { LARGEST = 6 };
    const hlm_program *program = pack->work->interpreter.program;
    if (program->residual_size != n || program->arity != 2 ||
        hlm_space_steps(program->spaces[0]) != n || hlm_space_steps(program->spaces[1]) != n)
        return false;
    const hlm_space spaces[2] = {{HLM_VECTOR, n}, {HLM_VECTOR, n}};
    hlm_lane room[HLM_FORMULA_LANES(LARGEST, 2 * LARGEST)];
    hlm_add_pack(pack, n, 2, spaces, room);
    return true;
}

bool HLM_FOR_ISA(hlm_add_pack_of_edges)(const hlm_evaluated_pack *pack) {
    return add_edges(pack, 3) || add_edges(pack, 6);
}
