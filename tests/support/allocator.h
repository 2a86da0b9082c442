/* Replaces the allocator of the whole program, its libraries included, with one that counts what is
 * `live` and fails once, after `until_failure` more allocations. */
#ifndef HLM_TESTS_SUPPORT_ALLOCATOR_H
#define HLM_TESTS_SUPPORT_ALLOCATOR_H

#include <errno.h>
#include <stdlib.h>

#include "base/chunks.h"
#include "helmert/helmert.h"
#include "support/near.h"

static _Atomic int64_t until_failure = -1, live __attribute__((unused));

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__GLIBC__) && !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__) &&                 \
    !defined(__SANITIZE_THREAD__)
#define ALLOCATIONS_CAN_FAIL 1

void *__libc_realloc(void *ptr, size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *ptr);

__attribute__((constructor)) static void see_every_chunk(void) {
    hlm_keep_no_chunks();
}

static void *count_new(void *memory, const void *old) {
    if (memory && !old) live++;
    return memory;
}

#define ALLOCATED(call, old)                                                                       \
    (until_failure-- == 0 ? (errno = ENOMEM, NULL) : count_new((call), (old)))

HLM_API void *malloc(size_t size) {
    return ALLOCATED(__libc_realloc(NULL, size), NULL);
}

HLM_API void *calloc(size_t nmemb, size_t size) {
    return ALLOCATED(__libc_calloc(nmemb, size), NULL);
}

HLM_API void *realloc(void *ptr, size_t size) {
    return ALLOCATED(__libc_realloc(ptr, size), ptr);
}

HLM_API int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = ALLOCATED(__libc_memalign(alignment, size), NULL);
    return *memptr == NULL;
}

HLM_API void free(void *ptr) {
    if (ptr) live--;
    __libc_free(ptr);
}

#else
#define ALLOCATIONS_CAN_FAIL 0
#endif

static inline void skip_unless_allocations_can_fail(void) {
    if (ALLOCATIONS_CAN_FAIL) return;
    print_message("the allocator can be replaced only with glibc and without sanitizers\n");
    skip();
}

#endif
