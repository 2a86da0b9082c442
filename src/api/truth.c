/* The absolute and the relative error of a trajectory, as Sturm and others define them (IROS 2012).
 */
#include <inttypes.h>
#include <stdlib.h>

#include "io/trajectory.h"
#include "problem/similarity.h"
#include "problem/start.h"

/* Fewer points can be moved onto any others, or nearly. */
enum { FEWEST_TO_ALIGN = 3 };

/* Once they are matched, the two have the same count, and their poses pair up. */
typedef struct {
    hlm_trajectory ours, truth;
} pairing;

/* ---- Matching ---- */

static void drop_poses_without_values(hlm_trajectory *path) {
    int32_t kept = 0;
    for (int32_t i = 0; i < path->count; i++)
        if (path->at[i].has_value) path->at[kept++] = path->at[i];
    path->count = kept;
}

static void keep_common_ids(hlm_trajectory *a, hlm_trajectory *b) {
    int32_t kept = 0;
    for (int32_t i = 0, j = 0; i < a->count && j < b->count;) {
        const uint64_t left = a->at[i].id, right = b->at[j].id;
        if (left == right) a->at[kept] = a->at[i], b->at[kept++] = b->at[j];
        i += left <= right, j += right <= left;
    }
    a->count = b->count = kept;
}

static hlm_status match_in_order(hlm_problem *problem, pairing *both, bool lenient) {
    const int32_t ours = both->ours.count, theirs = both->truth.count;
    if (ours == theirs) return HLM_OK;
    hlm_error doubt;
    hlm_error_set(&doubt, "the problem has %d poses and the truth %d, and KITTI has no ids", ours,
                  theirs);
    if (!lenient)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%s; give a true pose for each, or use TUM, or pass --lenient if the two "
                        "begin together and at one rate",
                        doubt.text);
    both->ours.count = both->truth.count = HLM_MIN(ours, theirs);
    hlm_problem_warn(problem, "%s; matched the first %d", doubt.text, both->ours.count);
    return HLM_OK;
}

/* Ids that merely count are shared by any two trajectories, so they must agree in full. */
static hlm_status match_by_id(hlm_problem *problem, pairing *both, bool lenient) {
    hlm_trajectory *ours = &both->ours, *truth = &both->truth;
    hlm_error ranges;
    hlm_error_set(&ranges,
                  "the problem has %d poses with ids from %" PRIu64 " to %" PRIu64
                  ", and the truth %d from %" PRIu64 " to %" PRIu64,
                  ours->count, ours->at[0].id, ours->at[ours->count - 1].id, truth->count,
                  truth->at[0].id, truth->at[truth->count - 1].id);
    const int32_t needed = hlm_has_no_gaps(ours) && hlm_has_no_gaps(truth)
                               ? HLM_MAX(ours->count, truth->count)
                               : HLM_MIN(ours->count, truth->count) / 2 + 1;
    keep_common_ids(ours, truth);
    if (ours->count >= needed) return HLM_OK;
    if (ours->count == 0)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%s, with none in common; give each true pose the id that it has in the "
                        "problem",
                        ranges.text);
    if (!lenient)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%s, so the %d ids in common may not mean the same poses; give each true "
                        "pose the id that it has in the problem, or pass --lenient if they do",
                        ranges.text, ours->count);
    hlm_problem_warn(problem, "%s; matched the %d ids in common", ranges.text, ours->count);
    return HLM_OK;
}

/* ---- Aligning ---- */

static hlm_point_pair positions_at(const void *context, int64_t i) {
    const pairing *both = context;
    return (hlm_point_pair){both->ours.at[i].pose, both->truth.at[i].pose, 1};
}

/* Positions on one line leave a turn about it free, and those at one point leave all turns free.
 * The orientations then join in, with too little weight to change anything else. */
static void settle_free_turns(const pairing *both, hlm_correlation *sums) {
    double(*c)[3] = sums->products, squares = 0, minors = 0;
    for (int i = 0; i < 3; i++) {
        double cross[3];
        hlm_cross(c[i], c[(i + 1) % 3], cross);
        squares += hlm_dot3(c[i], c[i]), minors += hlm_dot3(cross, cross);
    }
    if (sqrt(minors) > 1e-12 * squares) return;
    const double weight = squares > 0 ? 1e-8 * sqrt(squares) / both->ours.count : 1;
    if (squares == 0) sums->spread = 0; /* there is no scale to fit */
    for (int32_t p = 0; p < both->ours.count; p++) {
        double turn[4], matrix[9];
        const double *q = both->ours.at[p].pose + 3;
        hlm_quat_multiply(both->truth.at[p].pose + 3, (double[]){-q[0], -q[1], -q[2], q[3]}, turn);
        hlm_quat_inverse_matrix(turn, matrix);
        for (int i = 0; i < 9; i++) c[i / 3][i % 3] += weight * matrix[i];
    }
}

/* Returns the scale. */
static double align(pairing *both, bool scales) {
    hlm_correlation sums = hlm_correlate(both->ours.count, positions_at, both);
    settle_free_turns(both, &sums);
    const hlm_similarity best = hlm_fit_similarity(&sums, scales);
    for (int32_t i = 0; i < both->ours.count; i++) hlm_move_pose(&best, both->ours.at[i].pose);
    return best.scale;
}

/* ---- Errors ---- */

