/* Deals a BAL file's points out among ranks as they read it, and gathers them for writing.
 *
 * A point goes, with its first observation, to the rank that has the fewest observations so far.
 * Every rank reads the whole text and reckons the same, so nothing is sent. */
#ifndef HLM_IO_DEALING_H
#define HLM_IO_DEALING_H

#include "base/company.h"
#include "problem/bal_bundle.h"

/* Points whose numbers differ by a multiple of `slot_count` go together, which bounds the table. */
typedef struct {
    int32_t rank, rank_count, slot_count;
    int32_t *owners; /* per slot: one more than the rank, or 0 */
    int64_t *loads;  /* per rank */
} hlm_dealer;

/* False if memory ran out. Release it either way. */
bool hlm_dealer_create(hlm_dealer *dealer, const hlm_company *company, int32_t point_count);
void hlm_dealer_release(hlm_dealer *dealer);

/* Whether this rank has the point, which gets one more observation. */
bool hlm_deal(hlm_dealer *dealer, int32_t point);

/* After the last observation: renumbers the bundle's points to leave out those of other ranks. */
hlm_status hlm_dealer_close(hlm_dealer *dealer, hlm_bal_bundle *bundle);

static inline bool hlm_is_dealt_here(const hlm_dealer *dealer, int32_t point) {
    return dealer->owners[point % dealer->slot_count] == dealer->rank + 1;
}

/* Takes the numbers of `count` points, the next in the file. */
typedef void (*hlm_point_sink)(void *context, int32_t count, const double *numbers);

/* Passes all points of a share that was read to `sink`, which may be NULL. Collective. */
hlm_status hlm_gather_points(hlm_problem *problem, int32_t camera_count, int32_t point_count,
                             hlm_point_sink sink, void *context);

#endif
