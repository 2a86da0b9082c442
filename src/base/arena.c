/* First touches of fresh memory cost more than the arithmetic of a small solve, so all but the
 * first arrays of an arena lie on huge pages where the system offers them. */
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, SMALL_CHUNK = 120 << 10, SMALL_ARENA = 512 << 10, HUGE_PAGE = 2 << 20 };

/* AddressSanitizer sees an overrun, and a test can make an array fail, only where each is an
 * allocation of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(HLM_SEPARATE_ARRAYS)
enum { SHARE_CHUNKS = 0 };
#else
enum { SHARE_CHUNKS = 1 };
#endif

struct hlm_chunk {
    struct hlm_chunk *next;
    size_t mapped_bytes; /* 0 if it came from malloc */
};

/* Straight from the system, because malloc would keep the memory resident after its release. */
static void *map_huge_pages(size_t size) {
    char *mapping =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    const size_t skipped = -(uintptr_t)mapping % HUGE_PAGE;
    if (skipped > 0) (void)munmap(mapping, skipped);
    (void)munmap(mapping + skipped + size, HUGE_PAGE - skipped);
    (void)madvise(mapping + skipped, size, MADV_HUGEPAGE);
    return mapping + skipped;
}

static char *add_chunk(hlm_arena *arena, size_t size) {
    const bool huge = SHARE_CHUNKS && size >= HUGE_PAGE;
    void *memory = huge ? map_huge_pages(size) : NULL;
    if (huge ? !memory : posix_memalign(&memory, CACHE_LINE, size) != 0) return NULL;
    struct hlm_chunk *chunk = memory;
    *chunk = (struct hlm_chunk){arena->chunks, huge ? size : 0};
    arena->chunks = chunk;
    return (char *)memory + CACHE_LINE;
}

/* Chunks grow with the arena, so that few huge pages end up part used. What is never touched costs
 * only addresses. */
static size_t next_chunk_size(const hlm_arena *arena, size_t needed) {
    if (arena->size + needed <= SMALL_ARENA) return HLM_MAX(needed, SMALL_CHUNK);
    const size_t spare_pages = HLM_MIN(arena->size / HUGE_PAGE + 1, 16);
    return HLM_ROUND_UP(needed, HUGE_PAGE) + spare_pages * HUGE_PAGE;
}

static char *take_bytes(hlm_arena *arena, size_t bytes) {
    if (!SHARE_CHUNKS) return add_chunk(arena, CACHE_LINE + bytes);
    bytes = HLM_ROUND_UP(HLM_MAX(bytes, 1), CACHE_LINE);
    const size_t left = arena->next ? (size_t)(arena->end - arena->next) : 0;
    if (bytes <= left) {
        arena->next += bytes;
        return arena->next - bytes;
    }
    const size_t needed = CACHE_LINE + bytes;
    const size_t size = next_chunk_size(arena, needed);
    arena->size += size;
    char *memory = add_chunk(arena, size);
    if (memory && size - needed > left) {
        arena->next = memory + bytes;
        arena->end = memory + (size - CACHE_LINE);
    }
    return memory;
}

static bool fits_in_memory(int64_t count, size_t element_size) {
    return count >= 0 && (uint64_t)count <= PTRDIFF_MAX / 4 / element_size;
}

void *hlm_arena_take(hlm_arena *arena, int64_t count, size_t element_size) {
    void *memory = NULL;
    if (!arena->failed && fits_in_memory(count, element_size))
        memory = take_bytes(arena, (size_t)count * element_size);
    if (memory) arena->taken += (size_t)count * element_size;
    arena->failed = !memory;
    return memory;
}

void *hlm_arena_take_filled(hlm_arena *arena, int64_t count, size_t element_size, int byte) {
    void *memory = hlm_arena_take(arena, count, element_size);
    return memory ? memset(memory, byte, (size_t)count * element_size) : NULL;
}

void hlm_arena_release(hlm_arena *arena) {
    while (arena->chunks) {
        struct hlm_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        if (chunk->mapped_bytes > 0)
            (void)munmap(chunk, chunk->mapped_bytes);
        else
            free(chunk);
    }
    *arena = (hlm_arena){0};
}

/* The advice covers whole pages, so that it splits no mapping of malloc's, which could then no
 * longer grow in place. */
static void prefer_huge_pages(char *memory, size_t bytes) {
    if (bytes < 4 * (size_t)HUGE_PAGE) return;
    const size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(memory - before, before + bytes, MADV_HUGEPAGE);
}

bool hlm_reserve(void *array, int64_t *capacity, int64_t count, size_t element_size) {
    if (count <= *capacity) return true;
    if (!fits_in_memory(count, element_size)) return false;
    const int64_t grown = HLM_MAX(count, *capacity + *capacity / 2 + 16);
    void *memory = NULL;
    memcpy(&memory, array, sizeof memory);
    memory = realloc(memory, (size_t)grown * element_size);
    if (!memory) return false;
    if (count > 2 * *capacity) prefer_huge_pages(memory, (size_t)grown * element_size);
    memcpy(array, &memory, sizeof memory);
    *capacity = grown;
    return true;
}
