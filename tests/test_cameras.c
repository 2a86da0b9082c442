/* Camera models and the reprojection factor, against their formulas and finite differences. */
#include "problem/reprojections.h"
#include "support/near.h"
#include "support/poses.h"

static const hlm_camera_model MODELS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, HLM_CAMERA_BAL};

static void random_intrinsics(uint64_t *seed, hlm_camera_model model, double *k) {
    const hlm_camera_shape shape = hlm_camera_shape_of(model);
    for (int32_t i = 0; i < shape.size; i++) {
        const bool is_distortion = i >= shape.focal_lengths + shape.principal_point;
        k[i] = is_distortion ? 0.1 * random_uniform(seed) - 0.04 : 1 + random_uniform(seed);
    }
    if (model == HLM_CAMERA_FOV) k[4] *= 25;
}

/* Of fourth order. */
static double slope(const double at[4], double step) {
    return (8 * (at[2] - at[1]) - (at[3] - at[0])) / (12 * step);
}

static const double STEP = 1e-4, STENCIL[4] = {-2, -1, 1, 2};

static void check_derivatives(hlm_camera_model model, double *k, double point[3]) {
    hlm_projection exact, moved;
    hlm_project(model, k, point, &exact);
    const int32_t size = hlm_camera_shape_of(model).size;
    for (int32_t c = 0; c < size + 3; c++) {
        double *number = c < size ? k + c : point + c - size, at[2][4];
        const double kept = *number;
        for (int i = 0; i < 4; i++) {
            *number = kept + STENCIL[i] * STEP;
            hlm_project(model, k, point, &moved);
            at[0][i] = moved.pixel[0], at[1][i] = moved.pixel[1];
        }
        *number = kept;
        for (int r = 0; r < 2; r++)
            assert_near(c < size ? exact.by_intrinsics[r][c] : exact.by_point[r][c - size],
                        slope(at[r], STEP), 1e-9);
    }
    for (int32_t c = size; c < HLM_MAX_INTRINSICS; c++)
        assert_true(exact.by_intrinsics[0][c] == 0 && exact.by_intrinsics[1][c] == 0);
}

/* The third radius is where the arctangent's series ends. */
static const double RADII[] = {0, 1e-170, 0.0316227766, 1e-8, 0.02, 0.3, 1.1};

static void derivatives_match_differences(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int32_t m = 0; m < HLM_COUNT_OF(MODELS); m++)
        for (int32_t trial = 0; trial < 70; trial++) {
            const double radius = RADII[trial % HLM_COUNT_OF(RADII)],
                         turn = random_normal(&seed) * 3;
            const double z = (trial % 2 ? 1 : -1) * (1 + random_uniform(&seed));
            double k[HLM_MAX_INTRINSICS],
                point[3] = {z * radius * cos(turn), z * radius * sin(turn), z};
            random_intrinsics(&seed, MODELS[m], k);
            check_derivatives(MODELS[m], k, point);
        }
}

static void the_arctangent_models_are_exact_through_their_series(void **state) {
    (void)state;
    static const double omegas[] = {0, 1e-170, 1e-7, -0.003, 0.00999, 0.01, 0.01001, 0.9, -1.8};
    for (int32_t i = 0; i < HLM_COUNT_OF(RADII); i++) {
        const double r = RADII[i];
        double point[3] = {r, 0, 1}, k[8] = {1, 1};
        hlm_projection projection;
        hlm_project(HLM_CAMERA_OPENCV_FISHEYE, k, point, &projection);
        assert_near(projection.pixel[0], atan(r), 1e-15 * r);
        for (int32_t j = 0; j < HLM_COUNT_OF(omegas); j++) {
            const double w = k[4] = omegas[j];
            hlm_project(HLM_CAMERA_FOV, k, point, &projection);
            assert_near(projection.pixel[0], j < 2 ? r : atan(2 * r * tan(w / 2)) / w, 2e-15 * r);
            check_derivatives(HLM_CAMERA_FOV, k, point);
        }
    }
}

static void bal_looks_along_minus_z(void **state) {
    (void)state;
    const double k[3] = {100, 0.5, 0.25}, point[3] = {2, -2, -2};
    hlm_projection projection;
    hlm_project(HLM_CAMERA_BAL, k, point, &projection);
    assert_near(projection.pixel[0], 300, 0);
    assert_near(projection.pixel[1], -300, 0);
    assert_near(hlm_depth(HLM_CAMERA_BAL, point), 2, 0);
}

