/* The selected vertices and edges, as arrays. Positions are floats from an origin among them. */
#include "covariance/blocks.h"
#include "io/colmap.h"
#include "problem/bundle_ids.h"
#include "report/selection.h"

enum { MOST_ELLIPSES = 5000, MOST_NAME_BYTES = 200000, LISTED_EDGES = 10, QUATERNION_AT = 3 };

typedef struct {
    const hlm_subject *subject;
    hlm_selection shown;
    double origin[3];
    hlm_arena arena;
} scene;

static const hlm_variable *variable_at(const scene *s, int32_t vertex) {
    return &s->subject->problem->variables[s->shown.variable[vertex]];
}

static int32_t axes_of(const hlm_variable *variable) {
    return variable->manifold == HLM_SE2 ? 2 : HLM_MIN(variable->value_size, 3);
}

static bool put_moment(hlm_data *data, const char *key, scene *s, const double *state) {
    const int32_t dimension = s->shown.dimension, cameras = s->shown.is_bundle ? s->shown.poses : 0;
    float *positions = HLM_NEW(&s->arena, float, (int64_t)dimension * s->shown.count);
    float *rotations = HLM_NEW(&s->arena, float, 4 * cameras);
    if (s->arena.failed) return false;
    for (int32_t i = 0; i < s->shown.count; i++) {
        const hlm_variable *variable = variable_at(s, i);
        const double *value = state + variable->offset;
        for (int32_t k = 0; k < dimension; k++)
            positions[dimension * i + k] =
                (float)((k < axes_of(variable) ? value[k] : 0) - s->origin[k]);
        for (int32_t k = 0; k < 4 && i < cameras; k++)
            rotations[4 * i + k] = (float)value[QUATERNION_AT + k];
    }
    hlm_data_open(data, key, '{');
    hlm_data_array(data, "positions", positions, dimension * s->shown.count, sizeof(float));
    hlm_data_array(data, "rotations", rotations, 4 * cameras, sizeof(float));
    hlm_data_close(data, '}');
    return true;
}

static bool put_ids_and_colours(hlm_data *data, scene *s) {
    const int32_t points = s->shown.count - s->shown.poses;
    uint64_t *ids = HLM_NEW(&s->arena, uint64_t, s->shown.count);
    uint8_t *colours = HLM_NEW_ZEROED(&s->arena, uint8_t, 3 * points);
    if (s->arena.failed) return false;
    bool is_coloured = false;
    for (int32_t i = 0; i < s->shown.count; i++) {
        ids[i] = variable_at(s, i)->id;
        if (s->shown.is_bundle && hlm_id_is(ids[i], HLM_ID_POSE)) ids[i] = hlm_id_number(ids[i]);
        const uint8_t *colour = hlm_colour_of(s->subject->problem, s->shown.variable[i]);
        if (i < s->shown.poses || !colour) continue;
        memcpy(colours + 3 * (i - s->shown.poses), colour, 3);
        is_coloured |= colour[0] || colour[1] || colour[2];
    }
    hlm_data_array(data, "ids", ids, s->shown.count, sizeof *ids);
    if (is_coloured) hlm_data_array(data, "colours", colours, 3 * points, 1);
    return true;
}

/* A vertex, and the name of an image that was taken there. A rig has several. */
static void put_names(hlm_data *data, const scene *s) {
    const hlm_source *source = s->subject->problem->source;
    const hlm_colmap_model *model =
        source && source->format == &hlm_colmap_format ? source->notes : NULL;
    size_t bytes = 0;
    hlm_data_open(data, "names", '[');
    for (int64_t i = 0; model && i < model->images.count; i++) {
        const hlm_colmap_image *image = &model->images.at[i];
        const char *name = model->names.at + image->name;
        if (image->variable == HLM_NONE || s->shown.vertex[image->variable] == HLM_NONE) continue;
        if ((bytes += strlen(name) + 2) > MOST_NAME_BYTES) break;
        hlm_data_open(data, NULL, '[');
        hlm_data_number(data, NULL, s->shown.vertex[image->variable]);
        hlm_data_text(data, NULL, name);
        hlm_data_close(data, ']');
    }
    hlm_data_close(data, ']');
    hlm_data_number(data, "lacksNames", bytes > MOST_NAME_BYTES);
}

