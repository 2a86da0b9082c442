/* The table of built-in factor types. The problem and both back ends are generated from it. */
#ifndef HLM_MATH_FACTOR_TABLE_H
#define HLM_MATH_FACTOR_TABLE_H

#include "math/factors.h"
#include "math/registration.h"

/* The largest sizes in the table, for arrays on the stack. */
enum {
    HLM_MAX_ARITY = 2,
    HLM_MAX_RESIDUALS = 7,
    HLM_MAX_MEASUREMENT = 14,
    HLM_MAX_VALUES = 16, /* of all of a factor's variables together */
    HLM_MAX_STEPS = 14,
    HLM_MAX_PARTS = 2
};

enum { HLM_MANIFOLDS = HLM_SO3 + 1 };

typedef struct {
    hlm_manifold manifold;
    int32_t value_size;
} hlm_space;

typedef struct {
    int32_t residual_size, measurement_size;
    hlm_space parts[HLM_MAX_PARTS]; /* of the measurement; one that is absent has no values */
    int32_t arity;
    hlm_space spaces[HLM_MAX_ARITY];
} hlm_factor_shape;

// clang-format off
#define HLM_POSE2 {HLM_SE2, 3}
#define HLM_POSE3 {HLM_SE3, 7}
#define HLM_SIMILARITY {HLM_SIM3, 8}
#define HLM_ROTATION2 {HLM_SO2, 1}
#define HLM_ROTATION3 {HLM_SO3, 4}
#define HLM_POINT2 {HLM_VECTOR, 2}
#define HLM_POINT3 {HLM_VECTOR, 3}
#define HLM_NUMBERS(count) {HLM_VECTOR, count}

/* ROW(type, function, the fields of hlm_factor_shape), in the order of the types' values. */
#define HLM_FACTOR_TABLE(ROW)                                                                                                \
    ROW(HLM_SE2_BETWEEN,        hlm_se2_between,        3, 3,  {HLM_POSE2},             2, {HLM_POSE2, HLM_POSE2})           \
    ROW(HLM_SE2_POINT,          hlm_se2_point,          2, 2,  {HLM_POINT2},            2, {HLM_POSE2, HLM_POINT2})          \
    ROW(HLM_SE2_PRIOR,          hlm_se2_prior,          3, 3,  {HLM_POSE2},             1, {HLM_POSE2})                      \
    ROW(HLM_SE2_POSITION_PRIOR, hlm_se2_position_prior, 2, 2,  {HLM_POINT2},            1, {HLM_POSE2})                      \
    ROW(HLM_POINT2_PRIOR,       hlm_point2_prior,       2, 2,  {HLM_POINT2},            1, {HLM_POINT2})                     \
    ROW(HLM_SE3_BETWEEN,        hlm_se3_between,        6, 7,  {HLM_POSE3},             2, {HLM_POSE3, HLM_POSE3})           \
    ROW(HLM_SE3_POINT,          hlm_se3_point,          3, 10, {HLM_POINT3, HLM_POSE3}, 2, {HLM_POSE3, HLM_POINT3})          \
    ROW(HLM_SE3_PRIOR,          hlm_se3_prior,          6, 14, {HLM_POSE3, HLM_POSE3},  1, {HLM_POSE3})                      \
    ROW(HLM_SE3_POSITION_PRIOR, hlm_se3_position_prior, 3, 3,  {HLM_POINT3},            1, {HLM_POSE3})                      \
    ROW(HLM_POINT3_PRIOR,       hlm_point3_prior,       3, 3,  {HLM_POINT3},            1, {HLM_POINT3})                     \
    ROW(HLM_SIM3_BETWEEN,       hlm_sim3_between,       7, 8,  {HLM_SIMILARITY},        2, {HLM_SIMILARITY, HLM_SIMILARITY}) \
    ROW(HLM_SIM3_PRIOR,         hlm_sim3_prior,         7, 8,  {HLM_SIMILARITY},        1, {HLM_SIMILARITY})                 \
    ROW(HLM_SO2_BETWEEN,        hlm_so2_between,        1, 1,  {HLM_ROTATION2},         2, {HLM_ROTATION2, HLM_ROTATION2})   \
    ROW(HLM_SO2_PRIOR,          hlm_so2_prior,          1, 1,  {HLM_ROTATION2},         1, {HLM_ROTATION2})                  \
    ROW(HLM_SO3_BETWEEN,        hlm_so3_between,        3, 4,  {HLM_ROTATION3},         2, {HLM_ROTATION3, HLM_ROTATION3})   \
    ROW(HLM_SO3_PRIOR,          hlm_so3_prior,          3, 4,  {HLM_ROTATION3},         1, {HLM_ROTATION3})                  \
    ROW(HLM_PNP,                hlm_pnp,                2, 5,  {HLM_NUMBERS(5)},        1, {HLM_POSE3})                      \
    ROW(HLM_POINT_TO_POINT,     hlm_point_to_point,     3, 6,  {HLM_NUMBERS(6)},        1, {HLM_POSE3})                      \
    ROW(HLM_POINT_TO_PLANE,     hlm_point_to_plane,     1, 9,  {HLM_NUMBERS(9)},        1, {HLM_POSE3})                      \
    ROW(HLM_SYMMETRIC_POINT_TO_PLANE, hlm_symmetric_point_to_plane, 1, 12, {HLM_NUMBERS(12)}, 1, {HLM_POSE3})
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

/* A manifold's between factor and its prior, or HLM_NONE for HLM_VECTOR. */
HLM_INLINE hlm_factor_type hlm_between_type(hlm_manifold manifold) {
    const hlm_factor_type types[] = {HLM_NONE,         HLM_SE2_BETWEEN, HLM_SE3_BETWEEN,
                                     HLM_SIM3_BETWEEN, HLM_SO2_BETWEEN, HLM_SO3_BETWEEN};
    return types[manifold];
}

HLM_INLINE hlm_factor_type hlm_prior_type(hlm_manifold manifold) {
    const hlm_factor_type types[] = {HLM_NONE,       HLM_SE2_PRIOR, HLM_SE3_PRIOR,
                                     HLM_SIM3_PRIOR, HLM_SO2_PRIOR, HLM_SO3_PRIOR};
    return types[manifold];
}

HLM_INLINE int32_t hlm_space_steps(hlm_space space) {
    return hlm_step_size(space.manifold, space.value_size);
}

/* Of all of a factor's variables. With a loop over a shape's spaces, nvcc learns its sizes too late
 * to unroll, and keeps the factor's arrays in memory. */
HLM_INLINE int32_t hlm_shape_steps(hlm_factor_shape shape) {
    return hlm_space_steps(shape.spaces[0]) + hlm_space_steps(shape.spaces[1]);
}

/* The Jacobian's columns that belong to the first `count` of a factor's variables. */
HLM_INLINE int32_t hlm_steps_before(const hlm_space *spaces, int32_t count) {
    int32_t steps = 0;
    for (int32_t i = 0; i < count; i++) steps += hlm_space_steps(spaces[i]);
    return steps;
}

#endif
