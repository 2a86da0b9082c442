/* Bundler's v0.3: two counts, then each camera as `f k1 k2 R t`, and each point as its position,
 * its colour, a count, and that many of `camera key u v`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/extrinsics.h"
#include "io/rewriter.h"
#include "io/views.h"

enum { POSE_FIELDS = 12, CAMERA_FIELDS = 15, LEAST_POINT_FIELDS = 7, OBSERVATION_FIELDS = 4 };

static const char BANNER[] = "# Bundle file v0.3";

/* How a problem holds a camera that is 15 zeros in the file. */
static const hlm_bal_camera UNREGISTERED = {.pose[6] = 1};

static bool all_zero(const double *numbers, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (numbers[i] != 0) return false;
    return true;
}

static bool is_unregistered(const double pose[7], const double intrinsics[3]) {
    return all_zero(pose, 6) && all_zero(intrinsics, 3);
}

/* What follows the "v" of a banner among the first comments, or NULL. */
static const char *find_version(const char *head) {
    for (; *head == '#'; head += strspn(head, " \t\r\n")) {
        int length = 0;
        (void)sscanf(head, "# Bundle file v%n", &length);
        if (length > 0) return head + length;
        head += strcspn(head, "\r\n");
    }
    return NULL;
}

static bool claims_text(const char *head) {
    return find_version(head) != NULL;
}

static hlm_status read_camera(hlm_bundle_reader *reader) {
    hlm_bal_camera camera;
    double numbers[POSE_FIELDS];
    HLM_TRY(hlm_read_reals(reader, 3, camera.intrinsics));
    HLM_TRY(hlm_read_reals(reader, POSE_FIELDS, numbers));
    if (camera.intrinsics[0] == 0 && all_zero(numbers, POSE_FIELDS))
        memcpy(camera.pose, UNREGISTERED.pose, sizeof camera.pose);
    else if (!hlm_pose_from_matrix(numbers, camera.pose))
        return hlm_scan_refuse(reader->scanner,
                               "camera %" PRId64 "'s matrix is not a rotation; correct it, or give "
                               "15 zeros for an unregistered camera",
                               reader->index);
    return hlm_keep_camera(reader, &camera);
}

static hlm_status read_observation(hlm_bundle_reader *reader) {
    uint64_t camera = 0;
    double numbers[3]; /* the key, which some programs give as -1, and the pixel */
    HLM_TRY(hlm_read_wholes(reader, 1, &camera));
    HLM_TRY(hlm_read_reals(reader, 3, numbers));
    if (camera < reader->counts[0] && reader->problem->values[10 * camera + 7] == 0)
        return hlm_note_fault(reader, HLM_UNREGISTERED,
                              "point %" PRId64 " is seen by camera %" PRIu64
                              ", which is unregistered",
                              reader->index, camera);
    return hlm_keep_observation(reader, camera, (uint64_t)reader->index, numbers + 1);
}

static hlm_status read_point(hlm_bundle_reader *reader, int64_t *colours_capacity) {
    hlm_source *source = reader->source;
    double numbers[6];
    HLM_TRY(hlm_read_reals(reader, 6, numbers));
    HLM_TRY(hlm_bal_add_point(&reader->bundle, reader->index, numbers));
    const int64_t count = reader->problem->variable_count;
    if (!hlm_reserve(&source->colours, colours_capacity, count, 3))
        return HLM_FAIL_MEMORY(&reader->problem->error);
    for (int64_t i = 3 * (int64_t)source->colour_count; i < 3 * count; i++)
        source->colours[i] = (uint8_t)fmin(fmax(numbers[3 + i % 3], 0), 255);
    source->colour_count = (int32_t)count;
    uint64_t observations = 0;
    HLM_TRY(hlm_read_wholes(reader, 1, &observations));
    for (; observations > 0; observations--) HLM_TRY(read_observation(reader));
    return HLM_OK;
}

static hlm_status read_all(hlm_bundle_reader *reader) {
    static const int32_t fields[] = {CAMERA_FIELDS, LEAST_POINT_FIELDS};
    const char *version = find_version(hlm_scan_peek(reader->scanner));
    HLM_TRY(reader->scanner->status);
    if (version && strncmp(version, "0.3", strlen("0.3")) != 0)
        return HLM_FAIL(&reader->problem->error, HLM_BAD_INPUT,
                        "%s:1: this version of Bundler's format is not v0.3; export that one",
                        reader->scanner->name);
    HLM_TRY(hlm_read_counts(reader, 2, fields));
    reader->item = "camera";
    for (reader->index = 0; reader->index < (int64_t)reader->counts[0]; reader->index++)
        HLM_TRY(read_camera(reader));
    reader->item = "point";
    int64_t colours_capacity = 0;
    for (reader->index = 0; reader->index < (int64_t)reader->counts[1]; reader->index++)
        HLM_TRY(read_point(reader, &colours_capacity));
    return HLM_OK;
}

static hlm_status read_text(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source) {
    hlm_bundle_reader reader = {
        .problem = problem, .scanner = scanner, .source = source, .lenient = options->lenient};
    return hlm_finish_bundle(&reader, read_all(&reader));
}

