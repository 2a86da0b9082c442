#include "fuzz/targets.h"

#include <sys/stat.h>

#include "expression/source.h"
#include "io/colmap.h"
#include "io/market.h"
#include "support/files.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* ---- Problems ---- */

/* NULL if it is refused, which must name the file and leave nothing. */
static hlm_problem *try_reading(const char *path, const char *format, const char *lenient) {
    hlm_options *options = OPTIONS("format", format, "lenient", lenient);
    hlm_problem *problem = new_problem();
    const hlm_status status = hlm_problem_read(problem, path, options);
    hlm_options_destroy(options);
    if (status == HLM_OK) {
        assert_true(hlm_all_finite(problem->values, problem->value_count));
        return problem;
    }
    assert_int_equal(status, HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), path);
    assert_true(problem->variable_count == 0 && hlm_problem_factor_count(problem) == 0);
    hlm_problem_destroy(problem);
    return NULL;
}

/* A writer may refuse, but what it writes must be readable. NULL if it refuses. */
static hlm_problem *through_a_file(hlm_problem *problem, const char *format, const char *read_as) {
    const bool is_folder = strcmp(read_as, "colmap") == 0;
    const char *path = is_folder ? "written-model" : "written";
    hlm_options *options = OPTIONS("output-format", format, "format", read_as, "lenient", "true");
    const hlm_status status = hlm_problem_write(problem, path, options);
    hlm_problem *again = status == HLM_OK ? new_problem() : NULL;
    if (!again) assert_int_equal(status, HLM_BAD_INPUT);
    if (again && hlm_problem_read(again, path, options) != HLM_OK)
        fail_msg("%s", hlm_problem_message(again));
    if (again && is_folder) assert_int_equal(nftw(path, remove_entry, 2, FTW_DEPTH), 0);
    hlm_options_destroy(options);
    return again;
}

static void move_variables(hlm_problem *problem) {
    for (int32_t v = 0; v < problem->variable_count; v++) {
        hlm_variable *variable = &problem->variables[v];
        problem->values[variable->offset] = problem->values[variable->offset] / 2 + 0.1;
        variable->has_value = true;
    }
}

/* Poses are inverted and logarithms taken on the way, which rounds. */
static void assert_moved_alike(const hlm_problem *problem, const hlm_problem *again) {
    assert_int_equal(again->variable_count, problem->variable_count);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *ours = &problem->variables[v];
        const int32_t index = hlm_problem_find(again, ours->id);
        assert_int_not_equal(index, HLM_NONE);
        const double *value = problem->values + ours->offset;
        double size = 0;
        for (int32_t i = 0; i < ours->value_size; i++) size += fabs(value[i]);
        const bool is_exact = ours->manifold == HLM_VECTOR || ours->manifold == HLM_SE2;
        assert_all_near(again->values + again->variables[index].offset, value, 1,
                        is_exact ? 0 : 1e-6 * size);
    }
}

/* Takes over a problem that was read as `format`. To keep runs short, `choice` picks one other. */
static void write_in_every_way(hlm_problem *problem, const char *format, size_t choice) {
    static const char *const others[][2] = {
        {"g2o", "g2o"},  {"bal", "bal"},     {"bundler", "bundler"},      {"colmap-text", "colmap"},
        {"tum", "tum"},  {"kitti", "kitti"}, {"colmap-binary", "colmap"}, {"toro", "toro"},
        {"isam", "isam"}};
    const char *const *other = others[choice / 4 % HLM_COUNT_OF(others)];
    hlm_problem_destroy(through_a_file(problem, other[0], other[1]));
    move_variables(problem);
    hlm_problem *again = through_a_file(problem, "auto", format);
    if (again) assert_moved_alike(problem, again);
    if (again) assert_same_factors(problem, again);
    hlm_problem_destroy(again);
    hlm_problem_destroy(problem);
}

static void assert_comes_back(hlm_problem *problem, const char *bytes, size_t size) {
    assert_int_equal(hlm_problem_write(problem, "written", NULL), HLM_OK);
    if (!((const hlm_source *)problem->source)->notes) return; /* a trajectory is written anew */
    if (bytes[0] == '\x1f' || strncmp(bytes, "BZh", 3) == 0) return;
    size_t written_size = 0;
    char *written = load_bytes("written", &written_size);
    assert_int_equal(written_size, size);
    assert_memory_equal(written, bytes, size);
    free(written);
}

static bool try_text(const char *bytes, size_t size, const char *const *formats) {
    save_bytes("given", bytes, size);
    hlm_problem *strict = try_reading("given", "auto", "false");
    bool taken = strict != NULL;
    hlm_problem_destroy(strict);
    for (; *formats; formats++) {
        hlm_problem *problem = try_reading("given", *formats, "true");
        if (!problem) continue;
        assert_comes_back(problem, bytes, size);
        write_in_every_way(problem, *formats, size);
        taken = true;
    }
    return taken;
}

static bool try_graph(const char *bytes, size_t size) {
    static const char *const dialects[] = {"g2o", "toro", "isam"};
    return try_text(bytes, size, LIST("auto", dialects[size % 3]));
}

static bool try_bundle(const char *bytes, size_t size) {
    return try_text(bytes, size, LIST("bal", "bundler"));
}

static bool try_trajectory(const char *bytes, size_t size) {
    return try_text(bytes, size, LIST("tum", "kitti"));
}

