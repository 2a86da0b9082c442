#include "io/rewriter.h"

#include <float.h>

#include "base/decimal.h"

bool hlm_can_rewrite(const hlm_problem *problem, const hlm_bundle_notes *notes) {
    return notes && problem->variable_count == notes->variable_count &&
           hlm_problem_factor_count(problem) == notes->factor_count &&
           problem->factors_revision == notes->factors_revision;
}

bool hlm_camera_moved(const hlm_rewriter *rewriter, int32_t camera, hlm_bal_camera *now) {
    memcpy(now, rewriter->problem->values + 10 * (int64_t)camera, sizeof *now);
    const double *then = rewriter->notes->poses[camera];
    bool moved = false;
    /* A solver normalises the quaternion even of a camera that it holds. */
    for (int i = 0; i < 7; i++)
        moved |= fabs(now->pose[i] - then[i]) > (i < 3 ? 0 : 2 * DBL_EPSILON);
    return moved;
}

static void copy_until(hlm_rewriter *rewriter, const char *end) {
    hlm_put(rewriter->output, rewriter->rest, (size_t)(end - rewriter->rest));
    rewriter->rest = end;
}

static bool next_line(hlm_rewriter *rewriter) {
    hlm_scanner *scanner = rewriter->scanner;
    if (scanner->line_start) {
        hlm_scan_finish_line(scanner);
        copy_until(rewriter, scanner->at);
    }
    if (scanner->status != HLM_OK || !hlm_scan_line(scanner)) return false;
    rewriter->rest = scanner->line_start;
    return true;
}

static bool next_field(hlm_rewriter *rewriter) {
    while (!rewriter->scanner->line_start || !hlm_scan_has_field(rewriter->scanner))
        if (!next_line(rewriter)) return false;
    return true;
}

void hlm_copy_fields(hlm_rewriter *rewriter, int64_t count) {
    for (; count > 0 && next_field(rewriter); count--) {
        const char *at = rewriter->scanner->at;
        while (*at > '#') at++; /* as all of a number's characters are, and no separator is */
        rewriter->scanner->at = at;
    }
}

uint64_t hlm_copy_whole(hlm_rewriter *rewriter) {
    uint64_t value = 0;
    if (next_field(rewriter)) hlm_scan_unsigned(rewriter->scanner, 1, &value);
    return value;
}

void hlm_rewrite_reals(hlm_rewriter *rewriter, int32_t count, const double *values) {
    hlm_scanner *scanner = rewriter->scanner;
    for (int32_t i = 0; i < count && next_field(rewriter); i++) {
        const char *start = scanner->at;
        double old = 0;
        hlm_scan_reals(scanner, 1, &old);
        if (old == values[i]) continue;
        copy_until(rewriter, start);
        hlm_expect_finite(rewriter->output, values[i]);
        char text[HLM_NUMBER_BYTES];
        const char *end = hlm_print_real(text, values[i], rewriter->notes->decimal_mark);
        hlm_put(rewriter->output, text, (size_t)(end - text));
        rewriter->rest = scanner->at;
    }
}

void hlm_rewrite_point(hlm_rewriter *rewriter, int32_t point) {
    const int64_t offset = 10 * (int64_t)rewriter->notes->camera_count + 3 * (int64_t)point;
    hlm_rewrite_reals(rewriter, 3, rewriter->problem->values + offset);
}

hlm_status hlm_rewrite_rest(hlm_rewriter *rewriter) {
    while (next_line(rewriter)) continue;
    return rewriter->scanner->status;
}
