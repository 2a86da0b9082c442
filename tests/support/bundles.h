/* Seeded bundles: cameras all around a cloud of points, with any mix of what a bundle can hold. */
#ifndef HLM_TESTS_SUPPORT_BUNDLES_H
#define HLM_TESTS_SUPPORT_BUNDLES_H

#include "math/reprojection.h"
#include "support/handles.h"
#include "support/scenes.h"

enum { MOST_OBSERVED_VALUES = 7 + HLM_MAX_INTRINSICS + 7 + 3 };

typedef enum {
    WEIGHTS = 1 << 0,    /* full information; for some observations singular or zero */
    SEEN_TWICE = 1 << 1, /* some points, in one image */
    SEEN_ONCE = 1 << 2,  /* some points */
    SOME_FIXED = 1 << 3, /* of each kind of variable */
    CAMERAS_FIXED = 1 << 4,
    POINTS_FIXED = 1 << 5,
    CAMERA_PRIORS = 1 << 6, /* on positions */
    CAMERA_EDGES = 1 << 7,
    POINT_PRIORS = 1 << 8,
    CALLBACKS = 1 << 9,   /* that tie a pose to the next image's intrinsics */
    EXACT = 1 << 10,      /* no noise in the measurements */
    FAR_POINTS = 1 << 11, /* some points, at 1e3 to 1e9 times the baseline */
    BEHIND = 1 << 12      /* point 0, for the cameras on one side */
} bundle_extra;

typedef struct {
    int32_t images, points;
    hlm_camera_model model;
    int32_t more_models; /* that the lenses take in turn */
    int32_t lenses;      /* which the images take in turn; 0 for one each */
    int32_t sensors;     /* per image, of which the last is the body itself; 0 without a rig */
    uint32_t extras;
} bundle_recipe;

/* Variables are points, lenses, sensors and poses, in that order. Their ids are 1 + their index. */
typedef struct {
    hlm_problem *problem;
    bundle_recipe recipe;
    uint64_t seed;
    double noise;
    int32_t first_sensor, first_pose;
} bundle_builder;

static const hlm_space BUNDLE_POSE = HLM_POSE3;

/* From the factor's values in turn. Only the projection itself is the library's. */
static inline double reference_pixel(hlm_factor_type type, const double *x, double pixel[2]) {
    const hlm_camera_model model = hlm_model_of(type);
    const double *next = x + 7 + hlm_camera_shape_of(model).size;
    transform camera = transform_of(BUNDLE_POSE, x);
    if (hlm_has_rig(type))
        camera = transform_product(camera, transform_of(BUNDLE_POSE, next)), next += 7;
    const hlm_space point = HLM_POINT3;
    double local[3];
    transform_value(transform_between(camera, transform_of(point, next)), point, local);
    hlm_projection projection;
    hlm_project(model, x + 7, local, &projection);
    memcpy(pixel, projection.pixel, sizeof projection.pixel);
    return model == HLM_CAMERA_BAL ? -local[2] : local[2]; /* the depth */
}

static inline double *value_of(const hlm_problem *problem, int32_t v) {
    return problem->values + problem->variables[v].offset;
}

static inline void gather_values(const hlm_problem *problem, int32_t count,
                                 const int32_t *variables, double *x) {
    for (int32_t a = 0; a < count; x += problem->variables[variables[a++]].value_size)
        memcpy(x, value_of(problem, variables[a]),
               problem->variables[variables[a]].value_size * sizeof *x);
}

static inline void bundle_add(bundle_builder *b, hlm_manifold manifold, int32_t size,
                              const double *value) {
    const uint64_t id = 1 + (uint64_t)b->problem->variable_count;
    assert_int_equal(hlm_problem_add_variables(b->problem, manifold, size, 1, &id, value), HLM_OK);
}

static inline hlm_camera_model bundle_model(bundle_recipe recipe, int32_t lens) {
    return recipe.model + 3 * (lens % (recipe.more_models + 1));
}

