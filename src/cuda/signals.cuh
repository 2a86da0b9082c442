/* How blocks wait for each other's work: on a counter, or on the very number that they need.
 *
 * Such a number begins as the NaN with all bits set, and no computed number is stored so. A flag
 * would take a fence and a second read. */
#ifndef HLM_CUDA_SIGNALS_CUH
#define HLM_CUDA_SIGNALS_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "base/lane.h"
}

/* For one thread, ahead of a barrier. Returns the value that it saw. */
HLM_DEVICE int32_t hlm_await_count(const int32_t *counter, int32_t goal) {
    for (;; hlm_wait_a_moment()) {
        const int32_t value = hlm_load_acquire(counter);
        if (value >= goal) return value;
    }
}

/* For the whole block, once it has stored its work. */
HLM_DEVICE void hlm_publish_count(int32_t *counter) {
    __syncthreads();
    if (threadIdx.x == 0) hlm_increment_release(counter);
}

HLM_DEVICE hlm_real hlm_unsolved() {
    const hlm_real_bits bits = -1;
    hlm_real number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

HLM_DEVICE bool hlm_is_unsolved(hlm_real number) {
    hlm_real_bits bits;
    memcpy(&bits, &number, sizeof bits);
    return bits == -1;
}

HLM_DEVICE void hlm_publish_number(hlm_real *place, hlm_real number) {
    hlm_store_relaxed(place, hlm_is_unsolved(number) ? (hlm_real)NAN : number);
}

HLM_DEVICE hlm_real hlm_await_number(const hlm_real *place) {
    for (;; hlm_wait_a_moment()) {
        const hlm_real number = hlm_load_relaxed(place);
        if (!hlm_is_unsolved(number)) return number;
    }
}

#endif
