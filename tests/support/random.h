/* A small seeded generator (SplitMix64), so that tests are the same on every system. */
#ifndef HLM_TESTS_SUPPORT_RANDOM_H
#define HLM_TESTS_SUPPORT_RANDOM_H

#include <math.h>
#include <stdint.h>

/* In [0, 1). Any value of `state` is a good seed. */
static inline double random_uniform(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static inline double random_normal(uint64_t *state) {
    const double radius = sqrt(-2 * log(1 - random_uniform(state)));
    return radius * cos(6.283185307179586 * random_uniform(state));
}

/* From 0 to limit - 1. */
static inline int32_t random_below(uint64_t *state, int32_t limit) {
    return (int32_t)(random_uniform(state) * limit);
}

#endif