static inline void bundle_add_variables(bundle_builder *b) {
    const bundle_recipe r = b->recipe;
    for (int32_t p = 0; p < r.points; p++) {
        double x[3];
        for (int i = 0; i < 3; i++) x[i] = 3 * random_uniform(&b->seed) - 1.5;
        if (r.extras & FAR_POINTS && p % 5 == 0) x[2] = pow(10, 3 + p % 7), x[0] *= x[2] / 5;
        if (r.extras & BEHIND && p == 0) x[2] = 12;
        bundle_add(b, HLM_VECTOR, 3, x);
    }
    for (int32_t lens = 0; lens < r.lenses; lens++) {
        const hlm_camera_shape shape = hlm_camera_shape_of(bundle_model(b->recipe, lens));
        double k[HLM_MAX_INTRINSICS];
        for (int32_t i = 0; i < shape.size; i++)
            k[i] = (i < shape.focal_lengths + shape.principal_point ? 400 : 0.01) *
                   (1 + random_uniform(&b->seed));
        if (bundle_model(b->recipe, lens) == HLM_CAMERA_FOV) k[4] = 0.9;
        bundle_add(b, HLM_VECTOR, shape.size, k);
    }
    b->first_sensor = b->problem->variable_count;
    b->first_pose = b->first_sensor + HLM_MAX(r.sensors - 1, 0);
    for (int32_t v = b->first_sensor; v < b->first_pose + r.images; v++) {
        double x[7] = {[6] = 1};
        if (v >= b->first_pose && !(r.extras & FAR_POINTS)) random_value(&b->seed, BUNDLE_POSE, x);
        if (v >= b->first_pose && r.extras & BEHIND) /* facing along z, or against it */
            x[3] = v % 2, x[4] = x[5] = 0, x[6] = 1 - x[3];
        const transform t = transform_of(BUNDLE_POSE, x);
        jostle(&b->seed, BUNDLE_POSE, 0.1, x);
        for (int i = 0; i < 3 && v >= b->first_pose; i++)
            x[i] = t.m[i][2] * (r.model == HLM_CAMERA_BAL ? 4.5 : -4.5) +
                   2 * random_uniform(&b->seed) - 1;
        bundle_add(b, HLM_SE3, 7, x);
    }
}

static inline void bundle_observe(bundle_builder *b, int32_t image, int32_t sensor, int32_t point) {
    const int32_t lens = (image * HLM_MAX(b->recipe.sensors, 1) + sensor) % b->recipe.lenses;
    const int32_t arity = sensor < b->recipe.sensors - 1 ? 4 : 3;
    const hlm_camera_model model = bundle_model(b->recipe, lens);
    const hlm_factor_type type = arity == 4 ? HLM_RIG_REPROJECTION(model) : HLM_REPROJECTION(model);
    int32_t variables[4] = {b->first_pose + image, b->recipe.points + lens,
                            b->first_sensor + sensor};
    variables[arity - 1] = point;
    uint64_t ids[4];
    for (int32_t a = 0; a < arity; a++) ids[a] = 1 + (uint64_t)variables[a];
    double x[MOST_OBSERVED_VALUES] = {0}, z[2], information[3];
    gather_values(b->problem, arity, variables, x);
    reference_pixel(type, x, z);
    for (int i = 0; i < 2; i++) z[i] += b->noise * random_normal(&b->seed);
    static const double singular[][3] = {{1, 2, 4}, {0, 0, 3}, {3, 0, 0}, {0, 0, 0}};
    const int32_t choice = (image + 5 * point) % 24;
    random_information(&b->seed, 2, information);
    if (choice < HLM_COUNT_OF(singular)) memcpy(information, singular[choice], sizeof information);
    assert_int_equal(hlm_problem_add_factors(b->problem, type, 1, ids, z,
                                             b->recipe.extras & WEIGHTS ? information : NULL),
                     HLM_OK);
}

/* A factor of the table. A prior has the same variable twice. */
static inline void bundle_measure(bundle_builder *b, hlm_factor_type type, int32_t one,
                                  int32_t other) {
    const uint64_t ids[2] = {1 + (uint64_t)one, 1 + (uint64_t)other};
    double x[HLM_MAX_VALUES] = {0}, z[HLM_MAX_MEASUREMENT] = {0}, information[HLM_TRIANGLE(6)];
    gather_values(b->problem, 2, (const int32_t[]){one, other}, x);
    exact_measurement(&b->seed, type, x, z);
    jostle(&b->seed, measured_space(type), 0.02 * b->noise, z);
    random_information(&b->seed, hlm_shape_of(type).residual_size, information);
    for (int32_t i = 0; i < HLM_TRIANGLE(hlm_shape_of(type).residual_size); i++)
        information[i] *= 1e3;
    assert_int_equal(hlm_problem_add_factors(b->problem, type, 1, ids, z, information), HLM_OK);
}

