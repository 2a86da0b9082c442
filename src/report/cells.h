/* A matrix's pattern on a grid, with a bit for each cell that has an entry. */
#ifndef HLM_REPORT_CELLS_H
#define HLM_REPORT_CELLS_H

#include "report/data.h"

enum { HLM_GRID_SIDE = 4096, HLM_GRID_WORDS = HLM_GRID_SIDE / 64 };

typedef struct {
    int64_t rows, columns, nonzeros; /* of the matrix */
    int64_t height, width;           /* of a cell */
    uint64_t bits[HLM_GRID_SIDE]
                 [HLM_GRID_WORDS]; /* by columns; those past the matrix are not kept */
} hlm_cells;

/* Makes the finest empty grid that covers a matrix. */
void hlm_cells_clear(hlm_cells *cells, int64_t rows, int64_t columns);

/* Marks a dense block, and counts its entries. */
void hlm_cells_add(hlm_cells *cells, int64_t row, int64_t rows, int64_t column, int64_t columns);

/* Of the bits from `first` to `last` of a column, those in one of its words. */
static inline uint64_t hlm_bits_in_word(int64_t first, int64_t last, int64_t word) {
    first -= 64 * word, last -= 64 * word;
    if (first > 63 || last < 0) return 0;
    return (UINT64_MAX << HLM_MAX(first, 0)) & (UINT64_MAX >> (63 - HLM_MIN(last, 63)));
}

/* Writes the sizes and the cells into an open object, on a coarser grid if they are too many.
 * False if memory ran out. */
bool hlm_put_cells(hlm_data *data, hlm_cells *cells);

#endif
