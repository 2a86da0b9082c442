/* Reading and writing problems: finding the format, and what is the same for every one. */
#include <helmert_private.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/input.h"
#include "io/market.h"
#include "io/matrices.h"
#include "io/rewriter.h"
#include "problem/reprojections.h"

static const hlm_file_format *const FORMATS[HLM_FORMAT_COUNT] = {
    [HLM_FORMAT_G2O] = &hlm_g2o_format,         [HLM_FORMAT_BAL] = &hlm_bal_format,
    [HLM_FORMAT_BUNDLER] = &hlm_bundler_format, [HLM_FORMAT_COLMAP] = &hlm_colmap_format,
    [HLM_FORMAT_PLY] = &hlm_ply_format,         [HLM_FORMAT_TUM] = &hlm_tum_format,
    [HLM_FORMAT_KITTI] = &hlm_kitti_format,     [HLM_FORMAT_TORO] = &hlm_toro_format,
    [HLM_FORMAT_ISAM] = &hlm_isam_format,
};

static const struct {
    const char *ending;
    hlm_format format;
} ENDINGS[] = {{".g2o", HLM_FORMAT_G2O},    {".toro", HLM_FORMAT_TORO}, {".isam", HLM_FORMAT_ISAM},
               {".bal", HLM_FORMAT_BAL},    {".ply", HLM_FORMAT_PLY},   {".tum", HLM_FORMAT_TUM},
               {".kitti", HLM_FORMAT_KITTI}};

static void release_source(void *pointer) {
    hlm_source *source = pointer;
    hlm_transcript_release(&source->text);
    if (source->notes) source->format->release_notes(source->notes);
    free(source->colours);
    free(source);
}

typedef struct {
    const hlm_problem *problem;
    hlm_input input;
    hlm_transcript *text; /* NULL for a matrix, which is not written back */
} file_reading;

/* Where a Matrix Market file goes. Without an owner it is refused. */
typedef struct {
    hlm_matrices *owner;
    hlm_matrix *matrix;
} matrix_place;

static hlm_status read_and_keep(void *context, hlm_bytes *to, hlm_error *error) {
    file_reading *reading = context;
    const char *start = to->at;
    HLM_TRY(hlm_input_read(&reading->input, to, error));
    const hlm_problem *problem = reading->problem;
    if (reading->text && hlm_leads(problem->company) &&
        !hlm_transcript_append(reading->text, start, (size_t)(to->at - start)))
        return HLM_FAIL_MEMORY(error);
    if (problem->on_read)
        problem->on_read(problem->read_user, reading->input.position, reading->input.total);
    return HLM_OK;
}

static hlm_status check_path(hlm_problem *problem, const char *path) {
    if (path && *path) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "the file has no name; give a path, or -");
}

/* g2o's reader takes what no other claims, and says what is wrong with it. */
static const hlm_file_format *format_of_text(hlm_scanner *scanner, const char *path) {
    static const hlm_file_format *const strictest_first[] = {&hlm_bundler_format, &hlm_kitti_format,
                                                             &hlm_tum_format, &hlm_bal_format};
    const char *head = hlm_scan_peek(scanner);
    const hlm_file_format *format = &hlm_g2o_format;
    for (int32_t i = 0; i < HLM_COUNT_OF(strictest_first) && format == &hlm_g2o_format; i++)
        if (strictest_first[i]->claims_text(head)) format = strictest_first[i];
    /* A trajectory that begins with whole numbers can pass for BAL. */
    if (format == &hlm_bal_format && hlm_has_ending(path, ".tum")) return &hlm_tum_format;
    if (format == &hlm_bal_format && hlm_has_ending(path, ".kitti")) return &hlm_kitti_format;
    return format;
}

static hlm_status read_matrix(hlm_scanner *scanner, const hlm_source *source, matrix_place place) {
    ((file_reading *)scanner->source)->text = NULL;
    if (place.owner && !source->format)
        return hlm_matrices_scan(place.owner, scanner, place.matrix);
    return HLM_FAIL(scanner->error, HLM_BAD_INPUT,
                    "%s: this is a Matrix Market file, not a pose graph or a bundle; give it to "
                    "helmert linsolve",
                    scanner->name);
}

static hlm_status refuse_sharing(hlm_problem *problem, const hlm_file_format *format,
                                 const char *path) {
    const bool is_bundle = format == &hlm_bundler_format || format == &hlm_colmap_format;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "%s: ranks share only BAL files; %s", path,
                    is_bundle ? "make one with helmert convert"
                              : "for a pose graph, use helmert in one process");
}

static hlm_status scan_text(hlm_problem *problem, const char *path, hlm_scanner *scanner,
                            const hlm_options *options, matrix_place place) {
    hlm_source *source = problem->source;
    const bool is_matrix = hlm_market_claims(hlm_scan_peek(scanner));
    HLM_TRY(scanner->status);
    if (is_matrix) return read_matrix(scanner, source, place);
    if (!source->format) source->format = format_of_text(scanner, path);
    if (problem->company && source->format != &hlm_bal_format)
        return refuse_sharing(problem, source->format, path);
    const hlm_status status = source->format->read_text(problem, scanner, options, source);
    source->decimal_mark = scanner->decimal_mark;
    if (status != HLM_BAD_INPUT || !hlm_has_ending(path, ".mtx")) return status;
    return HLM_FAIL(scanner->error, status,
                    "%s; or if this is a matrix, begin it with a Matrix Market banner",
                    scanner->error->text);
}

