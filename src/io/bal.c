/* "Bundle Adjustment in the Large" (Agarwal et al., 2010): three counts, then each observation as
 * `camera point u v`, each camera as `r t f k1 k2`, and each point. */
#include <stdlib.h>

#include "io/extrinsics.h"
#include "io/rewriter.h"
#include "io/views.h"

enum { CAMERA_FIELDS = 9, POINT_FIELDS = 3, OBSERVATION_FIELDS = 4 };

static bool claims_text(const char *head) {
    head = hlm_skip_comments(head, '#');
    const size_t digits = strspn(head, "0123456789");
    return digits > 0 && (hlm_is_blank(head[digits]) || hlm_is_line_end(head[digits]));
}

static hlm_status read_all(hlm_bundle_reader *reader) {
    static const int32_t fields[] = {CAMERA_FIELDS, POINT_FIELDS, OBSERVATION_FIELDS};
    HLM_TRY(hlm_read_counts(reader, 3, fields));
    double numbers[CAMERA_FIELDS];
    reader->item = "observation";
    for (reader->index = 0; reader->index < (int64_t)reader->counts[2]; reader->index++) {
        uint64_t indices[2];
        HLM_TRY(hlm_read_wholes(reader, 2, indices));
        HLM_TRY(hlm_read_reals(reader, 2, numbers));
        HLM_TRY(hlm_keep_observation(reader, indices[0], indices[1], numbers));
    }
    const bool is_share = reader->problem->company != NULL;
    if (is_share) HLM_TRY(hlm_dealer_close(&reader->dealer, &reader->bundle));
    reader->item = "camera";
    for (reader->index = 0; reader->index < (int64_t)reader->counts[0]; reader->index++) {
        hlm_bal_camera camera;
        HLM_TRY(hlm_read_reals(reader, 6, numbers));
        HLM_TRY(hlm_read_reals(reader, 3, camera.intrinsics));
        hlm_pose_from_vector(numbers, camera.pose);
        HLM_TRY(hlm_keep_camera(reader, &camera));
    }
    reader->item = "point";
    for (reader->index = 0; reader->index < (int64_t)reader->counts[1]; reader->index++) {
        HLM_TRY(hlm_read_reals(reader, POINT_FIELDS, numbers));
        if (is_share && !hlm_is_dealt_here(&reader->dealer, (int32_t)reader->index)) continue;
        HLM_TRY(hlm_bal_add_point(&reader->bundle, reader->index, numbers));
    }
    return HLM_OK;
}

static hlm_status read_text(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source) {
    hlm_bundle_reader reader = {.problem = problem,
                                .scanner = scanner,
                                .source = source,
                                .lenient = options->lenient,
                                .lines_per_observation = 1};
    return hlm_finish_bundle(&reader, read_all(&reader));
}

static void rewrite_points(void *rewriter, int32_t count, const double *numbers) {
    hlm_rewrite_reals(rewriter, POINT_FIELDS * count, numbers);
}

static hlm_status rewrite(hlm_problem *problem, hlm_rewriter *rewriter) {
    const hlm_bundle_notes *notes = rewriter->notes;
    hlm_copy_fields(rewriter, 3 + OBSERVATION_FIELDS * notes->observation_count);
    for (int32_t c = 0; c < notes->camera_count; c++) {
        hlm_bal_camera camera;
        if (hlm_camera_moved(rewriter, c, &camera)) {
            double numbers[6];
            hlm_pose_to_vector(camera.pose, numbers);
            hlm_rewrite_reals(rewriter, 6, numbers);
        } else {
            hlm_copy_fields(rewriter, 6);
        }
        hlm_rewrite_reals(rewriter, 3, camera.intrinsics);
    }
    if (problem->company)
        HLM_TRY(hlm_gather_points(problem, notes->camera_count, notes->point_count, rewrite_points,
                                  rewriter));
    else
        for (int32_t p = 0; p < notes->point_count; p++) hlm_rewrite_point(rewriter, p);
    return hlm_rewrite_rest(rewriter);
}

static void put_column(hlm_output *output, const double *numbers, int32_t count) {
    for (int32_t i = 0; i < count; i++) hlm_put_real(output, '\n', numbers[i], '.');
}

static void put_observations(const hlm_views *list, const hlm_batch *batch, hlm_output *output) {
    for (int64_t f = 0; f < batch->count; f++) {
        double pixel[2];
        hlm_bal_pixel(list, batch, f, pixel);
        const int32_t point = list->numbers[batch->variables[(f + 1) * batch->arity - 1]];
        hlm_put_unsigned(output, '\n', (uint64_t)hlm_view_of(list, batch, f)->number);
        hlm_put_unsigned(output, ' ', (uint64_t)point);
        for (int i = 0; i < 2; i++) hlm_put_real(output, ' ', pixel[i], '.');
    }
}

static hlm_status write_views(const hlm_views *list, hlm_output *output) {
    const hlm_problem *problem = list->problem;
    HLM_TRY(hlm_check_bal_views(list, "BAL", output));
    if (list->point_count > 0 && hlm_colour_of(problem, list->points[0]))
        hlm_problem_warn(problem, "%s: BAL keeps no colours or key numbers", output->name);
    hlm_put_unsigned(output, 0, (uint64_t)list->view_count);
    hlm_put_unsigned(output, ' ', (uint64_t)list->point_count);
    hlm_put_unsigned(output, ' ', (uint64_t)hlm_problem_factor_count(problem));
    for (int32_t b = 0; b < problem->batch_count; b++)
        put_observations(list, &problem->batches[b], output);
    for (int32_t c = 0; c < list->view_count; c++) {
        hlm_bal_camera camera;
        double numbers[6];
        hlm_bal_view(list, &list->views[list->order[c]], &camera);
        hlm_pose_to_vector(camera.pose, numbers);
        put_column(output, numbers, 6);
        put_column(output, camera.intrinsics, 3);
    }
    for (int32_t p = 0; p < list->point_count; p++)
        put_column(output, hlm_values_of(problem, list->points[p]), POINT_FIELDS);
    hlm_put_text(output, "\n");
    return HLM_OK;
}

static hlm_status write_text(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    if (hlm_can_rewrite(problem, notes))
        return rewrite(problem, &(hlm_rewriter){problem, notes, original, output, NULL});
    return hlm_write_views(problem, write_views, output);
}

const hlm_file_format hlm_bal_format = {.claims_text = claims_text,
                                        .read_text = read_text,
                                        .write_text = write_text,
                                        .release_notes = free};
