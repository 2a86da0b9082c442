/* How many cameras see each point of a generated bundle. */
#ifndef HLM_GENERATE_TRACKS_H
#define HLM_GENERATE_TRACKS_H

#include "math/random.h"

/* Fills `lengths`, in random order, from a power law between 2 and `longest` whose exponent makes
 * them add up to `total`, which must be possible. */
void hlm_draw_track_lengths(int32_t count, int64_t total, int32_t longest, hlm_random *random,
                            int32_t *lengths);

#endif