static void other_models_have_no_shape(void **state) {
    (void)state;
    assert_int_equal(hlm_camera_shape_of(-1).size, 0);
    for (hlm_camera_model model = 11; model < HLM_CAMERA_BAL; model++)
        assert_int_equal(hlm_camera_shape_of(model).size, 0);
}

typedef struct {
    const hlm_batch *batch;
    double values[4][HLM_MAX_INTRINSICS], jacobians[4][2 * HLM_MAX_INTRINSICS], residual[2];
} factor;

static void evaluate(factor *f) {
    static const double pixel[2] = {0.25, -0.5};
    const double *values[4] = {f->values[0], f->values[1], f->values[2], f->values[3]};
    double *jacobians[4] = {f->jacobians[0], f->jacobians[1], f->jacobians[2], f->jacobians[3]};
    const hlm_evaluation at = {sizeof at, 1, 0, values, pixel, f->residual, .jacobians = jacobians};
    assert_int_equal(f->batch->evaluate(f->batch->user, &at), 0);
}

/* Places a point by matrices, and expects the residual that its local position gives. */
static factor random_factor(uint64_t *seed, const hlm_batch *batch) {
    const hlm_space pose = HLM_POSE3, point = HLM_POINT3;
    const double local[3] = {random_uniform(seed) - 0.5, random_uniform(seed) - 0.5, 2};
    factor f = {.batch = batch};
    random_value(seed, pose, f.values[HLM_POSE_SLOT]);
    random_value(seed, pose, f.values[HLM_SENSOR_SLOT]);
    random_intrinsics(seed, hlm_model_of(batch->type), f.values[HLM_INTRINSICS_SLOT]);
    transform camera = transform_of(pose, f.values[HLM_POSE_SLOT]);
    if (hlm_has_rig(batch->type))
        camera = transform_product(camera, transform_of(pose, f.values[HLM_SENSOR_SLOT]));
    transform_value(transform_product(camera, transform_of(point, local)), point,
                    f.values[batch->arity - 1]);
    evaluate(&f);
    hlm_projection projection;
    hlm_project(hlm_model_of(batch->type), f.values[HLM_INTRINSICS_SLOT], local, &projection);
    assert_near(f.residual[0], projection.pixel[0] - 0.25, 1e-13);
    assert_near(f.residual[1], projection.pixel[1] + 0.5, 1e-13);
    return f;
}

static void check_jacobian(const factor *f, int32_t slot) {
    const hlm_space space = f->batch->spaces[slot];
    const int32_t steps = hlm_space_steps(space);
    for (int32_t c = 0; c < steps; c++) {
        double step[HLM_MAX_INTRINSICS] = {0}, at[2][4];
        for (int i = 0; i < 4; i++) {
            factor moved = *f;
            step[c] = STENCIL[i] * STEP;
            hlm_retract(space.manifold, steps, f->values[slot], step, moved.values[slot]);
            evaluate(&moved);
            at[0][i] = moved.residual[0], at[1][i] = moved.residual[1];
        }
        for (int r = 0; r < 2; r++)
            assert_near(f->jacobians[slot][r * steps + c], slope(at[r], STEP), 1e-9);
    }
}

static void factors_match_differences_with_and_without_a_rig(void **state) {
    (void)state;
    uint64_t seed = 2;
    hlm_problem *problem = NULL;
    assert_int_equal(hlm_problem_create(&problem), HLM_OK);
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(MODELS); i++) {
        const hlm_batch *batch = hlm_add_reprojection_batch(
            problem, i % 2 ? HLM_RIG_REPROJECTION(MODELS[i / 2]) : HLM_REPROJECTION(MODELS[i / 2]));
        for (int trial = 0; trial < 10; trial++) {
            const factor f = random_factor(&seed, batch);
            for (int32_t slot = 0; slot < batch->arity; slot++) check_jacobian(&f, slot);
        }
    }
    hlm_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_differences),
        cmocka_unit_test(the_arctangent_models_are_exact_through_their_series),
        cmocka_unit_test(bal_looks_along_minus_z),
        cmocka_unit_test(other_models_have_no_shape),
        cmocka_unit_test(factors_match_differences_with_and_without_a_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