static void put_listed_edge(hlm_data *data, const scene *s, const hlm_shown_edge *edge) {
    const hlm_batch *batch = edge->batch;
    const int32_t *variables = batch->variables + (int64_t)edge->factor * batch->arity;
    hlm_data_open(data, NULL, '{');
    hlm_data_number(data, "chi2", edge->priority);
    if (edge->factor < batch->line_count)
        hlm_data_number(data, "line", (double)batch->lines[edge->factor]);
    hlm_data_open(data, "ids", '[');
    for (int32_t slot = 0; slot < batch->arity; slot++)
        hlm_data_id(data, NULL, s->subject->problem->variables[variables[slot]].id);
    hlm_data_close(data, ']');
    hlm_data_open(data, "ends", '[');
    for (int32_t end = 0; end < 2 && edge->ends[0] != HLM_NONE; end++)
        hlm_data_number(data, NULL, s->shown.vertex[edge->ends[end]]);
    hlm_data_close(data, ']');
    hlm_data_close(data, '}');
}

static bool put_edges(hlm_data *data, const char *key, scene *s, int32_t which) {
    const hlm_shortlist *list = &s->shown.lists[which];
    int32_t *ends = HLM_NEW(&s->arena, int32_t, 2 * list->count), count = 0;
    if (!ends) return false;
    for (const hlm_shown_edge *edge = list->edges; edge < list->edges + list->count; edge++)
        for (int32_t end = 0; end < 2 && edge->ends[0] != HLM_NONE; end++)
            ends[count++] = s->shown.vertex[edge->ends[end]];
    hlm_data_open(data, key, '{');
    hlm_data_number(data, "total", (double)list->total);
    hlm_data_array(data, "ends", ends, count, sizeof *ends);
    hlm_data_open(data, "listed", '[');
    for (int32_t i = 0; i < HLM_MIN(list->count, LISTED_EDGES) && which != HLM_PLAIN_EDGES; i++)
        put_listed_edge(data, s, &list->edges[i]);
    hlm_data_close(data, ']');
    hlm_data_close(data, '}');
    return true;
}

/* Poses come first where there is no room for all. */
static int32_t request_marginals(const scene *s, hlm_block_request *requests, int64_t *numbers) {
    const int32_t poses = s->shown.poses, points = s->shown.count - poses;
    const int32_t for_poses = HLM_MIN(poses, HLM_MAX(MOST_ELLIPSES / 2, MOST_ELLIPSES - points));
    int32_t count = 0;
    for (int32_t i = 0; i < s->shown.count; i++) {
        if (i < poses ? !hlm_is_sampled(i, poses, for_poses)
                      : !hlm_is_sampled(i - poses, points, MOST_ELLIPSES - for_poses))
            continue;
        const int32_t v = s->shown.variable[i], steps = hlm_variable_steps(variable_at(s, i));
        requests[count++] = (hlm_block_request){.variable = v, .other = v, .at = *numbers};
        *numbers += steps * steps;
    }
    return count;
}

