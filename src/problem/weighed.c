#include "problem/weighed.h"

#include "problem/chi2.h"
#include "problem/closures.h"

static int64_t count_doubts(const hlm_problem *problem, const hlm_batch *batch) {
    int64_t count = 0;
    for (int64_t f = 0; f < batch->count; f++) count += hlm_is_doubtful(problem, batch, f);
    return count;
}

static void make_room(hlm_batch *batch, hlm_arena *arena) {
    const int64_t count = batch->count;
    batch->variables = HLM_NEW(arena, int32_t, count * batch->arity);
    batch->measurements = HLM_NEW(arena, double, count * batch->measurement_size);
    batch->information = HLM_NEW(arena, double, (count * HLM_TRIANGLE(batch->residual_size)));
    batch->losses = HLM_NEW(arena, uint8_t, count);
    batch->line_count = 0;
}

bool hlm_weighed_create(const hlm_problem *whole, hlm_arena *arena, hlm_weighed *weighed) {
    *weighed = (hlm_weighed){whole, .problem = *whole};
    hlm_problem *own = &weighed->problem;
    own->variables =
        hlm_arena_copy(arena, whole->variables, whole->variable_count, sizeof(hlm_variable));
    own->values = hlm_arena_copy(arena, whole->values, whole->value_count, sizeof(double));
    own->batches = hlm_arena_copy(arena, whole->batches, whole->batch_count, sizeof(hlm_batch));
    own->solving = own->spares_factors = false;
    own->on_warning = NULL;
    int64_t total = 0;
    for (int32_t b = 0; b < HLM_BUILT_IN_TYPES && !arena->failed; b++) {
        const int64_t count = count_doubts(whole, &whole->batches[b]);
        if (count > 0) make_room(&own->batches[b], arena);
        total += count;
    }
    weighed->doubts = HLM_NEW(arena, hlm_doubt, total);
    if (arena->failed) return false;
    for (const hlm_batch *batch = whole->batches; batch < whole->batches + HLM_BUILT_IN_TYPES;
         batch++)
        for (int32_t f = 0; f < batch->count; f++)
            if (hlm_is_doubtful(whole, batch, f))
                weighed->doubts[weighed->count++] =
                    (hlm_doubt){batch, f,
                                .threshold = hlm_gnc_threshold(whole->losses[batch->losses[f]],
                                                               batch->residual_size)};
    hlm_weighed_update(weighed);
    return true;
}

void hlm_weighed_score(const hlm_weighed *weighed, const double *state) {
    for (hlm_doubt *doubt = weighed->doubts; doubt < weighed->doubts + weighed->count; doubt++)
        doubt->chi2 = hlm_factor_chi2(weighed->whole, doubt->batch, doubt->factor, state);
}

static void append(hlm_batch *to, const hlm_batch *from, int64_t factor, double weight,
                   uint8_t loss) {
    const int64_t place = to->count++, size = from->measurement_size,
                  triangle = HLM_TRIANGLE(from->residual_size);
    memcpy(to->variables + place * from->arity, from->variables + factor * from->arity,
           from->arity * sizeof(int32_t));
    memcpy(to->measurements + place * size, from->measurements + factor * size,
           size * sizeof(double));
    for (int64_t i = 0; i < triangle; i++)
        to->information[place * triangle + i] = weight * from->information[factor * triangle + i];
    to->losses[place] = loss;
}

void hlm_weighed_update(hlm_weighed *weighed) {
    hlm_problem *own = &weighed->problem;
    const hlm_doubt *end = weighed->doubts + weighed->count;
    for (hlm_doubt *doubt = weighed->doubts; doubt < end;) {
        const hlm_batch *from = doubt->batch;
        hlm_batch *to = &own->batches[from->type];
        to->count = 0;
        to->weighted = true;
        for (int32_t f = 0; f < from->count; f++) {
            if (doubt == end || doubt->batch != from || doubt->factor != f) {
                append(to, from, f, 1, from->losses[f]);
                continue;
            }
            own->structure_revision += doubt->is_present != (doubt->weight > 0);
            doubt->is_present = doubt->weight > 0;
            if (doubt->is_present) append(to, from, f, doubt->weight, HLM_SPARED);
            doubt++;
        }
    }
    own->factors_revision++;
}
