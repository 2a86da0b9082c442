/* The factors that are defined by formulas, a pack of them at a time. */
#if !defined(HLM_NO_UNROLL)
#define HLM_NO_UNROLL /* no size is a constant here */
#endif
#include "cpu/simd/formula_packs.h"

/* Fills the pack up with its first factor. */
static void interpret(hlm_evaluated_pack *pack, bool with_jacobians) {
    const hlm_interpreter *interpreter = &pack->work->interpreter;
    const hlm_program *program = interpreter->program;
    const hlm_batch_view view = pack->view;
    for (int32_t i = 0; i < HLM_PACK; i++) {
        const int64_t f = pack->factors[i] = pack->factors[i < pack->count ? i : 0];
        interpreter->sources[0][i] = view.measurements + f * program->measurement_size;
        for (int32_t v = 0; v < program->arity; v++)
            interpreter->sources[1 + v][i] =
                view.state + view.value_of[view.variables[f * program->arity + v]];
    }
    hlm_interpret(interpreter, with_jacobians, interpreter->results);
}

static hlm_score score(const hlm_formula_work *work, hlm_batch_view view, int32_t first,
                       int32_t end) {
    const int32_t n = work->interpreter.program->residual_size;
    hlm_lane costs = hlm_splat(0), chi2s = hlm_splat(0);
    for (hlm_evaluated_pack pack = {work, .view = view}; first < end; first += HLM_PACK) {
        pack.count = HLM_MIN(HLM_PACK, end - first);
        for (int32_t i = 0; i < pack.count; i++) pack.factors[i] = first + i;
        interpret(&pack, false);
        for (int32_t i = 0; i < pack.count; i += HLM_LANES) {
            const hlm_pack_part at = hlm_take_part(&pack, i, n, n, work->lanes);
            const hlm_lane chi2 = hlm_chi2(n, at.w, at.results, at.scratch);
            const hlm_mask wanted = hlm_lanes_below(pack.count - i);
            hlm_lane cost, weight;
            hlm_batch_loss(view.losses, pack.factors + i, chi2, &cost, &weight);
            costs += hlm_select(wanted, cost, hlm_splat(0));
            chi2s += hlm_select(wanted, chi2, hlm_splat(0));
        }
    }
    return (hlm_score){hlm_lane_sum(costs), hlm_lane_sum(chi2s)};
}

static void assemble(const hlm_formula_work *work, hlm_batch_view view, const int32_t *pair_blocks,
                     int32_t count, const hlm_share *share) {
    const hlm_program *program = work->interpreter.program;
    hlm_evaluated_pack pack = {work, view, pair_blocks, .share = share};
    for (int64_t f = 0; f < count; f++) {
        bool touches = false;
        for (int32_t v = 0; v < program->arity; v++)
            touches |= hlm_share_has(
                share, share->layout->column_of[view.variables[f * program->arity + v]]);
        if (touches) pack.factors[pack.count++] = (int32_t)f;
        if (pack.count == 0 || (pack.count < HLM_PACK && f < count - 1)) continue;
        interpret(&pack, true);
        if (!HLM_FOR_ISA(hlm_add_pack_of_edges)(&pack))
            hlm_add_pack(&pack, program->residual_size, program->arity, program->spaces,
                         work->lanes);
        pack.count = 0;
    }
}

static void evaluate(const hlm_formula_work *work, hlm_factor_run run, int32_t first,
                     bool with_jacobians, double *results) {
    const int32_t arity = work->interpreter.program->arity;
    hlm_pack_sources *sources = work->interpreter.sources;
    for (int32_t i = 0; i < HLM_PACK; i++) {
        const int64_t f = HLM_MIN(first + i, run.count - 1);
        sources[0][i] = run.measurements + f * run.measurement_stride;
        for (int32_t v = 0; v < arity; v++)
            sources[1 + v][i] = run.state + run.value_at[f * arity + v];
    }
    hlm_interpret(&work->interpreter, with_jacobians, (hlm_pack *)results);
}

const hlm_formula_kernels HLM_FOR_ISA(hlm_formula_kernels) = {score, assemble, evaluate};
