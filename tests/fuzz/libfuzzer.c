/* libFuzzer's way into the target that FUZZ_TARGET names, for FUZZ_SECONDS of CPU time. Its own
 * limits go by the clock, which means little on a busy machine. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "fuzz/targets.h"

enum { SECONDS_OF_A_HANG = 30 };

static const fuzz_target *target;
static double seconds;

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static void report_hang(int number) {
    (void)number;
    abort();
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *name = getenv("FUZZ_TARGET"), *limit = getenv("FUZZ_SECONDS");
    for (int i = 0; name && i < FUZZ_TARGET_COUNT; i++)
        if (strcmp(name, FUZZ_TARGETS[i].name) == 0) target = &FUZZ_TARGETS[i];
    if (!target) {
        fputs("FUZZ_TARGET names no target\n", stderr);
        exit(EXIT_FAILURE);
    }
    seconds = limit ? strtod(limit, NULL) : 0;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGPROF, report_hang);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_OF_A_HANG}, NULL);
    char *bytes = calloc(size + 1, 1);
    if (!bytes) abort();
    target->run(memcpy(bytes, data, size), size);
    free(bytes);
    if (seconds > 0 && cpu_seconds() > seconds) {
        fprintf(stderr, "stat::cpu_seconds: %.0f\n", cpu_seconds());
        seconds = 0;
        raise(SIGUSR1); /* on which libFuzzer ends in good order */
    }
    return 0;
}
