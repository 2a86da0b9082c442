/* The pieces of memory that arenas are made of. */
#ifndef HLM_BASE_CHUNKS_H
#define HLM_BASE_CHUNKS_H

#include "base/common.h"

enum { HLM_CACHE_LINE = 64, HLM_HUGE_PAGE = 2 << 20 };

/* AddressSanitizer sees an overrun, and a test can make an array fail, only where each is an
 * allocation of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(HLM_SEPARATE_ARRAYS)
enum { HLM_SHARE_CHUNKS = 0 };
#else
enum { HLM_SHARE_CHUNKS = 1 };
#endif

/* It lies in the chunk's first cache line. */
typedef struct hlm_chunk {
    struct hlm_chunk *next;
    size_t size;
} hlm_chunk;

/* From a huge page on, `size` is a multiple of one. NULL if memory ran out. */
hlm_chunk *hlm_chunk_take(size_t size);
void hlm_chunk_give_back(hlm_chunk *chunk);

/* Call it before any chunk is taken. */
void hlm_keep_no_chunks(void);

#endif