static int compare_reals(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Sorts the errors. */
static hlm_statistics summarise(int32_t count, double *errors) {
    double sum = 0, squares = 0;
    for (int32_t i = 0; i < count; i++) sum += errors[i], squares += errors[i] * errors[i];
    if (count == 0 || isnan(sum)) return (hlm_statistics){NAN, NAN, NAN, NAN};
    qsort(errors, (size_t)count, sizeof *errors, compare_reals);
    return (hlm_statistics){sqrt(squares / count), sum / count,
                            (errors[(count - 1) / 2] + errors[count / 2]) / 2, errors[count - 1]};
}

/* a^-1 b */
static void pose_between(const double a[7], const double b[7], double between[7]) {
    hlm_quat_unrotate(a + 3, (double[]){b[0] - a[0], b[1] - a[1], b[2] - a[2]}, between);
    hlm_quat_between(a + 3, b + 3, between + 3);
}

/* Of the poses, or with `relative` of the motions between them. `scratch` has two numbers a pose.
 */
static void measure(const pairing *both, bool relative, double *scratch, hlm_statistics *position,
                    hlm_statistics *rotation) {
    const int32_t count = both->ours.count - relative;
    double *distances = scratch, *angles = scratch + count;
    for (int32_t i = 0; i < count; i++) {
        const hlm_waypoint *ours = &both->ours.at[i], *truth = &both->truth.at[i];
        double gap[7], our_motion[7], true_motion[7];
        if (relative) {
            pose_between(ours[0].pose, ours[1].pose, our_motion);
            pose_between(truth[0].pose, truth[1].pose, true_motion);
        }
        pose_between(relative ? true_motion : truth->pose, relative ? our_motion : ours->pose, gap);
        distances[i] = sqrt(hlm_dot3(gap, gap));
        angles[i] = 2 * atan2(sqrt(hlm_dot3(gap + 3, gap + 3)), fabs(gap[6]));
    }
    *position = summarise(count, distances);
    *rotation = summarise(count, angles);
}

static hlm_status compare(hlm_problem *problem, pairing *both, const hlm_options *options,
                          hlm_trajectory_error *result) {
    static const char *const alignments[] = {[HLM_ALIGN_RIGID] = "rigid",
                                             [HLM_ALIGN_SIMILARITY] = "similarity",
                                             [HLM_ALIGN_NONE] = "none"};
    drop_poses_without_values(&both->truth);
    if (both->ours.count == 0 || both->truth.count == 0)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "the %s; compare two sets of poses",
                        both->ours.count ? "truth has no pose with a value"
                                         : "problem has no poses");
    const bool in_order = both->ours.lacks_ids || both->truth.lacks_ids;
    hlm_align how = options->align;
    if (how == HLM_ALIGN_AUTO)
        how = both->ours.has_free_scale ? HLM_ALIGN_SIMILARITY : HLM_ALIGN_RIGID;
    *result = (hlm_trajectory_error){.poses = both->ours.count,
                                     .true_poses = both->truth.count,
                                     .matched_by = in_order ? "order" : "id",
                                     .alignment = alignments[how],
                                     .scale = 1};
    HLM_TRY((in_order ? match_in_order : match_by_id)(problem, both, options->lenient));
    result->matched = both->ours.count;
    if (how != HLM_ALIGN_NONE && both->ours.count < FEWEST_TO_ALIGN)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "an alignment takes %d matched poses, not %d; give more, or use align none",
                        FEWEST_TO_ALIGN, both->ours.count);
    if (how != HLM_ALIGN_NONE) result->scale = align(both, how == HLM_ALIGN_SIMILARITY);
    double *scratch = malloc((2 * (size_t)both->ours.count + 1) * sizeof *scratch);
    if (!scratch) return HLM_FAIL_MEMORY(&problem->error);
    measure(both, false, scratch, &result->position, &result->rotation);
    measure(both, true, scratch, &result->relative_position, &result->relative_rotation);
    free(scratch);
    return HLM_OK;
}

static hlm_status list_start(hlm_problem *problem, hlm_trajectory *path) {
    double *state = malloc(((size_t)problem->value_count + 1) * sizeof *state);
    if (!state) return HLM_FAIL_MEMORY(&problem->error);
    hlm_status status = hlm_start(problem, HLM_INIT_FILE, state, &problem->error);
    if (status == HLM_OK && !hlm_trajectory_of(problem, state, path))
        status = HLM_FAIL_MEMORY(&problem->error);
    free(state);
    return status;
}

hlm_status hlm_problem_trajectory_error(hlm_problem *problem, const hlm_problem *truth,
                                        const hlm_options *options, hlm_trajectory_error *error) {
    if (!problem) return HLM_BAD_INPUT;
    if (!truth)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "`truth` is NULL; pass a problem with the true poses");
    hlm_options defaults;
    pairing both = {0};
    hlm_trajectory_error ours = {0};
    hlm_status status = list_start(problem, &both.ours);
    if (status == HLM_OK)
        status = hlm_trajectory_of(truth, truth->values, &both.truth)
                     ? compare(problem, &both, hlm_options_or_defaults(options, &defaults), &ours)
                     : HLM_FAIL_MEMORY(&problem->error);
    free(both.ours.at);
    free(both.truth.at);
    HLM_TRY(status);
    if (hlm_export_struct(error, &ours, sizeof ours) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "`error` has no size; set it to sizeof *error");
}
