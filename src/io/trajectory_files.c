/* TUM and KITTI trajectories: a pose on each line, from the body to the world.
 *
 * TUM's line is a timestamp, which here is the pose's id, and x y z qx qy qz qw. KITTI's is the
 * matrix [R t] by rows, and its poses are numbered from 0. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/extrinsics.h"
#include "io/format.h"
#include "io/trajectory.h"

enum { TUM_FIELDS = 8, KITTI_FIELDS = 12 };

/* ---- Telling them from other text ---- */

/* The number of fields on the first line that has any, if that is a trajectory's; else 0. BAL
 * begins with three whole numbers, on lines of any length. */
static int32_t fields_of_trajectory(const char *head) {
    head = hlm_skip_comments(head, '#');
    if (strspn(head, "0123456789+-.") == 0) return 0;
    int32_t fields = 0, wholes = 0, counts = 0; /* of the first three: those that are above 0 */
    for (size_t length = 0; (length = strcspn(head, " \t\r\n#")) > 0; fields++) {
        const bool whole = fields == wholes && fields < 3 && strspn(head, "0123456789") == length;
        wholes += whole;
        counts += whole && strspn(head, "0") < length;
        head += length + strspn(head + length, " \t");
    }
    if (fields == TUM_FIELDS || fields == KITTI_FIELDS) return counts < 3 ? fields : 0;
    return wholes == 0 || (wholes < 3 && fields > 3) ? fields : 0;
}

/* Its reader also says what is wrong with lines of other lengths. */
static bool claims_tum(const char *head) {
    return fields_of_trajectory(head) > 0;
}

static bool claims_kitti(const char *head) {
    return fields_of_trajectory(head) == KITTI_FIELDS;
}

/* ---- Reading ---- */

static hlm_status read_numbers(hlm_scanner *scanner, int32_t count, double *numbers) {
    int32_t fields = hlm_scan_reals(scanner, count, numbers);
    if (fields < count && hlm_scan_has_field(scanner)) return hlm_scan_refuse_real(scanner);
    while (hlm_scan_word(scanner).length > 0) fields++;
    if (fields == count) return HLM_OK;
    return hlm_scan_refuse(scanner,
                           "the line has %d field%s; give each pose as TUM's %d (id x y z qx qy qz "
                           "qw) or as KITTI's %d ([R t] by rows), the same throughout",
                           fields, fields == 1 ? "" : "s", TUM_FIELDS, KITTI_FIELDS);
}

/* Digits give all 64 bits. A double such as 1.2e+01 must be whole, and small enough to be exact. */
static hlm_status read_timestamp(hlm_scanner *scanner, double as_real, uint64_t *id) {
    const char *field = scanner->at;
    if (hlm_scan_unsigned(scanner, 1, id)) return HLM_OK;
    if (as_real >= 0 && as_real < 0x1p53 && as_real == floor(as_real)) {
        *id = (uint64_t)as_real;
        return HLM_OK;
    }
    scanner->at = field;
    const hlm_quote quote = hlm_quote_word(hlm_scan_word(scanner));
    return hlm_scan_refuse(scanner,
                           "the timestamp %s is no id, and poses have no times to match it with; "
                           "begin each line with the id of its pose, as a whole number",
                           quote.text);
}

static hlm_status read_tum_line(hlm_problem *problem, hlm_scanner *scanner) {
    const char *start = scanner->at;
    double numbers[TUM_FIELDS];
    uint64_t id = 0;
    HLM_TRY(read_numbers(scanner, TUM_FIELDS, numbers));
    scanner->at = start;
    HLM_TRY(read_timestamp(scanner, numbers[0], &id));
    if (hlm_problem_find(problem, id) != HLM_NONE)
        return hlm_scan_refuse(scanner,
                               "pose %" PRIu64 " has a line further up; remove one of the two", id);
    const char *fault = hlm_fault_of_value(HLM_SE3, numbers + 1);
    if (fault) return hlm_scan_refuse(scanner, "pose %" PRIu64 " has %s", id, fault);
    return hlm_problem_add_variables(problem, HLM_SE3, 7, 1, &id, numbers + 1);
}

