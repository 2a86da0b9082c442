/* The message that goes with a failed status. Each public handle owns one. */
#ifndef HLM_BASE_ERROR_H
#define HLM_BASE_ERROR_H

#include <helmert/helmert.h>
#include <stddef.h>

typedef struct {
    char text[1024];
} hlm_error;

void hlm_error_set(hlm_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message, "cause; remedy", and yields the status. */
#define HLM_FAIL(error, status, ...) (hlm_error_set((error), __VA_ARGS__), (hlm_status)(status))

#define HLM_FAIL_MEMORY(error)                                                                     \
    HLM_FAIL((error), HLM_OUT_OF_MEMORY, "out of host memory; free some, or use a larger machine")

#define HLM_TRY(call)                                                                              \
    do {                                                                                           \
        const hlm_status tried = (call);                                                           \
        if (tried != HLM_OK) return tried;                                                         \
    } while (0)

/* Fills a caller's struct, which begins with its size and may be older or newer than ours. */
hlm_status hlm_export_struct(void *theirs, const void *ours, size_t our_size);

#endif
