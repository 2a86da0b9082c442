/* The structure of a Cholesky factor, as dense supernodes in a postorder of their tree.
 *
 * A supernode is stored by columns. Its rows are its own columns, then `below` rows of its
 * ancestors, and then the right-hand side, so that factoring is also the forward substitution. */
#ifndef HLM_PLAN_SUPERNODES_H
#define HLM_PLAN_SUPERNODES_H

#include "plan/elimination.h"

typedef enum { HLM_FOR_PANELS, HLM_FOR_TILES } hlm_factor_style;

typedef struct {
    int32_t column, width;
    int32_t below; /* without the right-hand side */
    int32_t parent;
    int32_t first_run, end_run;
    int32_t first_entry, end_entry;
} hlm_supernode;

/* Consecutive rows of the factor that are columns of one supernode. The last run of every
 * supernode is the right-hand side: row `order`, with HLM_NONE as its owner. */
typedef struct {
    int32_t row, count, owner;
} hlm_run;

/* Where one block of the matrix goes. */
typedef struct {
    int32_t value; /* where its numbers begin in the matrix */
    int32_t supernode;
    int32_t row, column; /* within the supernode */
    uint32_t rows : 15, columns : 15;
    uint32_t transposed : 1; /* the ordering has moved it across the diagonal */
} hlm_entry;

typedef struct {
    int32_t order; /* scalar columns */
    int32_t count, entry_count;
    hlm_supernode *nodes;
    hlm_run *runs;
    hlm_entry *entries;
    int32_t *origin; /* per column of the factor: its column in the matrix */
} hlm_supernodes;

/* What placing the entries needs, in the scratch arena. */
typedef struct {
    const int32_t *column_of, *node_of; /* per vertex */
    int32_t *start, *local;
} hlm_entry_places;

/* All but `entries` and `origin`. */
hlm_status hlm_supernodes_build(const hlm_pattern *pattern, const hlm_block_graph *graph,
                                const hlm_elimination *elimination, hlm_factor_style style,
                                bool for_qr, hlm_arena *arena, hlm_arena *scratch,
                                hlm_supernodes *result, hlm_entry_places *places, hlm_error *error);

/* Those two. It allocates nothing, and may run beside the making of a schedule. */
void hlm_supernodes_place_entries(const hlm_pattern *pattern, const hlm_block_graph *graph,
                                  hlm_entry_places places, hlm_supernodes *result);

/* For each row of the factor that the supernode has, notes which of its rows that is.
 * `local` has order + 1 entries. */
static inline void hlm_map_rows(const hlm_supernodes *supernodes, const hlm_supernode *node,
                                int32_t *local) {
    int32_t next = 0;
    for (; next < node->width; next++) local[node->column + next] = next;
    for (int32_t r = node->first_run; r < node->end_run; r++) {
        const hlm_run run = supernodes->runs[r];
        for (int32_t i = 0; i < run.count; i++) local[run.row + i] = next++;
    }
}

#endif
