/* A sparse matrix in the caller's arrays: its checks, and a walk through its entries. */
#ifndef HLM_LINEAR_MATRIX_H
#define HLM_LINEAR_MATRIX_H

#include <helmert/linear.h>

#include "base/arena.h"
#include "base/error.h"

/* One less than would fit, for the loops that count to one past the end. */
enum { HLM_MOST_ENTRIES = INT32_MAX - 2 };

/* A matrix's two arrays of indices, with their lengths and their fields' names. */
typedef struct {
    const int32_t *arrays[2];
    int64_t counts[2];
    const char *names[2];
} hlm_indices;

/* All but the arrays. The functions below take a matrix that has passed. */
hlm_status hlm_check_matrix(const hlm_matrix *matrix, hlm_error *error);

hlm_indices hlm_indices_of(const hlm_matrix *matrix);

/* The indices are in host memory. */
hlm_status hlm_check_indices(const hlm_matrix *matrix, hlm_indices indices, hlm_error *error);

/* Replaces the arrays, unless `base` is 0. False if memory ran out. */
bool hlm_count_from_zero(hlm_indices *indices, int32_t base, hlm_arena *arena);

static inline int64_t hlm_value_count(const hlm_matrix *m) {
    return m->format == HLM_BSR ? m->entries * m->block_height * m->block_width : m->entries;
}

static inline size_t hlm_number_bytes(int32_t number) {
    return number == HLM_FLOAT ? sizeof(float) : sizeof(double);
}

static inline bool hlm_is_in_part(int32_t part, int64_t row, int64_t column) {
    return part == HLM_LOWER ? column <= row : part == HLM_WHOLE || column >= row;
}

/* Walks through the entries in the caller's order, counting from 0. Those of BSR are its blocks. */
typedef struct {
    const hlm_matrix *matrix;
    hlm_indices indices;
    int32_t line; /* the column of CSC, or else the row */
    int64_t row, column;
} hlm_walker;

static inline void hlm_walk_to(hlm_walker *w, int32_t entry) {
    const int32_t *first = w->indices.arrays[0], base = w->matrix->base;
    const int64_t second = (int64_t)w->indices.arrays[1][entry] - base;
    if (w->matrix->format == HLM_COO) {
        w->row = (int64_t)first[entry] - base, w->column = second;
        return;
    }
    while (entry >= first[w->line + 1] - base) w->line++;
    w->row = w->matrix->format == HLM_CSC ? second : w->line;
    w->column = w->matrix->format == HLM_CSC ? w->line : second;
}

#endif
