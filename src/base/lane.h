/* The number types of the numeric code.
 *
 * hlm_lane holds HLM_LANES reals. In the CPU kernels it is a compiler vector, whose width their
 * files set with HLM_VECTOR_BYTES. Everywhere else, the GPU included, it is one plain real. Code
 * over lanes cannot branch on data: it selects, and keeps both arms finite. */
#ifndef HLM_BASE_LANE_H
#define HLM_BASE_LANE_H

#include <math.h>
#include <string.h>

#include "base/common.h"

/* Files in a folder named `real` are compiled for both precisions, and export names by HLM_R. */
#if defined(HLM_SINGLE)
typedef float hlm_real;
typedef int32_t hlm_real_bits;
#define HLM_R(name) name##_f32
#else
typedef double hlm_real;
typedef int64_t hlm_real_bits;
#define HLM_R(name) name##_f64
#endif

/* In C++, this inline namespace keeps the two apart. */
#define HLM_REAL_NAMES HLM_R(hlm)

#if defined(HLM_VECTOR_BYTES)

enum { HLM_LANES = HLM_VECTOR_BYTES / sizeof(hlm_real) };
typedef hlm_real hlm_lane __attribute__((vector_size(HLM_VECTOR_BYTES)));
typedef hlm_real_bits hlm_mask __attribute__((vector_size(HLM_VECTOR_BYTES)));
#define HLM_LANE(x, i) ((x)[i])

HLM_INLINE hlm_lane hlm_splat(hlm_real x) {
    return x - (hlm_lane){0};
}

HLM_INLINE hlm_lane hlm_select(hlm_mask condition, hlm_lane yes, hlm_lane no) {
    return (hlm_lane)((condition & (hlm_mask)yes) | (~condition & (hlm_mask)no));
}

#else

enum { HLM_LANES = 1 };
typedef hlm_real hlm_lane;
typedef bool hlm_mask;
#define HLM_LANE(x, i) (x)

HLM_INLINE hlm_lane hlm_splat(hlm_real x) {
    return x;
}

HLM_INLINE hlm_lane hlm_select(hlm_mask condition, hlm_lane yes, hlm_lane no) {
    return condition ? yes : no;
}

#endif

/* Neither needs alignment. */
HLM_INLINE hlm_lane hlm_load(const hlm_real *from) {
    hlm_lane x;
    memcpy(&x, from, sizeof x);
    return x;
}

HLM_INLINE void hlm_store(hlm_real *to, hlm_lane x) {
    memcpy(to, &x, sizeof x);
}

HLM_INLINE hlm_real hlm_lane_sum(hlm_lane x) {
    hlm_real sum = HLM_LANE(x, 0);
    HLM_UNROLL
    for (int i = 1; i < HLM_LANES; i++) sum += HLM_LANE(x, i);
    return sum;
}

HLM_INLINE hlm_lane hlm_abs(hlm_lane x) {
    return hlm_select(x < 0, -x, x);
}

/* Lanes 0 to count - 1. */
HLM_INLINE hlm_mask hlm_lanes_below(int32_t count) {
    const hlm_real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return hlm_load(numbers) < (hlm_real)count;
}

HLM_INLINE hlm_real hlm_root(hlm_real x) {
    return sizeof x == sizeof(float) ? (hlm_real)sqrtf((float)x) : (hlm_real)sqrt((double)x);
}

/* To the nearest integer, for |x| < 2^51, or 2^22: the sum has no bits left for a fraction. */
HLM_INLINE hlm_lane hlm_round(hlm_lane x) {
    const hlm_real shift = (hlm_real)(sizeof(hlm_real) == sizeof(float) ? 0x1.8p23 : 0x1.8p52);
    return (x + shift) - shift;
}

#endif
