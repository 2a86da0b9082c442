/* Measures one thread's peak rate in double precision, and its rate of copying at each size of
 * working set, and prints one JSON object. Bytes count when read and when written. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/clock.h"

/* Twelve independent chains hide an FMA's latency, and fit in 16 registers. */
enum { CHAINS = 12, STEPS = 200000, TRIALS = 30, COPY_TRIALS = 5 };
enum { SMALLEST_SET = 1 << 15, LARGEST_SET = 1 << 27, BYTES_A_TRIAL = 1 << 26, PAGE = 4096 };

/* Volatile, so that the compiler can neither foresee the work nor drop it. */
static volatile double half = 0.5, sink;
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;

/* Defines a function that works for a moment, and returns its flops. */
#define DEFINE_BURST(name, vector, multiply_add)                                                   \
    static double name(void) {                                                                     \
        const vector zero = {0}, factor = zero + half;                                             \
        vector chains[CHAINS];                                                                     \
        for (int i = 0; i < CHAINS; i++) chains[i] = zero + half;                                  \
        for (int step = 0; step < STEPS; step++) {                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                            \
                chains[i] = multiply_add(chains[i], factor, factor);                               \
            }                                                                                      \
        }                                                                                          \
        for (int i = 1; i < CHAINS; i++) chains[0] += chains[i];                                   \
        const size_t lanes = sizeof(vector) / sizeof(double);                                      \
        for (size_t lane = 0; lane < lanes; lane++) sink = chains[0][lane];                        \
        return 2.0 * CHAINS * STEPS * (double)lanes;                                               \
    }

typedef double pair __attribute__((vector_size(16)));
#if defined(__aarch64__)
/* This is a + b c, which costs the same and keeps each chain in its register. */
#define PAIR_MULTIPLY_ADD(a, b, c) vfmaq_f64(a, b, c)
#else
#define PAIR_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* clang-format off */
DEFINE_BURST(burst_128, pair, PAIR_MULTIPLY_ADD)
#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) DEFINE_BURST(burst_256, __m256d, _mm256_fmadd_pd)
__attribute__((target("avx512f"))) DEFINE_BURST(burst_512, __m512d, _mm512_fmadd_pd)
#endif

static double best_rate(double (*burst)(void)) {
    /* clang-format on */
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double began = hlm_now(), flops = burst();
        best = fmax(best, flops / (hlm_now() - began));
    }
    return best;
}

static double peak_rate(void) {
    double peak = best_rate(burst_128);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        peak = fmax(peak, best_rate(burst_256));
    if (__builtin_cpu_supports("avx512f")) peak = fmax(peak, best_rate(burst_512));
#endif
    return peak;
}

static double copy_rate(char *memory, size_t bytes) {
    const size_t copies = bytes < BYTES_A_TRIAL ? BYTES_A_TRIAL / bytes : 1;
    double best = 0;
    for (int trial = 0; trial < COPY_TRIALS; trial++) {
        const double began = hlm_now();
        for (size_t i = 0; i < copies; i++) copy(memory + bytes / 2, memory, bytes / 2);
        best = fmax(best, (double)(copies * bytes) / (hlm_now() - began));
    }
    return best;
}

int main(void) {
    char *memory = aligned_alloc(PAGE, LARGEST_SET);
    if (!memory) {
        fprintf(stderr, "host_rates: out of memory\n");
        return EXIT_FAILURE;
    }
    memset(memory, 1, LARGEST_SET);
    printf("{\"peak\": %.6g, \"copies\": [", peak_rate());
    for (size_t bytes = SMALLEST_SET; bytes <= LARGEST_SET; bytes *= 2)
        printf("%s[%zu, %.6g]", bytes > SMALLEST_SET ? ", " : "", bytes, copy_rate(memory, bytes));
    printf("]}\n");
    free(memory);
    return 0;
}