static hlm_status read_kitti_line(hlm_problem *problem, hlm_scanner *scanner) {
    double numbers[KITTI_FIELDS], into_body[12] = {0}, pose[7];
    HLM_TRY(read_numbers(scanner, KITTI_FIELDS, numbers));
    for (int i = 0; i < 9; i++) into_body[i] = numbers[4 * (i % 3) + i / 3];
    if (!hlm_pose_from_matrix(into_body, pose))
        return hlm_scan_refuse(scanner, "R is not a rotation; give [R t] by rows, with no scale");
    for (int i = 0; i < 3; i++) pose[i] = numbers[4 * i + 3];
    const uint64_t id = (uint64_t)problem->variable_count;
    return hlm_problem_add_variables(problem, HLM_SE3, 7, 1, &id, pose);
}

static hlm_status read_text(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source) {
    (void)options;
    while (hlm_scan_line(scanner)) {
        if (!hlm_scan_has_field(scanner)) continue;
        HLM_TRY(source->format == &hlm_tum_format ? read_tum_line(problem, scanner)
                                                  : read_kitti_line(problem, scanner));
    }
    HLM_TRY(scanner->status);
    if (problem->variable_count > 0) return HLM_OK;
    return HLM_FAIL(scanner->error, HLM_BAD_INPUT, "%s: there are no poses; give one on each line",
                    scanner->name);
}

/* ---- Writing ---- */

static void put_tum_line(hlm_output *output, const hlm_waypoint *point) {
    hlm_put_unsigned(output, 0, point->id);
    for (int i = 0; i < 7; i++) hlm_put_real(output, ' ', point->pose[i], '.');
}

static void put_kitti_line(hlm_output *output, const hlm_waypoint *point) {
    double into_body[9];
    hlm_quat_inverse_matrix(point->pose + 3, into_body);
    for (int i = 0; i < KITTI_FIELDS; i++)
        hlm_put_real(output, i ? ' ' : 0,
                     i % 4 == 3 ? point->pose[i / 4] : into_body[3 * (i % 4) + i / 4], '.');
}

static hlm_status put_path(const hlm_problem *problem, const hlm_trajectory *path, bool as_kitti,
                           hlm_output *output) {
    if (path->count == 0)
        return HLM_FAIL(output->error, HLM_BAD_INPUT,
                        "%s: the problem has no poses; choose another output format", output->name);
    for (int32_t i = 0; i < path->count; i++)
        if (!path->at[i].has_value)
            return HLM_FAIL(output->error, HLM_BAD_INPUT,
                            "%s: pose %" PRIu64 " has no value; solve the problem first",
                            output->name, path->at[i].id);
    if (as_kitti && !hlm_has_no_gaps(path))
        hlm_problem_warn(problem,
                         "%s: KITTI keeps no ids, and these have gaps; TUM would keep them",
                         output->name);
    for (int32_t i = 0; i < path->count; i++) {
        (as_kitti ? put_kitti_line : put_tum_line)(output, &path->at[i]);
        hlm_put_text(output, "\n");
    }
    return HLM_OK;
}

static hlm_status write_path(hlm_problem *problem, bool as_kitti, hlm_output *output) {
    hlm_trajectory path;
    if (!hlm_trajectory_of(problem, problem->values, &path)) return HLM_FAIL_MEMORY(output->error);
    const hlm_status status = put_path(problem, &path, as_kitti, output);
    free(path.at);
    return status;
}

static hlm_status write_tum(hlm_problem *problem, hlm_scanner *original, const void *notes,
                            hlm_output *output) {
    (void)original, (void)notes;
    return write_path(problem, false, output);
}

static hlm_status write_kitti(hlm_problem *problem, hlm_scanner *original, const void *notes,
                              hlm_output *output) {
    (void)original, (void)notes;
    return write_path(problem, true, output);
}

const hlm_file_format hlm_tum_format = {
    .claims_text = claims_tum, .read_text = read_text, .write_text = write_tum};
const hlm_file_format hlm_kitti_format = {
    .claims_text = claims_kitti, .read_text = read_text, .write_text = write_kitti};