/* The covariance of each position, in the world's axes, as 3 x 3. */
static hlm_status put_ellipses(hlm_data *data, scene *s, hlm_error *error) {
    const hlm_subject *subject = s->subject;
    hlm_block_request *requests = HLM_NEW(&s->arena, hlm_block_request, MOST_ELLIPSES);
    if (!requests) return HLM_FAIL_MEMORY(error);
    int64_t numbers = 0;
    const int32_t count = request_marginals(s, requests, &numbers);
    double *marginals = HLM_NEW(&s->arena, double, numbers);
    int32_t *vertices = HLM_NEW(&s->arena, int32_t, count);
    float *entries = HLM_NEW_ZEROED(&s->arena, float, 9 * count);
    if (s->arena.failed) return HLM_FAIL_MEMORY(error);
    if (hlm_fill_blocks(subject->posterior, HLM_WORLD_FRAME, HLM_WHOLE_COVARIANCE, count, requests,
                        subject->finding, marginals) != HLM_OK)
        return HLM_FAIL_MEMORY(error); /* all that marginals can lack */
    for (int32_t i = 0; i < count; i++) {
        const hlm_variable *variable = &subject->problem->variables[requests[i].variable];
        vertices[i] = s->shown.vertex[requests[i].variable];
        for (int32_t r = 0; r < axes_of(variable); r++)
            for (int32_t c = 0; c < axes_of(variable); c++)
                entries[9 * i + 3 * r + c] =
                    (float)marginals[requests[i].at + r * hlm_variable_steps(variable) + c];
    }
    hlm_data_open(data, "ellipses", '{');
    hlm_data_text(data, "gauge", subject->posterior_gauge);
    hlm_data_array(data, "vertices", vertices, count, sizeof *vertices);
    hlm_data_array(data, "covariances", entries, 9 * count, sizeof *entries);
    hlm_data_close(data, '}');
    return HLM_OK;
}

static void put_sizes(hlm_data *data, const scene *s) {
    const hlm_batch *bal = hlm_batch_of(s->subject->problem, HLM_REPROJECTION(HLM_CAMERA_BAL));
    hlm_data_number(data, "dimension", s->shown.dimension);
    hlm_data_number(data, "isBundle", s->shown.is_bundle);
    hlm_data_number(data, "forward", bal && bal->count > 0 ? -1 : 1); /* along a camera's z */
    hlm_data_number(data, "allPoses", s->shown.all_poses);
    hlm_data_number(data, "allPoints", s->shown.all_points);
    hlm_data_number(data, "poses", s->shown.poses);
    hlm_data_number(data, "points", s->shown.count - s->shown.poses);
    hlm_data_open(data, "origin", '[');
    for (int32_t k = 0; k < s->shown.dimension; k++) hlm_data_number(data, NULL, s->origin[k]);
    hlm_data_close(data, ']');
}

static hlm_status put_scene(hlm_data *data, scene *s, hlm_error *error) {
    const hlm_subject *subject = s->subject;
    if (!hlm_select_shown(subject, &s->arena, &s->shown)) return HLM_FAIL_MEMORY(error);
    for (int32_t k = 0; s->shown.count > 0 && k < axes_of(variable_at(s, 0)); k++)
        s->origin[k] = subject->after.state[variable_at(s, 0)->offset + k];
    hlm_data_open(data, "scene", '{');
    put_sizes(data, s);
    put_names(data, s);
    hlm_data_array(data, "isJoined", s->shown.is_joined, s->shown.poses, 1);
    if ((subject->before.state && !put_moment(data, "before", s, subject->before.state)) ||
        !put_moment(data, "after", s, subject->after.state) || !put_ids_and_colours(data, s) ||
        !put_edges(data, "plain", s, HLM_PLAIN_EDGES) ||
        !put_edges(data, "high", s, HLM_HIGH_EDGES) ||
        !put_edges(data, "rejected", s, HLM_REJECTED_EDGES) ||
        !put_edges(data, "worst", s, HLM_WORST_EDGES))
        return HLM_FAIL_MEMORY(error);
    if (subject->posterior) HLM_TRY(put_ellipses(data, s, error));
    hlm_data_close(data, '}');
    return HLM_OK;
}

hlm_status hlm_put_scene(hlm_data *data, const hlm_subject *subject, hlm_error *error) {
    scene s = {.subject = subject};
    const hlm_status status = put_scene(data, &s, error);
    hlm_arena_release(&s.arena);
    return status;
}
