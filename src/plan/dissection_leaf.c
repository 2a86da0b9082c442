/* A leaf is small enough to eliminate on a matrix of bits. Its columns are the leaf's vertices and
 * then their neighbours in separators. Each step takes the vertex with the least approximate fill
 * (Rothberg and Eisenstat, 1998), plus a penalty on its height that keeps the tree shallow. */
#include <string.h>

#include "plan/dissection_steps.h"

enum { WORDS = 8, COLUMNS = 64 * WORDS, SLOT_BITS = 10, FILL_PER_HEIGHT = 4 };

typedef struct {
    int32_t count, words, columns;
    int32_t vertex_of[COLUMNS];
    int16_t slots[1 << SLOT_BITS];          /* a hash table of columns, by vertex */
    uint64_t rows[HLM_LARGEST_LEAF][WORDS]; /* each has its own bit set */
    int32_t heights[HLM_LARGEST_LEAF];
    int32_t ranks[HLM_LARGEST_LEAF]; /* the score, with the row as its last digit */
} leaf;

/* HLM_NONE once the columns run out, which only makes the scores less exact. */
static int32_t column_of(leaf *l, int32_t vertex) {
    uint32_t slot = (uint32_t)vertex * 0x9e3779b1U >> (32 - SLOT_BITS);
    while (l->slots[slot] != HLM_NONE && l->vertex_of[l->slots[slot]] != vertex)
        slot = (slot + 1) % HLM_COUNT_OF(l->slots);
    if (l->slots[slot] == HLM_NONE && l->columns < COLUMNS) {
        l->vertex_of[l->columns] = vertex;
        l->slots[slot] = (int16_t)l->columns++;
    }
    return l->slots[slot];
}

static uint64_t bit_of(int32_t column) {
    return (uint64_t)1 << (uint32_t)column % 64;
}

/* By hand, since the builtin is a call where the baseline instruction set lacks it. */
static int32_t count_bits(const leaf *l, const uint64_t *row) {
    const uint64_t ones = UINT64_MAX;
    uint64_t bytes = 0;
    for (int32_t w = 0; w < l->words; w++) {
        const uint64_t pairs = row[w] - (row[w] >> 1 & ones / 3);
        const uint64_t nibbles = (pairs & ones / 5) + (pairs >> 2 & ones / 5);
        bytes += (nibbles + (nibbles >> 4)) & ones / 17;
    }
    return (int32_t)(((bytes + (bytes >> 8)) & ones / 257) * (ones / 65535) >> 48);
}

/* `joined` of the row's neighbours are known to be adjacent to each other. */
static void rank_row(leaf *l, int32_t row, int32_t degree, int32_t joined) {
    const int32_t fill = (degree * (degree - 1) - joined * (joined - 1)) / 2;
    l->ranks[row] = (fill + FILL_PER_HEIGHT * l->heights[row]) * HLM_LARGEST_LEAF + row;
}

static void load_leaf(leaf *l, const hlm_block_graph *graph, const int32_t *vertices) {
    memset(l->slots, 0xff, sizeof l->slots);
    memset(l->rows, 0, (size_t)l->count * sizeof l->rows[0]);
    l->columns = 0;
    for (int32_t row = 0; row < l->count; row++) column_of(l, vertices[row]);
    for (int32_t row = 0; row < l->count; row++) {
        const int32_t first = graph->start[vertices[row]], end = graph->start[vertices[row] + 1];
        l->rows[row][row / 64] |= bit_of(row);
        for (int32_t i = first; i < end; i++) {
            const int32_t column = column_of(l, graph->neighbours[i]);
            if (column != HLM_NONE) l->rows[row][column / 64] |= bit_of(column);
        }
        l->heights[row] = 0;
        rank_row(l, row, HLM_MIN(end - first, COLUMNS), 0);
    }
    l->words = HLM_CEIL_DIV(l->columns, 64);
}

/* Eliminates the pivot, and with it each neighbour that is no higher and has no other neighbours
 * than the pivot's. Lists them in `order` and returns their number. */
static int32_t eliminate(leaf *l, int32_t pivot, int32_t *order) {
    const uint64_t *front = l->rows[pivot];
    const int32_t height = l->heights[pivot];
    uint64_t clique[WORDS];
    memcpy(clique, front, sizeof clique);
    int32_t staying[HLM_LARGEST_LEAF], staying_count = 0, gone = 0;
    for (int32_t word = 0; 64 * word < l->count; word++)
        for (uint64_t bits = front[word]; bits; bits &= bits - 1) {
            const int32_t row = 64 * word + __builtin_ctzll(bits);
            if (row >= l->count) break;
            uint64_t others = 0;
            for (int32_t w = 0; w < l->words; w++) others |= l->rows[row][w] & ~front[w];
            if (others || l->heights[row] > height) {
                staying[staying_count++] = row;
                continue;
            }
            order[gone++] = l->vertex_of[row];
            clique[word] &= ~bit_of(row);
            l->ranks[row] = INT32_MAX;
        }
    const int32_t joined = count_bits(l, clique) - 1;
    for (int32_t i = 0; i < staying_count; i++) {
        const int32_t row = staying[i];
        for (int32_t w = 0; w < l->words; w++)
            l->rows[row][w] = (l->rows[row][w] & ~front[w]) | clique[w];
        l->heights[row] = HLM_MAX(l->heights[row], height + gone);
        rank_row(l, row, count_bits(l, l->rows[row]) - 1, joined);
    }
    return gone;
}

void hlm_order_leaf(const hlm_block_graph *graph, int32_t *vertices, int32_t count) {
    if (count < 2) return;
    leaf l;
    l.count = count;
    load_leaf(&l, graph, vertices);
    for (int32_t done = 0; done < count;) {
        int32_t best = INT32_MAX;
        for (int32_t row = 0; row < count; row++) best = HLM_MIN(best, l.ranks[row]);
        done += eliminate(&l, best % HLM_LARGEST_LEAF, vertices + done);
    }
}
