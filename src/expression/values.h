/* What a formula computes with: matrices of terms, and elements of the groups. */
#ifndef HLM_EXPRESSION_VALUES_H
#define HLM_EXPRESSION_VALUES_H

#include "base/arena.h"
#include "base/error.h"
#include "expression/graph.h"

/* A number is 1 x 1. A vector is one column, and so are the numbers of a group's element. */
typedef struct {
    hlm_manifold manifold;
    int32_t rows, columns;
} hlm_shape;

typedef struct {
    hlm_shape shape;
    hlm_term *terms; /* by rows; never changed once they are made */
} hlm_value;

/* Failure is sticky, and from then on every call returns the number 0. */
typedef struct {
    hlm_graph *graph;
    hlm_arena *arena;
    int64_t effort; /* bounds the time and memory that a short text can take */
    bool failed;
    hlm_error fault; /* empty if the graph or the arena is at fault */
} hlm_algebra;

static inline int32_t hlm_size_of(hlm_shape shape) {
    return shape.rows * shape.columns;
}

static inline bool hlm_same_shape(hlm_shape a, hlm_shape b) {
    return a.manifold == b.manifold && a.rows == b.rows && a.columns == b.columns;
}

typedef struct {
    char text[48];
} hlm_shape_name;

extern const char *const HLM_GROUP_NAMES[];
/* Such as "a vector of 3". */
hlm_shape_name hlm_name_shape(hlm_shape shape);

hlm_value hlm_refuse(hlm_algebra *algebra, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Whether to go on. */
bool hlm_spend(hlm_algebra *algebra, int64_t effort);

/* Its terms are to be filled in. */
hlm_value hlm_new_value(hlm_algebra *algebra, hlm_shape shape);
hlm_value hlm_number(hlm_algebra *algebra, double number);

/* Entry by entry. A number goes with any shape. */
hlm_value hlm_map(hlm_algebra *algebra, hlm_operation operation, const hlm_value *operands);
hlm_value hlm_matrix_product(hlm_algebra *algebra, hlm_value a, hlm_value b);
hlm_value hlm_transpose(hlm_algebra *algebra, hlm_value a);
hlm_value hlm_sum_entries(hlm_algebra *algebra, hlm_value a);

/* The numbers of both, as one vector. */
hlm_value hlm_join(hlm_algebra *algebra, hlm_value a, hlm_value b);

typedef struct {
    int32_t first, end;
    bool is_single; /* then the dimension goes away */
} hlm_range;

hlm_value hlm_slice(hlm_algebra *algebra, hlm_value a, hlm_range rows, hlm_range columns);

#endif
