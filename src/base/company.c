#include "base/company.h"

/* Bounds the buffers that a transport takes for itself. */
enum { MOST_AT_ONCE = 1 << 20 };

static hlm_status lose_contact(hlm_company *company, hlm_error *error) {
    return company->failure = HLM_FAIL(error, HLM_UNAVAILABLE,
                                       "an exchange between the ranks failed; check the network, "
                                       "and that every rank is still running");
}

static hlm_status meet(hlm_company *company, hlm_status own, int64_t purpose, hlm_error *error) {
    const hlm_ranks *ranks = &company->ranks;
    if (company->failure != HLM_OK) return company->failure;
    double notes[3] = {own == HLM_OK ? 0 : ranks->count - ranks->rank, (double)purpose,
                       -(double)purpose};
    if (ranks->combine(ranks->user, notes, 3, HLM_RANKS_MAX)) return lose_contact(company, error);
    if (notes[0] == 0 && notes[1] == -notes[2]) return HLM_OK;
    if (notes[0] == 0)
        return company->failure =
                   HLM_FAIL(error, HLM_BAD_INPUT,
                            "the ranks are out of step; have all make the same calls, with the "
                            "same options and the same file");
    struct {
        hlm_status status;
        hlm_error error;
    } first = {own, *error};
    if (ranks->broadcast(ranks->user, &first, sizeof first, ranks->count - (int32_t)notes[0]))
        return lose_contact(company, error);
    *error = first.error;
    return company->failure = first.status;
}

hlm_status hlm_call_roll(hlm_company *company, int64_t purpose, hlm_error *error) {
    return company ? meet(company, HLM_OK, purpose, error) : HLM_OK;
}

hlm_status hlm_combine(hlm_company *company, int32_t operation, double *numbers, int64_t count,
                       hlm_error *error) {
    HLM_TRY(hlm_call_roll(company, 4 * count + 1 + operation, error));
    for (int64_t done = 0; company && done < count; done += MOST_AT_ONCE)
        if (company->ranks.combine(company->ranks.user, numbers + done,
                                   (int32_t)HLM_MIN(count - done, MOST_AT_ONCE), operation))
            return lose_contact(company, error);
    return HLM_OK;
}

hlm_status hlm_broadcast(hlm_company *company, int32_t root, void *bytes, size_t count,
                         hlm_error *error) {
    HLM_TRY(hlm_call_roll(company, 4 * (int64_t)count + 3, error));
    for (size_t done = 0; company && done < count; done += MOST_AT_ONCE)
        if (company->ranks.broadcast(company->ranks.user, (char *)bytes + done,
                                     (int32_t)HLM_MIN(count - done, MOST_AT_ONCE), root))
            return lose_contact(company, error);
    return HLM_OK;
}

hlm_status hlm_conclude(hlm_company *company, hlm_status status, hlm_error *error) {
    if (!company) return status;
    const hlm_status common = meet(company, status, 0, error);
    company->failure = HLM_OK;
    return common;
}
