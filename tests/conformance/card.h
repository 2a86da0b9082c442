/* A real card's memory and streams, by way of the driver alone. */
#ifndef HLM_TESTS_CONFORMANCE_CARD_H
#define HLM_TESTS_CONFORMANCE_CARD_H

#include <dlfcn.h>

#include "harness.h"

static inline void *driver_function(const char *name) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    assert_non_null(function);
    return function;
}

/* Calls a function of the driver, whose parameters are given in brackets. */
#define DRIVER(name, parameters, ...)                                                              \
    do {                                                                                           \
        int(*function) parameters; /* NOLINT(bugprone-macro-parentheses) */                        \
        *(void **)&function = driver_function(#name);                                              \
        assert_int_equal(function(__VA_ARGS__), 0);                                                \
    } while (0)

static inline bool card_is_tested(void) {
    return !tested.emulated && strcmp(tested.device, "cuda") == 0;
}

static inline void card_enter(void) {
    void *context = NULL;
    DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    DRIVER(cuCtxSetCurrent, (void *), context);
}

static inline void card_copy(void *to, const void *from, size_t bytes) {
    DRIVER(cuMemcpy, (void *, const void *, size_t), to, from, bytes);
    DRIVER(cuStreamSynchronize, (void *), NULL);
}

/* Returns what was captured, ready to be launched. */
static inline void *card_end_capture(void *stream) {
    void *graph = NULL, *replay = NULL;
    DRIVER(cuStreamEndCapture, (void *, void **), stream, &graph);
    DRIVER(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long), &replay, graph, 0);
    DRIVER(cuGraphDestroy, (void *), graph);
    return replay;
}

#endif