static hlm_status read_text(hlm_problem *problem, const char *path, const hlm_options *options,
                            matrix_place place) {
    hlm_source *source = problem->source;
    hlm_error *error = &problem->error;
    file_reading reading = {.problem = problem, .text = &source->text};
    hlm_status status = hlm_input_open(&reading.input, path, error);
    hlm_scanner scanner = {
        .name = reading.input.name, .read = read_and_keep, .source = &reading, .error = error};
    if (reading.input.codec.compression == HLM_PLAIN) source->text_bytes = reading.input.total;
    if (status == HLM_OK) status = scan_text(problem, path, &scanner, options, place);
    hlm_scanner_release(&scanner);
    hlm_input_close(&reading.input);
    return status;
}

/* Each rank would get a part of its text, or wait for a writer that has gone. */
static bool names_a_stream(const char *path) {
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

static hlm_status read_any(hlm_problem *problem, const char *path, const hlm_options *options,
                           matrix_place place) {
    hlm_error *error = &problem->error;
    if (problem->company && names_a_stream(path))
        return HLM_FAIL(
            error, HLM_BAD_INPUT,
            "%s: ranks cannot share a pipe or standard input; name a file that all can read", path);
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    hlm_source *source = calloc(1, sizeof *source);
    if (!source) return HLM_FAIL_MEMORY(error);
    problem->source = source;
    problem->release_source = release_source;

    source->format = FORMATS[options->format];
    for (int32_t i = 0; i < HLM_FORMAT_COUNT && !source->format; i++)
        if (FORMATS[i] && FORMATS[i]->claims_path && FORMATS[i]->claims_path(path))
            source->format = FORMATS[i];
    if (!source->format || !source->format->read_path)
        return read_text(problem, path, options, place);
    if (problem->company) return refuse_sharing(problem, source->format, path);
    return source->format->read_path(problem, path, options, source);
}

static hlm_status read_file(hlm_problem *problem, const char *path, const hlm_options *options,
                            matrix_place place) {
    if (!problem) return HLM_BAD_INPUT;
    const bool is_empty = problem->variable_count == 0;
    hlm_status status = is_empty ? check_path(problem, path)
                                 : HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                                            "the problem is not empty; read into a new one");
    if (status == HLM_OK) status = read_any(problem, path, options, place);
    status = hlm_conclude(problem->company, status, &problem->error);
    const bool is_matrix = place.owner && place.matrix->starts;
    if ((status != HLM_OK || is_matrix) && is_empty) hlm_problem_clear(problem);
    return status;
}

hlm_status hlm_problem_read(hlm_problem *problem, const char *path, const hlm_options *options) {
    return read_file(problem, path, options, (matrix_place){0});
}

hlm_status hlm_problem_read_or_matrix(hlm_problem *problem, const char *path,
                                      const hlm_options *options, hlm_matrices *owner,
                                      hlm_matrix *matrix) {
    if (!problem) return HLM_BAD_INPUT;
    if (!owner || !matrix || matrix->size < sizeof *matrix)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "the owner or the matrix is NULL, or the matrix's `size` is too small; "
                        "create an owner, and set `size` to sizeof *matrix");
    matrix->starts = NULL;
    return read_file(problem, path, options, (matrix_place){owner, matrix});
}

static bool names_a_folder(const char *path) {
    struct stat about;
    return path[strlen(path) - 1] == '/' ||
           (strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

static const hlm_file_format *format_to_write(const hlm_problem *problem, const char *path,
                                              hlm_format asked) {
    if (asked == HLM_FORMAT_COLMAP_TEXT || asked == HLM_FORMAT_COLMAP_BINARY)
        asked = HLM_FORMAT_COLMAP;
    if (asked != HLM_FORMAT_AUTO) return FORMATS[asked];
    if (hlm_is_bundle(problem) && names_a_folder(path)) return FORMATS[HLM_FORMAT_COLMAP];
    for (int32_t i = 0; i < HLM_COUNT_OF(ENDINGS); i++)
        if (hlm_has_ending(path, ENDINGS[i].ending)) return FORMATS[ENDINGS[i].format];
    const hlm_source *source = problem->source;
    if (source) return source->format;
    return FORMATS[hlm_is_bundle(problem) ? HLM_FORMAT_BAL : HLM_FORMAT_G2O];
}

static hlm_status write_any(hlm_problem *problem, const char *path, const hlm_options *options) {
    HLM_TRY(check_path(problem, path));
    hlm_error *error = &problem->error;
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    const hlm_file_format *format = format_to_write(problem, path, options->output_format);
    if (!format) return HLM_FAIL(error, HLM_UNAVAILABLE, "this format has no writer; use another");
    static const hlm_source no_file;
    const hlm_source *source = problem->source;
    if (!source || source->format != format) source = &no_file;
    if (problem->company) {
        const hlm_bundle_notes *notes = format == &hlm_bal_format ? source->notes : NULL;
        if (!notes || !hlm_can_rewrite(problem, notes))
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s: ranks write only the BAL file that they read, with new values; "
                            "end the name in .bal, and convert that",
                            path);
        if (!hlm_leads(problem->company))
            return hlm_gather_points(problem, notes->camera_count, notes->point_count, NULL, NULL);
    }
    if (format->write_path) return format->write_path(problem, path, options, source->notes);

    hlm_replay replay = hlm_transcript_replay(&source->text);
    hlm_scanner original = {
        .name = "the input", .read = hlm_replay_read, .source = &replay, .error = error};
    original.decimal_mark = source->decimal_mark;
    hlm_output output;
    hlm_status status = hlm_output_open(&output, path, error);
    if (status == HLM_OK) status = format->write_text(problem, &original, source->notes, &output);
    hlm_scanner_release(&original);
    return hlm_output_close(&output, status);
}

hlm_status hlm_problem_write(hlm_problem *problem, const char *path, const hlm_options *options) {
    if (!problem) return HLM_BAD_INPUT;
    return hlm_conclude(problem->company, write_any(problem, path, options), &problem->error);
}
