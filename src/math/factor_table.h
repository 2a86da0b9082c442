/* The table of built-in factor types. The problem and both back ends are generated from it. */
#ifndef HLM_MATH_FACTOR_TABLE_H
#define HLM_MATH_FACTOR_TABLE_H

#include "math/factors.h"

/* The largest sizes in the table, for arrays on the stack. */
enum {
    HLM_MAX_ARITY = 2,
    HLM_MAX_RESIDUALS = 6,
    HLM_MAX_MEASUREMENT = 14,
    HLM_MAX_VALUES = 14, /* of all of a factor's variables together */
    HLM_MAX_STEPS = 12,
    HLM_MAX_QUATERNIONS = 2
};

typedef struct {
    hlm_manifold manifold;
    int32_t value_size;
} hlm_space;

typedef struct {
    int32_t residual_size, measurement_size;
    int32_t quaternion_at[HLM_MAX_QUATERNIONS]; /* in the measurement; 0 for none */
    int32_t arity;
    hlm_space spaces[HLM_MAX_ARITY];
} hlm_factor_shape;

// clang-format off
#define HLM_POSE2 {HLM_SE2, 3}
#define HLM_POSE3 {HLM_SE3, 7}
#define HLM_POINT2 {HLM_VECTOR, 2}
#define HLM_POINT3 {HLM_VECTOR, 3}

/* ROW(type, function, the fields of hlm_factor_shape), in the order of the types' values. */
#define HLM_FACTOR_TABLE(ROW)                                                                      \
    ROW(HLM_SE2_BETWEEN,        hlm_se2_between,        3, 3,  {0},     2, {HLM_POSE2, HLM_POSE2})  \
    ROW(HLM_SE2_POINT,          hlm_se2_point,          2, 2,  {0},     2, {HLM_POSE2, HLM_POINT2}) \
    ROW(HLM_SE2_PRIOR,          hlm_se2_prior,          3, 3,  {0},     1, {HLM_POSE2})             \
    ROW(HLM_SE2_POSITION_PRIOR, hlm_se2_position_prior, 2, 2,  {0},     1, {HLM_POSE2})             \
    ROW(HLM_POINT2_PRIOR,       hlm_point2_prior,       2, 2,  {0},     1, {HLM_POINT2})            \
    ROW(HLM_SE3_BETWEEN,        hlm_se3_between,        6, 7,  {3},     2, {HLM_POSE3, HLM_POSE3})  \
    ROW(HLM_SE3_POINT,          hlm_se3_point,          3, 10, {6},     2, {HLM_POSE3, HLM_POINT3}) \
    ROW(HLM_SE3_PRIOR,          hlm_se3_prior,          6, 14, {3, 10}, 1, {HLM_POSE3})             \
    ROW(HLM_SE3_POSITION_PRIOR, hlm_se3_position_prior, 3, 3,  {0},     1, {HLM_POSE3})             \
    ROW(HLM_POINT3_PRIOR,       hlm_point3_prior,       3, 3,  {0},     1, {HLM_POINT3})
// clang-format on

#define HLM_COUNT_ROW(type, ...) HLM_PASTE(type, _ROW),
enum { HLM_FACTOR_TABLE(HLM_COUNT_ROW) HLM_BUILT_IN_TYPES };
#undef HLM_COUNT_ROW

/* With a constant type, both of these fold away. */
HLM_INLINE hlm_factor_shape hlm_shape_of(hlm_factor_type type) {
#define HLM_SHAPE_ROW(row_type, function, ...)                                                     \
    if (type == (row_type)) {                                                                      \
        const hlm_factor_shape shape = {__VA_ARGS__};                                              \
        return shape;                                                                              \
    }
    HLM_FACTOR_TABLE(HLM_SHAPE_ROW)
#undef HLM_SHAPE_ROW
    __builtin_unreachable();
}

HLM_INLINE void hlm_evaluate(hlm_factor_type type, const hlm_lane *x, const hlm_lane *z,
                             hlm_lane *e, hlm_lane *j) {
#define HLM_EVALUATE_ROW(row_type, function, ...)                                                  \
    case row_type: function(x, z, e, j); return;
    switch (type) {
        HLM_FACTOR_TABLE(HLM_EVALUATE_ROW)
    default: __builtin_unreachable();
    }
#undef HLM_EVALUATE_ROW
}

HLM_INLINE int32_t hlm_space_steps(hlm_space space) {
    return hlm_step_size(space.manifold, space.value_size);
}

/* The Jacobian's columns that belong to the first `count` of a factor's variables. */
HLM_INLINE int32_t hlm_steps_before(const hlm_space *spaces, int32_t count) {
    int32_t steps = 0;
    for (int32_t i = 0; i < count; i++) steps += hlm_space_steps(spaces[i]);
    return steps;
}

#endif
