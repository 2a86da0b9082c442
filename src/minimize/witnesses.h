/* Tells loop closures that are probably true from those that are not. A front end finds a
 * place again in several frames in a row, and those closures all ask for one correction. */
#ifndef HLM_MINIMIZE_WITNESSES_H
#define HLM_MINIMIZE_WITNESSES_H

#include "problem/weighed.h"

/* Sets `has_witness` for each doubt: whether it is one of the closures that are `kept`, or else
 * above their threshold, and another such one nearby would fit if it did. One above its threshold
 * that nearly fits needs no other. False if memory ran out. */
bool hlm_find_witnesses(const hlm_weighed *weighed, const double *state, bool kept,
                        bool *has_witness);

#endif
