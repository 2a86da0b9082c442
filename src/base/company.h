/* The ranks that share a problem, and the exchanges between them.
 *
 * Every exchange opens with a meeting of one fixed size. A rank that fails anywhere returns as
 * usual, and at the end of the library's call goes to one last meeting with its failure. The others
 * find it at their next, and return too. So no rank waits for one that has left.
 *
 * With NULL for `company`, the process is alone, and all of these do nothing. */
#ifndef HLM_BASE_COMPANY_H
#define HLM_BASE_COMPANY_H

#include <helmert/ranks.h>

#include "base/common.h"
#include "base/error.h"

typedef struct hlm_company {
    hlm_ranks ranks;
    hlm_status failure; /* that all ranks have learnt of, until the call ends */
} hlm_company;

/* Whether this rank is the one to do what only one may. */
static inline bool hlm_leads(const hlm_company *company) {
    return !company || company->ranks.rank == 0;
}

/* `purpose` is a number that ranks which are in step have in common. */
hlm_status hlm_call_roll(hlm_company *company, int64_t purpose, hlm_error *error);

hlm_status hlm_combine(hlm_company *company, int32_t operation, double *numbers, int64_t count,
                       hlm_error *error);
hlm_status hlm_broadcast(hlm_company *company, int32_t root, void *bytes, size_t count,
                         hlm_error *error);

/* Ends a collective call that has come to `status` here. If any rank has failed, all get the status
 * and the message of the first. */
hlm_status hlm_conclude(hlm_company *company, hlm_status status, hlm_error *error);

#endif
