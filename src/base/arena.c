/* First touches of fresh memory cost more than the arithmetic of a small solve, so all but the
 * first arrays of an arena lie on huge pages where the system offers them. */
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/chunks.h"

enum { SMALL_CHUNK = 120 << 10, SMALL_ARENA = 512 << 10 };

static char *add_chunk(hlm_arena *arena, size_t size) {
    hlm_chunk *chunk = hlm_chunk_take(size);
    if (!chunk) return NULL;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return (char *)chunk + HLM_CACHE_LINE;
}

/* Chunks grow with the arena, so that few huge pages end up part used. What is never touched costs
 * only addresses. */
static size_t next_chunk_size(const hlm_arena *arena, size_t needed) {
    if (arena->size + needed <= SMALL_ARENA) return HLM_MAX(needed, SMALL_CHUNK);
    const size_t spare_pages = HLM_MIN(arena->size / HLM_HUGE_PAGE + 1, 16);
    return HLM_ROUND_UP(needed, HLM_HUGE_PAGE) + spare_pages * HLM_HUGE_PAGE;
}

static char *take_bytes(hlm_arena *arena, size_t bytes) {
    if (!HLM_SHARE_CHUNKS) return add_chunk(arena, HLM_CACHE_LINE + bytes);
    bytes = HLM_ROUND_UP(HLM_MAX(bytes, 1), HLM_CACHE_LINE);
    const size_t left = arena->next ? (size_t)(arena->end - arena->next) : 0;
    if (bytes <= left) {
        arena->next += bytes;
        return arena->next - bytes;
    }
    const size_t needed = HLM_CACHE_LINE + bytes;
    const size_t size = next_chunk_size(arena, needed);
    arena->size += size;
    char *memory = add_chunk(arena, size);
    if (memory && size - needed > left) {
        arena->next = memory + bytes;
        arena->end = memory + (size - HLM_CACHE_LINE);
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

void *hlm_arena_copy(hlm_arena *arena, const void *array, int64_t count, size_t element_size) {
    void *copy = hlm_arena_take(arena, count, element_size);
    return copy && count > 0 ? memcpy(copy, array, (size_t)count * element_size) : copy;
}

void hlm_arena_release(hlm_arena *arena) {
    while (arena->chunks) {
        hlm_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        hlm_chunk_give_back(chunk);
    }
    *arena = (hlm_arena){0};
}

/* The advice covers whole pages, so that it splits no mapping of malloc's, which could then no
 * longer grow in place. */
static void prefer_huge_pages(char *memory, size_t bytes) {
    if (bytes < 4 * (size_t)HLM_HUGE_PAGE) return;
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