/* The files come in this order, parted by lines of "--". A NUL anywhere makes them binary. */
static bool try_colmap(const char *bytes, size_t size) {
    static const hlm_colmap_file order[] = {HLM_COLMAP_CAMERAS, HLM_COLMAP_IMAGES,
                                            HLM_COLMAP_POINTS, HLM_COLMAP_RIGS, HLM_COLMAP_FRAMES};
    static const char parting[] = "\n--\n";
    assert_int_equal(mkdir("model", 0777), 0);
    const char *start = bytes, *end = bytes + size;
    for (int32_t i = 0; i < HLM_COLMAP_FILES && start; i++) {
        const char *stop = memmem(start, (size_t)(end - start), parting, strlen(parting));
        const hlm_colmap_path path = hlm_colmap_path_of("model", order[i], strlen(bytes) < size);
        save_bytes(path.text, start, (size_t)((stop ? stop : end) - start));
        start = stop ? stop + strlen(parting) : NULL;
    }
    hlm_problem *problem = try_reading("model", "auto", size % 4 ? "true" : "false");
    assert_int_equal(nftw("model", remove_entry, 2, FTW_DEPTH), 0);
    const bool taken = problem != NULL;
    if (taken) write_in_every_way(problem, "colmap", size);
    return taken;
}

/* ---- Matrices ---- */

/* Three lines may rightly ask for gigabytes, which would only slow the search. */
static bool has_vast_sizes(void) {
    hlm_error error;
    hlm_market_file file = {0};
    const hlm_status status = hlm_market_read_file("given", &file, &error);
    free(file.entries);
    return status == HLM_OK && (file.rows + 1.0) * (file.columns + 1.0) > 1e5;
}

static void assert_same_matrix(const hlm_matrix *a, const hlm_matrix *b) {
    assert_true(a->rows == b->rows && a->columns == b->columns && a->entries == b->entries);
    assert_int_equal(a->part, b->part);
    assert_memory_equal(a->starts, b->starts, (a->rows + 1) * sizeof(int32_t));
    assert_memory_equal(a->column_indices, b->column_indices, a->entries * sizeof(int32_t));
    assert_memory_equal(a->values, b->values, a->entries * sizeof(double));
}

/* The same file as sparse rows and as dense columns. */
static void assert_forms_agree(const hlm_matrix *a, const hlm_vectors *dense) {
    assert_true(a->rows == dense->length && a->columns == dense->count);
    const double *columns = dense->values, *values = a->values;
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t e = a->starts[row]; e < a->starts[row + 1]; e++)
            assert_true(values[e] == columns[a->column_indices[e] * dense->stride + row]);
}

static bool try_matrix(const char *bytes, size_t size) {
    save_bytes("given", bytes, size);
    if (has_vast_sizes()) return false;
    hlm_matrices *owner = NULL;
    assert_int_equal(hlm_matrices_create(&owner), HLM_OK);
    hlm_matrix a = {.size = sizeof a}, again = a;
    hlm_vectors dense = {.size = sizeof dense};
    const hlm_status status = hlm_matrices_read(owner, "given", &a);
    if (status == HLM_OK) {
        assert_int_equal(hlm_matrices_read_vectors(owner, "given", &dense), HLM_OK);
        assert_forms_agree(&a, &dense);
        assert_int_equal(hlm_matrices_write(owner, "written", &a), HLM_OK);
        assert_int_equal(hlm_matrices_read(owner, "written", &again), HLM_OK);
        assert_same_matrix(&a, &again);
    } else {
        assert_int_equal(status, HLM_BAD_INPUT);
        assert_contains(hlm_matrices_message(owner), "given");
    }
    hlm_matrices_destroy(owner);
    return status == HLM_OK;
}

/* ---- Formulas ---- */

/* With and without Jacobians, which are two programs that must give one residual. */
static void evaluate_twice(const hlm_batch *batch) {
    hlm_arena arena = {0};
    const int32_t count = HLM_MAX(batch->measurement_size, 1024), rows = batch->residual_size;
    double *numbers = HLM_NEW(&arena, double, count);
    double *alone = HLM_NEW(&arena, double, rows), *along = HLM_NEW(&arena, double, rows);
    const double **values = HLM_NEW(&arena, const double *, batch->arity);
    double **jacobians = HLM_NEW(&arena, double *, batch->arity);
    assert_false(arena.failed);
    for (int32_t i = 0; i < count; i++) numbers[i] = 0.25 + 0.125 * (i % 5);
    for (int32_t v = 0; v < batch->arity; v++) {
        values[v] = numbers + v;
        jacobians[v] = HLM_NEW(&arena, double, rows *hlm_space_steps(batch->spaces[v]));
    }
    hlm_evaluation at = {sizeof at, 1, 0, values, numbers, alone, .device = HLM_NONE};
    assert_int_equal(batch->evaluate(batch->user, &at), 0);
    at.residuals = along, at.jacobians = jacobians;
    assert_int_equal(batch->evaluate(batch->user, &at), 0);
    for (int32_t r = 0; r < rows; r++)
        assert_true(alone[r] == along[r] || (isnan(alone[r]) && isnan(along[r])));
    hlm_arena_release(&arena);
}

static bool try_formula(const char *bytes, size_t size) {
    (void)size;
    hlm_problem *problem = new_problem();
    hlm_factor_type type = 0;
    const hlm_status status = hlm_problem_define_formula(problem, bytes, &type);
    if (status == HLM_OK) {
        const hlm_batch *batch = hlm_batch_of(problem, type);
        evaluate_twice(batch);
        char *source = hlm_program_source(batch->program);
        assert_non_null(source);
        free(source);
    } else {
        assert_int_equal(status, HLM_BAD_INPUT);
        assert_contains(hlm_problem_message(problem), "formula");
    }
    hlm_problem_destroy(problem);
    return status == HLM_OK;
}

const fuzz_target FUZZ_TARGETS[FUZZ_TARGET_COUNT] = {
    {"graph", try_graph},   {"bundle", try_bundle},         {"colmap", try_colmap},
    {"matrix", try_matrix}, {"trajectory", try_trajectory}, {"formula", try_formula}};
