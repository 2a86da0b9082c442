/* A solve makes and drops several arenas, and the system would clear their pages each time. So the
 * last few small chunks are kept for the next taker, on any thread. There is no lock that a fork
 * could leave held: whoever swaps a chunk out of its slot owns it. */
#include "base/chunks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SLOTS = 32, MOST_KEPT = 48 << 20, LARGEST_KEPT = MOST_KEPT / 3 };

static hlm_chunk *_Atomic slots[SLOTS];
static atomic_size_t slot_sizes[SLOTS]; /* hints, since another thread may change a slot */
static atomic_size_t kept_bytes, next_victim;
static atomic_int large_chunks; /* in use; a large problem gains little, and has no room to spare */
static atomic_bool keeps_chunks = HLM_SHARE_CHUNKS;

static bool is_mapped(size_t size) {
    return HLM_SHARE_CHUNKS && size >= HLM_HUGE_PAGE;
}

/* Straight from the system, because malloc would keep the memory resident after its release. */
static void *map_huge_pages(size_t size) {
    char *mapping = mmap(NULL, size + HLM_HUGE_PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    const size_t skipped = -(uintptr_t)mapping % HLM_HUGE_PAGE;
    if (skipped > 0) (void)munmap(mapping, skipped);
    (void)munmap(mapping + skipped + size, HLM_HUGE_PAGE - skipped);
    (void)madvise(mapping + skipped, size, MADV_HUGEPAGE);
    return mapping + skipped;
}

static hlm_chunk *allocate(size_t size) {
    void *memory = NULL;
    if (is_mapped(size))
        memory = map_huge_pages(size);
    else if (posix_memalign(&memory, HLM_CACHE_LINE, size) != 0)
        return NULL;
    if (!memory) return NULL;
    *(hlm_chunk *)memory = (hlm_chunk){.size = size};
    large_chunks += size > LARGEST_KEPT;
    return memory;
}

static void release(hlm_chunk *chunk) {
    if (chunk && is_mapped(chunk->size))
        (void)munmap(chunk, chunk->size);
    else
        free(chunk);
}

static hlm_chunk *empty_slot(size_t slot) {
    hlm_chunk *chunk = slots[slot] ? atomic_exchange(&slots[slot], NULL) : NULL;
    if (chunk) kept_bytes -= chunk->size;
    return chunk;
}

/* Also when the library is unloaded. */
__attribute__((destructor)) static void release_all(void) {
    for (size_t slot = 0; slot < SLOTS; slot++) release(empty_slot(slot));
}

void hlm_keep_no_chunks(void) {
    keeps_chunks = false;
}

hlm_chunk *hlm_chunk_take(size_t size) {
    for (size_t slot = 0; slot < SLOTS && keeps_chunks; slot++) {
        hlm_chunk *chunk = slot_sizes[slot] == size ? empty_slot(slot) : NULL;
        if (chunk && chunk->size == size) return chunk;
        release(chunk);
    }
    if (size > LARGEST_KEPT) release_all();
    hlm_chunk *chunk = allocate(size);
    if (chunk || kept_bytes == 0) return chunk;
    release_all();
    return allocate(size);
}

void hlm_chunk_give_back(hlm_chunk *chunk) {
    const size_t size = chunk->size;
    if (!keeps_chunks || large_chunks > 0) {
        large_chunks -= size > LARGEST_KEPT;
        release(chunk);
        return;
    }
    kept_bytes += size;
    for (size_t tries = 0; tries < SLOTS && kept_bytes > MOST_KEPT; tries++)
        release(empty_slot(next_victim++ % SLOTS));
    size_t slot = 0;
    while (slot < SLOTS && slots[slot]) slot++;
    if (slot == SLOTS) slot = next_victim++ % SLOTS;
    slot_sizes[slot] = size;
    hlm_chunk *displaced = atomic_exchange(&slots[slot], chunk);
    if (displaced) kept_bytes -= displaced->size;
    release(displaced);
}
