#include "io/dealing.h"

#include <stdlib.h>

enum { MOST_SLOTS = 1 << 20, POINTS_AT_ONCE = 1 << 15 };

bool hlm_dealer_create(hlm_dealer *dealer, const hlm_company *company, int32_t point_count) {
    const int32_t slots = HLM_MAX(HLM_MIN(point_count, MOST_SLOTS), 1);
    *dealer = (hlm_dealer){company->ranks.rank, company->ranks.count, slots,
                           calloc((size_t)slots, sizeof *dealer->owners),
                           calloc((size_t)company->ranks.count, sizeof *dealer->loads)};
    return dealer->owners && dealer->loads;
}

void hlm_dealer_release(hlm_dealer *dealer) {
    free(dealer->owners);
    free(dealer->loads);
}

bool hlm_deal(hlm_dealer *dealer, int32_t point) {
    int32_t *owner = &dealer->owners[point % dealer->slot_count];
    if (*owner == 0) {
        int32_t lightest = 0;
        for (int32_t rank = 1; rank < dealer->rank_count; rank++)
            if (dealer->loads[rank] < dealer->loads[lightest]) lightest = rank;
        *owner = lightest + 1;
    }
    dealer->loads[*owner - 1]++;
    return *owner == dealer->rank + 1;
}

hlm_status hlm_dealer_close(hlm_dealer *dealer, hlm_bal_bundle *bundle) {
    int32_t *places = calloc((size_t)dealer->slot_count, sizeof *places), own_slots = 0;
    if (!places) return HLM_FAIL_MEMORY(&bundle->problem->error);
    for (int32_t slot = 0; slot < dealer->slot_count; slot++) {
        if (dealer->owners[slot] == 0) dealer->owners[slot] = slot % dealer->rank_count + 1;
        if (hlm_is_dealt_here(dealer, slot)) places[slot] = own_slots++;
    }
    const int32_t first = 2 * bundle->camera_count;
    for (int64_t f = 0; f < bundle->batch->count; f++) {
        int32_t *variable = &bundle->batch->variables[3 * f + 2];
        const div_t point = div(*variable - first, dealer->slot_count);
        *variable = first + point.quot * own_slots + places[point.rem];
    }
    free(places);
    return HLM_OK;
}

hlm_status hlm_gather_points(hlm_problem *problem, int32_t camera_count, int32_t point_count,
                             hlm_point_sink sink, void *context) {
    double *numbers = malloc(sizeof(double[POINTS_AT_ONCE][3]));
    hlm_status status = numbers ? HLM_OK : HLM_FAIL_MEMORY(&problem->error);
    const hlm_variable *own = problem->variables + 2 * (int64_t)camera_count;
    const hlm_variable *end = problem->variables + problem->variable_count;
    for (int32_t first = 0; first < point_count && status == HLM_OK; first += POINTS_AT_ONCE) {
        const int32_t count = HLM_MIN(point_count - first, POINTS_AT_ONCE);
        for (int32_t i = 0; i < 3 * count; i++) numbers[i] = -0.0; /* changes no sum's bits */
        for (; own < end && own->id < (uint64_t)first + (uint64_t)count; own++)
            memcpy(numbers + 3 * (own->id - (uint64_t)first), problem->values + own->offset,
                   sizeof(double[3]));
        status =
            hlm_combine(problem->company, HLM_RANKS_SUM, numbers, 3LL * count, &problem->error);
        if (status == HLM_OK && sink) sink(context, count, numbers);
    }
    free(numbers);
    return status;
}