static hlm_status rewrite(hlm_rewriter *rewriter) {
    hlm_copy_fields(rewriter, 2);
    for (int32_t c = 0; c < rewriter->notes->camera_count; c++) {
        hlm_bal_camera camera;
        const bool moved = hlm_camera_moved(rewriter, c, &camera);
        hlm_rewrite_reals(rewriter, 3, camera.intrinsics);
        if (moved) {
            double numbers[POSE_FIELDS];
            hlm_pose_to_matrix(camera.pose, numbers);
            hlm_rewrite_reals(rewriter, POSE_FIELDS, numbers);
        } else {
            hlm_copy_fields(rewriter, POSE_FIELDS);
        }
    }
    for (int32_t p = 0; p < rewriter->notes->point_count; p++) {
        hlm_rewrite_point(rewriter, p);
        hlm_copy_fields(rewriter, 3);
        hlm_copy_fields(rewriter, OBSERVATION_FIELDS * (int64_t)hlm_copy_whole(rewriter));
    }
    return hlm_rewrite_rest(rewriter);
}

static void put_rows(hlm_output *output, const double *numbers, int32_t count) {
    for (int32_t i = 0; i < count; i++) hlm_put_real(output, i % 3 ? ' ' : '\n', numbers[i], '.');
}

typedef struct {
    int32_t batch, factor;
} observation;

/* Sorts the observations by point. Point p's end at `ends[p]`, which begins as zeros. */
static void gather_tracks(const hlm_views *list, int64_t *ends, observation *tracks) {
    const hlm_problem *problem = list->problem;
    for (int32_t pass = 0; pass < 2; pass++) {
        for (int32_t b = 0; b < problem->batch_count; b++) {
            const hlm_batch *batch = &problem->batches[b];
            for (int64_t f = 0; f < batch->count; f++) {
                const int32_t point = list->numbers[batch->variables[(f + 1) * batch->arity - 1]];
                if (pass == 0)
                    ends[point + 1]++;
                else
                    tracks[ends[point]++] = (observation){b, (int32_t)f};
            }
        }
        for (int32_t p = 0; pass == 0 && p < list->point_count; p++) ends[p + 1] += ends[p];
    }
}

/* Keys count each camera's observations. */
static void put_points(const hlm_views *list, const int64_t *ends, const observation *tracks,
                       uint64_t *keys, hlm_output *output) {
    int64_t next = 0;
    for (int32_t p = 0; p < list->point_count; p++) {
        put_rows(output, hlm_values_of(list->problem, list->points[p]), 3);
        const uint8_t *colour = hlm_colour_of(list->problem, list->points[p]);
        for (int i = 0; i < 3; i++)
            hlm_put_unsigned(output, i ? ' ' : '\n', colour ? colour[i] : HLM_PLAIN_GREY);
        hlm_put_unsigned(output, '\n', (uint64_t)(ends[p] - next));
        for (; next < ends[p]; next++) {
            const hlm_batch *batch = &list->problem->batches[tracks[next].batch];
            const int32_t camera = hlm_view_of(list, batch, tracks[next].factor)->number;
            double pixel[2];
            hlm_bal_pixel(list, batch, tracks[next].factor, pixel);
            hlm_put_unsigned(output, ' ', (uint64_t)camera);
            hlm_put_unsigned(output, ' ', keys[camera]++);
            for (int i = 0; i < 2; i++) hlm_put_real(output, ' ', pixel[i], '.');
        }
    }
}

static hlm_status write_views(const hlm_views *list, hlm_output *output) {
    HLM_TRY(hlm_check_bal_views(list, "Bundler", output));
    hlm_put_text(output, BANNER);
    hlm_put_unsigned(output, '\n', (uint64_t)list->view_count);
    hlm_put_unsigned(output, ' ', (uint64_t)list->point_count);
    for (int32_t c = 0; c < list->view_count; c++) {
        hlm_bal_camera camera;
        double numbers[POSE_FIELDS] = {0};
        hlm_bal_view(list, &list->views[list->order[c]], &camera);
        if (!is_unregistered(camera.pose, camera.intrinsics))
            hlm_pose_to_matrix(camera.pose, numbers);
        put_rows(output, camera.intrinsics, 3);
        put_rows(output, numbers, POSE_FIELDS);
    }
    hlm_arena arena = {0};
    int64_t *ends = HLM_NEW_ZEROED(&arena, int64_t, list->point_count + 1);
    observation *tracks = HLM_NEW(&arena, observation, hlm_problem_factor_count(list->problem));
    uint64_t *keys = HLM_NEW_ZEROED(&arena, uint64_t, list->view_count);
    const hlm_status status = arena.failed ? HLM_FAIL_MEMORY(output->error) : HLM_OK;
    if (status == HLM_OK) {
        gather_tracks(list, ends, tracks);
        put_points(list, ends, tracks, keys, output);
        hlm_put_text(output, "\n");
    }
    hlm_arena_release(&arena);
    return status;
}

static hlm_status write_text(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    if (hlm_can_rewrite(problem, notes))
        return rewrite(&(hlm_rewriter){problem, notes, original, output, NULL});
    return hlm_write_views(problem, write_views, output);
}

const hlm_file_format hlm_bundler_format = {.claims_text = claims_text,
                                            .read_text = read_text,
                                            .write_text = write_text,
                                            .release_notes = free};
