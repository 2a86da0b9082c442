/* The page gets the lengths of the runs of empty and of full cells in turn, down one column of
 * HLM_GRID_SIDE cells after the other. A length has seven bits to a byte, the lowest first, and the
 * eighth says that more follow. */
#include "report/cells.h"

#include <stdlib.h>

enum { MOST_BYTES = 300000, LENGTH_BYTES = 4 };

static int32_t used_columns(const hlm_cells *cells) {
    return (int32_t)HLM_CEIL_DIV(cells->columns, cells->width);
}

void hlm_cells_clear(hlm_cells *cells, int64_t rows, int64_t columns) {
    cells->rows = rows, cells->columns = columns, cells->nonzeros = 0;
    cells->height = HLM_MAX(HLM_CEIL_DIV(rows, HLM_GRID_SIDE), 1);
    cells->width = HLM_MAX(HLM_CEIL_DIV(columns, HLM_GRID_SIDE), 1);
    memset(cells->bits, 0, used_columns(cells) * sizeof cells->bits[0]);
}

void hlm_cells_add(hlm_cells *cells, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    const int64_t first = row / cells->height, last = (row + rows - 1) / cells->height;
    for (int64_t c = column / cells->width; c * cells->width < column + columns; c++)
        for (int64_t word = first / 64; word <= last / 64; word++)
            cells->bits[c][word] |= hlm_bits_in_word(first, last, word);
    cells->nonzeros += rows * columns;
}

/* Returns the number of bytes, and gives up once that is over the limit. */
static int32_t encode(const hlm_cells *cells, uint8_t *bytes) {
    const int32_t columns = used_columns(cells);
    int32_t count = 0, begun = 0;
    uint64_t carry = 0;
    for (int32_t w = 0; w <= columns * HLM_GRID_WORDS; w++) {
        const int32_t column = w / HLM_GRID_WORDS;
        const uint64_t word = column < columns ? cells->bits[column][w % HLM_GRID_WORDS] : 0;
        for (uint64_t changes = word ^ (word << 1 | carry); changes; changes &= changes - 1) {
            if (count > MOST_BYTES) return count;
            int32_t length = 64 * w + __builtin_ctzll(changes) - begun;
            begun += length;
            for (; length > 127; length >>= 7) bytes[count++] = (uint8_t)(length | 128);
            bytes[count++] = (uint8_t)length;
        }
        carry = word >> 63;
    }
    return count;
}

/* In place, since no bit moves to a later word. */
static void coarsen(hlm_cells *cells) {
    for (int32_t c = 0; c < used_columns(cells); c++)
        for (int32_t w = 0; w < HLM_GRID_WORDS; w++) {
            uint64_t word = cells->bits[c][w];
            for (cells->bits[c][w] = 0; word; word &= word - 1) {
                const int32_t row = (64 * w + __builtin_ctzll(word)) / 2;
                cells->bits[c / 2][row / 64] |= (uint64_t)1 << row % 64;
            }
        }
    cells->height *= 2, cells->width *= 2;
}

bool hlm_put_cells(hlm_data *data, hlm_cells *cells) {
    uint8_t *bytes = malloc(MOST_BYTES + LENGTH_BYTES);
    if (!bytes) return false;
    int32_t count = 0;
    while ((count = encode(cells, bytes)) > MOST_BYTES) coarsen(cells);
    hlm_data_number(data, "rows", (double)cells->rows);
    hlm_data_number(data, "columns", (double)cells->columns);
    hlm_data_number(data, "nonzeros", (double)cells->nonzeros);
    hlm_data_number(data, "cellHeight", (double)cells->height);
    hlm_data_number(data, "cellWidth", (double)cells->width);
    hlm_data_number(data, "side", HLM_GRID_SIDE);
    hlm_data_array(data, "runs", bytes, count, 1);
    free(bytes);
    return true;
}
