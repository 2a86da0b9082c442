/* The error against a truth in space, where the best alignment is known beforehand. */
#include "support/allocator.h"
#include "support/handles.h"
#include "support/near.h"
#include "support/poses.h"

enum { POSES = 12 };

typedef struct {
    hlm_problem *ours, *truth;
    double scale;
} pair;

static void add_pose(hlm_problem *problem, hlm_space space, uint64_t id, transform pose) {
    double value[HLM_MAX_POSE_VALUES];
    transform_value(pose, space, value);
    assert_int_equal(
        hlm_problem_add_variables(problem, space.manifold, space.value_size, 1, &id, value),
        HLM_OK);
}

/* The truth is our poses in another frame. Those come in twos at one place, and the truth moves
 * them apart by `gap` each, which no alignment can make up for. */
static pair moved_pair(uint64_t *seed, hlm_space space, bool in_line, double gap) {
    pair made = {new_problem(), new_problem(), 1};
    double value[HLM_MAX_POSE_VALUES];
    random_value(seed, space, value);
    const transform frame = transform_of(space, value);
    made.scale = exp(frame.log_scale);
    for (uint64_t id = 0; id < POSES; id++) {
        if (id % 2 == 0) random_value(seed, space, value);
        if (in_line) value[1] = value[2] = 2 * value[0];
        transform pose = transform_of(space, value);
        add_pose(made.ours, space, id, pose);
        pose = transform_product(frame, pose);
        pose.m[id / 2 % 3][3] += id % 2 ? gap : -gap;
        add_pose(made.truth, space, id, pose);
    }
    return made;
}

static void release(pair both) {
    hlm_problem_destroy(both.ours);
    hlm_problem_destroy(both.truth);
}

static void check_pair(pair both, const char *alignment, double gap, double tolerance) {
    hlm_trajectory_error error = {.size = sizeof error};
    assert_int_equal(hlm_problem_trajectory_error(both.ours, both.truth, NULL, &error), HLM_OK);
    assert_string_equal(error.alignment, alignment);
    assert_int_equal(error.matched, POSES);
    assert_near(error.scale, both.scale, tolerance);
    assert_near(error.position.mean, gap, tolerance);
    assert_near(error.position.max, gap, tolerance);
    assert_near(error.rotation.max, 0, tolerance);
    assert_near(error.relative_position.max, 2 * gap, tolerance);
    assert_near(error.relative_rotation.max, 0, 1e-14);
    release(both);
}

static void alignment_leaves_what_no_frame_explains(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int trial = 0; trial < 50; trial++) {
        check_pair(moved_pair(&seed, (hlm_space)HLM_POSE3, false, 0.3), "rigid", 0.3, 1e-13);
        check_pair(moved_pair(&seed, (hlm_space)HLM_SIMILARITY, false, 0.3), "similarity", 0.3,
                   1e-13);
    }
}

static void orientations_settle_what_positions_leave_free(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int trial = 0; trial < 50; trial++) {
        check_pair(moved_pair(&seed, (hlm_space)HLM_POSE3, true, 0), "rigid", 0, 1e-6);
        check_pair(moved_pair(&seed, (hlm_space)HLM_ROTATION3, false, 0), "rigid", 0, 1e-13);
        check_pair(moved_pair(&seed, (hlm_space)HLM_ROTATION2, false, 0), "rigid", 0, 1e-13);
    }
}

static void bad_arguments_are_refused(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    const pair both = moved_pair(&seed, (hlm_space)HLM_POSE3, false, 0);
    hlm_trajectory_error error = {0};
    assert_int_equal(hlm_problem_trajectory_error(NULL, both.truth, NULL, &error), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_trajectory_error(both.ours, NULL, NULL, &error), HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_trajectory_error(both.ours, both.truth, NULL, NULL),
                     HLM_BAD_INPUT);
    assert_int_equal(hlm_problem_trajectory_error(both.ours, both.truth, NULL, &error),
                     HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(both.ours), "has no size");
    release(both);
}

static void each_allocation_may_fail(void **unused) {
    (void)unused;
    skip_unless_allocations_can_fail();
    uint64_t seed = 4;
    const pair both = moved_pair(&seed, (hlm_space)HLM_POSE3, false, 0);
    const int64_t before = live;
    int64_t allocation = 0;
    for (hlm_status status = HLM_OUT_OF_MEMORY; status != HLM_OK; allocation++) {
        assert_int_equal(status, HLM_OUT_OF_MEMORY);
        hlm_trajectory_error error = {.size = sizeof error};
        until_failure = allocation;
        status = hlm_problem_trajectory_error(both.ours, both.truth, NULL, &error);
        until_failure = -1;
        assert_int_equal(live, before);
    }
    assert_true(allocation > 5);
    release(both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alignment_leaves_what_no_frame_explains),
        cmocka_unit_test(orientations_settle_what_positions_leave_free),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
