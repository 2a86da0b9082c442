/* Seeded random numbers: SplitMix64 (Steele, Lea and Flood, 2014). */
#ifndef HLM_MATH_RANDOM_H
#define HLM_MATH_RANDOM_H

#include "math/lie.h"

typedef struct {
    uint64_t state;
} hlm_random;

static inline uint64_t hlm_random_bits(hlm_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* A stream of its own, so that how much one part draws does not change another. */
static inline hlm_random hlm_random_split(hlm_random *random) {
    return (hlm_random){hlm_random_bits(random)};
}

/* In (0, 1]. */
static inline double hlm_random_uniform(hlm_random *random) {
    return (double)((hlm_random_bits(random) >> 11) + 1) * 0x1p-53;
}

static inline double hlm_random_between(hlm_random *random, double low, double high) {
    return low + (high - low) * hlm_random_uniform(random);
}

/* From 0 to count - 1. */
static inline int64_t hlm_random_below(hlm_random *random, int64_t count) {
    return (int64_t)(hlm_random_bits(random) % (uint64_t)count);
}

static inline void hlm_random_shuffle(hlm_random *random, int32_t count, int32_t *items) {
    for (int32_t i = count - 1; i > 0; i--) {
        const int64_t other = hlm_random_below(random, i + 1);
        const int32_t item = items[other];
        items[other] = items[i], items[i] = item;
    }
}

/* Box and Muller's method. */
static inline double hlm_random_normal(hlm_random *random) {
    double sine = 0, cosine = 0;
    hlm_sincos(2 * HLM_PI * hlm_random_uniform(random), &sine, &cosine);
    return sqrt(-2 * log(hlm_random_uniform(random))) * cosine;
}

#endif