/* 30 times a pose's x, plus a lens's first number, less the measurement. */
static inline int32_t evaluate_tie(void *user, const hlm_evaluation *at) {
    (void)user;
    for (int64_t f = 0; f < at->count; f++) {
        at->residuals[f] = 30 * at->values[0][7 * f] + at->values[1][3 * f] - at->measurements[f];
        for (int32_t i = 0; i < 6 && at->jacobians; i++) at->jacobians[0][6 * f + i] = i ? 0 : 30;
        for (int32_t i = 0; i < 3 && at->jacobians; i++) at->jacobians[1][3 * f + i] = i == 0;
    }
    return 0;
}

/* For lenses of three numbers. */
static inline void bundle_add_ties(bundle_builder *b) {
    static const hlm_manifold manifolds[] = {HLM_SE3, HLM_VECTOR};
    static const int32_t sizes[] = {7, 3};
    const hlm_factor_definition definition = {
        sizeof definition, 2, manifolds, sizes, 1, 1, evaluate_tie, .user = NULL};
    hlm_factor_type type = HLM_NONE;
    assert_int_equal(hlm_problem_define_callback(b->problem, &definition, &type), HLM_OK);
    for (int32_t image = 0; image < b->recipe.images; image++) {
        const int32_t pose = b->first_pose + image,
                      lens = b->recipe.points + (image + image % 2) % b->recipe.lenses;
        const uint64_t ids[2] = {1 + (uint64_t)pose, 1 + (uint64_t)lens};
        const double z = 30 * *value_of(b->problem, pose) + *value_of(b->problem, lens) +
                         b->noise * random_normal(&b->seed);
        assert_int_equal(hlm_problem_add_factors(b->problem, type, 1, ids, &z, NULL), HLM_OK);
    }
}

static inline void bundle_add_factors(bundle_builder *b) {
    const bundle_recipe r = b->recipe;
    for (int32_t p = 0; p < r.points; p++) {
        /* Among many images, a point has a run of them, so that the reduced system is sparse. */
        const int32_t track = r.extras & SEEN_ONCE && p % 6 == 1 ? 1 : HLM_MIN(r.images, 4 + p % 3);
        for (int32_t i = 0; i < track; i++)
            for (int32_t sensor = 0; sensor < HLM_MAX(r.sensors, 1); sensor++)
                bundle_observe(b, (p + i) % r.images, sensor, p);
        if (r.extras & SEEN_TWICE && p % 3 == 0) bundle_observe(b, p % r.images, 0, p);
        if (r.extras & POINT_PRIORS && p % 4 == 0) bundle_measure(b, HLM_POINT3_PRIOR, p, p);
    }
    for (int32_t v = b->first_pose; v < b->first_pose + r.images; v++) {
        if (r.extras & CAMERA_PRIORS) bundle_measure(b, HLM_SE3_POSITION_PRIOR, v, v);
        if (r.extras & CAMERA_EDGES)
            bundle_measure(b, HLM_SE3_BETWEEN, v,
                           b->first_pose + (v - b->first_pose + r.images / 2) % r.images);
    }
    if (r.extras & CALLBACKS) bundle_add_ties(b);
}

/* With a start near the optimum. The same seed gives the same problem. */
static inline hlm_problem *bundle_problem(uint64_t seed, bundle_recipe recipe) {
    if (recipe.lenses == 0) recipe.lenses = recipe.images;
    bundle_builder b = {new_problem(), recipe, seed, .noise = recipe.extras & EXACT ? 0 : 0.5};
    bundle_add_variables(&b);
    bundle_add_factors(&b);
    for (int32_t v = 0; v < b.problem->variable_count; v++) {
        const hlm_variable *variable = &b.problem->variables[v];
        const bool is_point = v < recipe.points;
        if (recipe.extras & (is_point ? POINTS_FIXED : CAMERAS_FIXED) ||
            (recipe.extras & SOME_FIXED && v % 3 == 0))
            assert_int_equal(hlm_problem_set_fixed(b.problem, 1, &variable->id, 1), HLM_OK);
        else if (is_point || v >= b.first_sensor)
            jostle(&b.seed, (hlm_space){variable->manifold, variable->value_size}, 0.01,
                   value_of(b.problem, v));
        else
            *value_of(b.problem, v) += random_normal(&b.seed);
    }
    return b.problem;
}

#endif
