/* A point cloud to look at, as ASCII PLY: the points, and then the centres of the cameras. */
#include "io/views.h"

static const uint8_t GREY[3] = {HLM_PLAIN_GREY, HLM_PLAIN_GREY, HLM_PLAIN_GREY};
static const uint8_t GREEN[3] = {0, 255, 0};

static void put_vertex(hlm_output *output, const double *position, int32_t size,
                       const uint8_t colour[3]) {
    for (int i = 0; i < 3; i++)
        hlm_put_real(output, i ? ' ' : '\n', i < size ? position[i] : 0, '.');
    for (int i = 0; i < 3; i++) hlm_put_unsigned(output, ' ', colour[i]);
}

/* Such as Bundler's unregistered cameras, which are nowhere. */
static bool lacks_focal_length(const hlm_views *list, const hlm_view *view) {
    return view->intrinsics != HLM_NONE && *hlm_values_of(list->problem, view->intrinsics) == 0;
}

static hlm_status write_views(const hlm_views *list, hlm_output *output) {
    const hlm_problem *problem = list->problem;
    uint64_t count = (uint64_t)list->point_count;
    for (int32_t i = 0; i < list->view_count; i++)
        count += !lacks_focal_length(list, &list->views[i]);
    hlm_put_text(output, "ply\nformat ascii 1.0\nelement vertex");
    hlm_put_unsigned(output, ' ', count);
    hlm_put_text(output, "\nproperty double x\nproperty double y\nproperty double z\n"
                         "property uchar red\nproperty uchar green\nproperty uchar blue\n"
                         "end_header");
    for (int32_t p = 0; p < list->point_count; p++) {
        const int32_t v = list->points[p];
        const uint8_t *colour = hlm_colour_of(problem, v);
        put_vertex(output, hlm_values_of(problem, v), problem->variables[v].value_size,
                   colour ? colour : GREY);
    }
    for (int32_t i = 0; i < list->view_count; i++) {
        const hlm_view *view = &list->views[list->order[i]];
        double pose[7];
        hlm_view_pose(list, view, pose);
        if (!lacks_focal_length(list, view)) put_vertex(output, pose, 3, GREEN);
    }
    hlm_put_text(output, "\n");
    return HLM_OK;
}

static hlm_status write_text(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    (void)original, (void)notes; /* PLY is never read */
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (!problem->variables[v].has_value)
            return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                            "%s: some variables have no values to show; solve the problem first",
                            output->name);
    return hlm_write_views(problem, write_views, output);
}

const hlm_file_format hlm_ply_format = {.write_text = write_text};
