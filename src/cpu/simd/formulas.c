/* The factors that are defined by formulas, a pack of them at a time. */
#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#if !defined(HLM_NO_UNROLL)
#define HLM_NO_UNROLL /* no size is a constant here */
#endif
#include "cpu/kernels.h"

/* One vector of a pack's factors, as math/terms.h wants them. */
typedef struct {
    hlm_lane *results, *w, *scratch, *terms;
} vector_of_factors;

static void point_at(const hlm_formula_work *work, hlm_batch_view view,
                     const int32_t factors[HLM_PACK]) {
    const hlm_program *program = work->interpreter.program;
    hlm_pack_sources *sources = work->interpreter.sources;
    for (int32_t i = 0; i < HLM_PACK; i++) {
        const int64_t f = factors[i];
        sources[0][i] = view.measurements + f * program->measurement_size;
        for (int32_t v = 0; v < program->arity; v++)
            sources[1 + v][i] = view.state + view.value_of[view.variables[f * program->arity + v]];
    }
}

static vector_of_factors take_vector(const hlm_formula_work *work, hlm_batch_view view,
                                     bool with_jacobians, const int32_t *factors, int32_t first) {
    const hlm_program *program = work->interpreter.program;
    const int32_t n = program->residual_size,
                  count = program->routines[with_jacobians].result_count;
    vector_of_factors at = {.results = (hlm_lane *)work->lanes};
    at.w = at.results + count, at.scratch = at.w + HLM_TRIANGLE(n), at.terms = at.scratch + n;
    for (int32_t i = 0; i < count; i++)
        at.results[i] = hlm_load(work->interpreter.results[i] + first);
    hlm_gather_rows(view.information, HLM_TRIANGLE(n), factors + first, at.w);
    return at;
}

static hlm_score score(const hlm_formula_work *work, hlm_batch_view view, int32_t first,
                       int32_t end) {
    const int32_t n = work->interpreter.program->residual_size;
    hlm_lane costs = hlm_splat(0), chi2s = hlm_splat(0);
    for (; first < end; first += HLM_PACK) {
        int32_t factors[HLM_PACK];
        for (int32_t i = 0; i < HLM_PACK; i++) factors[i] = HLM_MIN(first + i, end - 1);
        point_at(work, view, factors);
        hlm_interpret(&work->interpreter, false, work->interpreter.results);
        for (int32_t i = 0; i < HLM_MIN(HLM_PACK, end - first); i += HLM_LANES) {
            const vector_of_factors at = take_vector(work, view, false, factors, i);
            const hlm_lane chi2 = hlm_chi2(n, at.w, at.results, at.scratch);
            const hlm_mask wanted = hlm_lanes_below(end - first - i);
            hlm_lane cost, weight;
            hlm_batch_loss(view.losses, factors + i, chi2, &cost, &weight);
            costs += hlm_select(wanted, cost, hlm_splat(0));
            chi2s += hlm_select(wanted, chi2, hlm_splat(0));
        }
    }
    return (hlm_score){hlm_lane_sum(costs), hlm_lane_sum(chi2s)};
}

static void assemble_pack(const hlm_formula_work *work, hlm_batch_view view,
                          const int32_t *pair_blocks, int32_t factors[HLM_PACK], int32_t count,
                          const hlm_share *share) {
    const hlm_program *program = work->interpreter.program;
    const int32_t n = program->residual_size, arity = program->arity;
    for (int32_t i = count; i < HLM_PACK; i++) factors[i] = factors[0];
    point_at(work, view, factors);
    hlm_interpret(&work->interpreter, true, work->interpreter.results);
    for (int32_t first = 0; first < count; first += HLM_LANES) {
        const vector_of_factors at = take_vector(work, view, true, factors, first);
        hlm_weigh_by_loss(view.losses, factors + first, n, at.w, at.results, at.scratch);
        hlm_normal_terms(n, hlm_steps_before(program->spaces, arity), at.w, at.results,
                         at.results + n, at.scratch, at.terms);
        for (int32_t i = 0; i < HLM_MIN(HLM_LANES, count - first); i++) {
            const int64_t f = factors[first + i];
            hlm_add_terms(arity, program->spaces, view.variables + f * arity,
                          pair_blocks + f * hlm_pair_count(arity), (const hlm_real *)at.terms + i,
                          HLM_LANES, share);
        }
    }
}

static void assemble(const hlm_formula_work *work, hlm_batch_view view, const int32_t *pair_blocks,
                     int32_t count, const hlm_share *share) {
    const int32_t arity = work->interpreter.program->arity, *variables = view.variables;
    int32_t factors[HLM_PACK], listed = 0;
    for (int32_t f = 0; f < count; f++, variables += arity) {
        bool touches = false;
        for (int32_t v = 0; v < arity; v++)
            touches |= hlm_share_has(share, share->layout->column_of[variables[v]]);
        if (touches) factors[listed++] = f;
        if (listed == 0 || (listed < HLM_PACK && f < count - 1)) continue;
        assemble_pack(work, view, pair_blocks, factors, listed, share);
        listed = 0;
    }
}

static void evaluate(const hlm_formula_work *work, hlm_factor_run run, bool with_jacobians,
                     int32_t first, int32_t end) {
    const hlm_program *program = work->interpreter.program;
    hlm_pack_sources *sources = work->interpreter.sources;
    for (; first < end; first += HLM_PACK) {
        for (int32_t i = 0; i < HLM_PACK; i++) {
            const int64_t f = HLM_MIN(first + i, end - 1);
            sources[0][i] = run.measurements + f * run.measurement_stride;
            for (int32_t v = 0; v < program->arity; v++)
                sources[1 + v][i] = run.state + run.value_at[f * program->arity + v];
        }
        const int64_t at = hlm_first_result(first, program->routines[with_jacobians].result_count);
        hlm_interpret(&work->interpreter, with_jacobians, (hlm_pack *)(run.results + at));
    }
}

const hlm_formula_kernels HLM_FOR_ISA(hlm_formula_kernels) = {score, assemble, evaluate};
