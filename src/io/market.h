/* The Matrix Market exchange format (Boisvert, Pozo and Remington, 1996): a banner, a line of
 * sizes, and then a line per entry. An array lists its values column by column. */
#ifndef HLM_IO_MARKET_H
#define HLM_IO_MARKET_H

#include <helmert/linear.h>

#include "io/output.h"
#include "io/scanner.h"

typedef enum { HLM_MARKET_GENERAL, HLM_MARKET_SYMMETRIC, HLM_MARKET_SKEW } hlm_market_symmetry;

typedef struct {
    int32_t row, column; /* from 0 */
    double value;
} hlm_market_entry;

/* A file's entries as it lists them. */
typedef struct {
    const char *name; /* for messages */
    bool is_array;
    hlm_market_symmetry symmetry;
    int32_t rows, columns;
    int64_t count, capacity;
    hlm_market_entry *entries; /* from malloc */
} hlm_market_file;

/* Whether the text begins with a banner, after any comments. */
bool hlm_market_claims(const char *head);

/* Both fill a zeroed `file`. Free its entries even if they fail. */
hlm_status hlm_market_read(hlm_scanner *scanner, hlm_market_file *file);
hlm_status hlm_market_read_file(const char *path, hlm_market_file *file, hlm_error *error);

/* Both check what they are given. */
hlm_status hlm_market_write(const hlm_matrix *matrix, hlm_output *output);
hlm_status hlm_market_write_vectors(const hlm_vectors *vectors, hlm_output *output);

#endif
