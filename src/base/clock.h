#ifndef HLM_BASE_CLOCK_H
#define HLM_BASE_CLOCK_H

#include <time.h>

/* Seconds on a clock that never goes back. */
static inline double hlm_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns the seconds since `*mark`, and moves the mark to now. */
static inline double hlm_lap(double *mark) {
    const double before = *mark;
    *mark = hlm_now();
    return *mark - before;
}

#endif
