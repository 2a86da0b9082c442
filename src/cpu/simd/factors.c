/* The built-in factors, a vector of them at a time. */
#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/kernels.h"

/* A vector's gathers are too far apart in the code for the processor to run ahead to the next. */
HLM_INLINE void prefetch_rows(const double *table, int32_t size, int64_t first) {
    enum { LINE = 8 };
    HLM_UNROLL
    for (int32_t i = 0; i < size * HLM_LANES; i += LINE)
        __builtin_prefetch(table + first * size + i);
}

enum { AHEAD = 32 };

HLM_INLINE void prefetch(hlm_factor_type type, hlm_batch_view view, int32_t first) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    prefetch_rows(view.measurements, shape.measurement_size, first);
    prefetch_rows(view.information, HLM_TRIANGLE(shape.residual_size), first);
}

HLM_INLINE hlm_score sum_score(hlm_factor_type type, hlm_batch_view view, int32_t first,
                               int32_t end) {
    hlm_lane costs = hlm_splat(0), chi2s = hlm_splat(0), number = hlm_splat(0);
    for (int32_t i = 0; i < HLM_LANES; i++) HLM_LANE(number, i) = i;
    for (; first < end; first += HLM_LANES) {
        int32_t factors[HLM_LANES];
        HLM_UNROLL
        for (int32_t i = 0; i < HLM_LANES; i++) factors[i] = HLM_MIN(first + i, end - 1);
        if (first + AHEAD + HLM_LANES <= end) prefetch(type, view, first + AHEAD);
        const hlm_mask wanted = number < (hlm_real)(end - first);
        const hlm_lane chi2 = hlm_batch_chi2(type, view, factors);
        hlm_lane cost, weight;
        hlm_batch_loss(view.losses, factors, chi2, &cost, &weight);
        costs += hlm_select(wanted, cost, hlm_splat(0));
        chi2s += hlm_select(wanted, chi2, hlm_splat(0));
    }
    return (hlm_score){hlm_lane_sum(costs), hlm_lane_sum(chi2s)};
}

HLM_INLINE void assemble(hlm_factor_type type, hlm_batch_view view, const int32_t *pair_blocks,
                         const int32_t *listed, int32_t count, const hlm_share *share) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    for (int32_t first = 0; first < count; first += HLM_LANES) {
        int32_t factors[HLM_LANES];
        HLM_UNROLL
        for (int32_t i = 0; i < HLM_LANES; i++) {
            const int32_t index = HLM_MIN(first + i, count - 1);
            factors[i] = listed ? listed[index] : index;
        }
        if (first + AHEAD + HLM_LANES <= count)
            prefetch(type, view, listed ? listed[first + AHEAD] : first + AHEAD);
        hlm_lane terms[HLM_TERM_COUNT(HLM_MAX_STEPS)];
        hlm_batch_terms(type, view, factors, terms);
        for (int32_t i = 0; i < HLM_MIN(HLM_LANES, count - first); i++)
            hlm_add_terms(shape.arity, shape.spaces, view.variables + factors[i] * shape.arity,
                          pair_blocks + factors[i] * hlm_pair_count(shape.arity),
                          (const hlm_real *)terms + i, HLM_LANES, share);
    }
}

#define DEFINE_KERNELS(type, function, ...)                                                        \
    static hlm_score function##_score(hlm_batch_view view, int32_t first, int32_t end) {           \
        return sum_score(type, view, first, end);                                                  \
    }                                                                                              \
    static void function##_assemble(hlm_batch_view view, const int32_t *pair_blocks,               \
                                    const int32_t *listed, int32_t count,                          \
                                    const hlm_share *share) {                                      \
        assemble(type, view, pair_blocks, listed, count, share);                                   \
    }
HLM_FACTOR_TABLE(DEFINE_KERNELS)

#define KERNELS_ROW(type, function, ...) [type] = {function##_score, function##_assemble},
const hlm_factor_kernels HLM_FOR_ISA(hlm_factor_kernels)[] = {HLM_FACTOR_TABLE(KERNELS_ROW)};
