/* Seeded patterns of blocks, as CSR that counts from 0. */
#ifndef HLM_BENCH_BLOCK_PATTERNS_H
#define HLM_BENCH_BLOCK_PATTERNS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t rows, columns, blocks;
    int32_t *starts, *indices; /* from malloc */
} block_pattern;

/* Of at most `blocks` blocks, and nearly that many. False for an unknown name, or without memory.
 *
 *   grid      a cube whose nodes are tied to their 6 neighbours
 *   mesh      the same with 26
 *   skewed    rows from empty to 100,000 long, by a power law, with columns anywhere
 *   jacobian  one block to a row, in any of 2,000 columns */
bool make_block_pattern(const char *name, int32_t blocks, block_pattern *pattern);

#endif
