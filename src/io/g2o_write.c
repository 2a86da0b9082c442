/* Writes the text that was read again, changing only the lines that no longer match the problem.
 *
 * Vertices that had no line go before the first line that could name them, where g2o needs them.
 * New edges follow the text, and new FIX lines come last, since GTSAM reads no edge after one. A
 * problem that was not read is the case with no text. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/dialects.h"
#include "problem/information.h"
#include "problem/reprojections.h"
#include "problem/start.h"

/* Edges share a line with an equal offset among this many. Robots have few sensors. */
enum { KNOWN_OFFSETS = 64 };

/* Bits per variable. */
enum { HAS_FIX_LINE = 1, HAS_FACTOR = 2 };

typedef struct {
    const hlm_problem *problem;
    const hlm_g2o_notes *notes;
    hlm_scanner *scanner;
    hlm_output *output;
    char decimal_mark;
    const char *line_ending;
    bool line_is_open; /* the text's last line had no ending */

    bool is_conversion; /* then there is no text, and only the dialect's own records will do */
    double *start;      /* of all variables, where each must have a line; else NULL */
    uint8_t *flags;
    const hlm_variable **missing; /* those that still need a vertex line, by id */
    int32_t missing_count;
    int32_t factors_written[HLM_BUILT_IN_TYPES];
    hlm_g2o_offset known[KNOWN_OFFSETS]; /* with unit quaternions */
    int64_t known_count;
    uint64_t next_offset_id;
} g2o_writer;

static hlm_status check_factors(const hlm_batch *batch, hlm_dialect dialect, const char *name,
                                hlm_error *error) {
    if (batch->count == 0 || hlm_g2o_edge_record(dialect, batch->type)) return HLM_OK;
    const hlm_g2o_record *in_g2o = hlm_g2o_edge_record(HLM_DIALECT_G2O, batch->type);
    if (in_g2o)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s: %s has no record like %s, of which there are %d; write g2o", name,
                        hlm_dialect_name(dialect), in_g2o->tag, batch->count);
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "%s: %s has no record for %sfactors of type %d; save the estimate with "
                    "hlm_problem_get_values",
                    name, hlm_dialect_name(dialect),
                    batch->evaluate                    ? "your own "
                    : hlm_is_registration(batch->type) ? "the registration "
                                                       : "",
                    batch->type);
}

hlm_status hlm_g2o_check_writable(const hlm_problem *problem, hlm_dialect dialect, const char *name,
                                  hlm_error *error) {
    const char *format = hlm_dialect_name(dialect);
    if (hlm_is_bundle(problem))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s: %s has no record for a bundle's cameras; write BAL, Bundler or COLMAP",
                        name, format);
    for (int32_t b = 0; b < problem->batch_count; b++)
        HLM_TRY(check_factors(&problem->batches[b], dialect, name, error));
    const hlm_variable *partly_fixed = hlm_first_partly_fixed(problem);
    if (partly_fixed)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s: %s cannot fix single components, as of variable %" PRIu64
                        "; release them before writing",
                        name, format, partly_fixed->id);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        if (!hlm_g2o_vertex_record(dialect, variable->manifold, variable->value_size))
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s: %s has no record for variable %" PRIu64 ", a %s of %d; save the "
                            "estimate with hlm_problem_get_values",
                            name, format, variable->id,
                            variable->manifold == HLM_SIM3   ? "similarity"
                            : hlm_variable_is_pose(variable) ? "rotation"
                                                             : "vector",
                            variable->value_size);
    }
    return HLM_OK;
}

static bool same_bits(const double *a, const double *b, int32_t count) {
    return memcmp((const char *)a, (const char *)b, (size_t)count * sizeof *a) == 0;
}

/* ---- New lines ---- */

static void put_reals(g2o_writer *writer, char separator, const double *numbers, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        hlm_put_real(writer->output, separator, numbers[i], writer->decimal_mark);
}

static void begin_line(g2o_writer *writer, const char *tag) {
    if (writer->line_is_open) hlm_put_text(writer->output, writer->line_ending);
    writer->line_is_open = false;
    hlm_put_text(writer->output, tag);
}

/* From the values that a problem holds. */
static void put_values(g2o_writer *writer, char separator, const hlm_g2o_record *record,
                       const double *values) {
    double numbers[HLM_MAX_POSE_VALUES];
    int32_t count = record->value_count;
    memcpy(numbers, values, (size_t)count * sizeof *values);
    if (hlm_g2o_is_logarithm(record)) hlm_sim3_log(values, numbers);
    if (record->origin != HLM_FROM_G2O) {
        hlm_to_dialect(record, writer->notes->dialect, numbers);
        count = hlm_older_value_count(record);
    }
    put_reals(writer, separator, numbers, count);
}

/* Of a vertex or an offset. */
static void put_line(g2o_writer *writer, const hlm_g2o_record *record, uint64_t id,
                     const double *values) {
    begin_line(writer, record->tag);
    hlm_put_unsigned(writer->output, ' ', id);
    put_values(writer, ' ', record, values);
    if (hlm_g2o_is_logarithm(record)) hlm_put_text(writer->output, " 1 1 0 0"); /* g2o's default */
    hlm_put_text(writer->output, writer->line_ending);
}

static void put_missing_vertices(g2o_writer *writer) {
    for (int32_t i = 0; i < writer->missing_count; i++) {
        const hlm_variable *variable = writer->missing[i];
        const hlm_g2o_record *record =
            hlm_g2o_vertex_record(writer->notes->dialect, variable->manifold, variable->value_size);
        if (!record)
            record =
                hlm_g2o_vertex_record(HLM_DIALECT_G2O, variable->manifold, variable->value_size);
        const double *values =
            variable->has_value || !writer->start ? writer->problem->values : writer->start;
        put_line(writer, record, variable->id, values + variable->offset);
    }
    writer->missing_count = 0;
}

static hlm_g2o_offset *remember_offset(g2o_writer *writer, uint64_t id, const double *pose) {
    hlm_g2o_offset *slot = &writer->known[writer->known_count++ % KNOWN_OFFSETS];
    slot->id = id;
    memcpy(slot->pose, pose, sizeof slot->pose);
    return slot;
}

/* The id of an offset with this pose, which gets a line if it has none. */
static uint64_t offset_id_for(g2o_writer *writer, const double *pose) {
    for (int64_t i = 0; i < HLM_MIN(writer->known_count, KNOWN_OFFSETS); i++)
        if (same_bits(writer->known[i].pose, pose, HLM_G2O_OFFSET_SIZE)) return writer->known[i].id;
    while (hlm_id_map_find(&writer->notes->offset_ids, writer->next_offset_id) != HLM_NONE)
        writer->next_offset_id++;
    put_line(writer, hlm_g2o_offset_record(), writer->next_offset_id, pose);
    return remember_offset(writer, writer->next_offset_id++, pose)->id;
}

static hlm_status put_older_edge(g2o_writer *writer, const hlm_g2o_record *edge, uint64_t ids[2],
                                 const double *measurement, const double *information) {
    double numbers[HLM_G2O_MAX_NUMBERS];
    memcpy(numbers, measurement, (size_t)edge->value_count * sizeof *numbers);
    memcpy(numbers + edge->value_count, information,
           (size_t)edge->information_count * sizeof *numbers);
    if (!hlm_to_dialect(edge, writer->notes->dialect, numbers))
        return HLM_FAIL(writer->output->error, HLM_BAD_INPUT,
                        "%s: the edge from %" PRIu64 " to %" PRIu64 " is pitched by a right angle, "
                        "where iSAM cannot weigh roll and yaw; write TORO or g2o",
                        writer->output->name, ids[0], ids[1]);
    if (edge->kind == HLM_SE2_POINT) ids[1] -= writer->notes->landmark_shift;
    begin_line(writer, edge->tag);
    for (int32_t i = 0; i < 2; i++) hlm_put_unsigned(writer->output, ' ', ids[i]);
    put_reals(writer, ' ', numbers, hlm_older_value_count(edge) + edge->information_count);
    return HLM_OK;
}

/* Writes the next factor of the edge's type, without a line ending. */
static hlm_status put_edge(g2o_writer *writer, const hlm_g2o_record *edge) {
    static const double unused_offset[HLM_G2O_OFFSET_SIZE] = {0, 0, 0, 0, 0, 0, 1};
    const hlm_batch *batch = &writer->problem->batches[edge->kind];
    const int64_t factor = writer->factors_written[edge->kind]++;
    const double *measurement = hlm_measurement_of(batch, factor);
    uint64_t ids[HLM_G2O_MAX_IDS] = {0};
    for (int32_t i = 0; i < batch->arity; i++)
        ids[i] = writer->problem->variables[batch->variables[factor * batch->arity + i]].id;
    const double *information = batch->information + factor * edge->information_count;
    if (edge->origin != HLM_FROM_G2O)
        return put_older_edge(writer, edge, ids, measurement, information);
    if (edge->id_count > batch->arity)
        ids[batch->arity] =
            offset_id_for(writer, hlm_g2o_uses_offset(edge, batch) ? measurement + edge->value_count
                                                                   : unused_offset);
    begin_line(writer, edge->tag);
    for (int32_t i = 0; i < edge->id_count; i++) hlm_put_unsigned(writer->output, ' ', ids[i]);
    put_values(writer, ' ', edge, measurement);
    put_reals(writer, ' ', information, edge->information_count);
    return HLM_OK;
}

static hlm_status put_additions(g2o_writer *writer) {
    const hlm_problem *problem = writer->problem;
    put_missing_vertices(writer);
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_g2o_record *edge = hlm_g2o_edge_record(writer->notes->dialect, type);
        /* New ids in the dialect's records could change the shift that a reader finds. */
        if (!edge || writer->notes->landmark_shift > 0)
            edge = hlm_g2o_edge_record(HLM_DIALECT_G2O, type);
        while (writer->factors_written[type] < problem->batches[type].count) {
            HLM_TRY(put_edge(writer, edge));
            hlm_put_text(writer->output, writer->line_ending);
        }
    }
    if (writer->is_conversion && writer->notes->dialect != HLM_DIALECT_G2O) return HLM_OK;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (!problem->variables[v].fixed || writer->flags[v] & HAS_FIX_LINE) continue;
        begin_line(writer, "FIX");
        hlm_put_unsigned(writer->output, ' ', problem->variables[v].id);
        hlm_put_text(writer->output, writer->line_ending);
    }
    return HLM_OK;
}

/* ---- Lines of the text. `*rest` is where the part that has not been written begins. ---- */

static void copy_until(g2o_writer *writer, const char **rest, const char *end) {
    hlm_put(writer->output, *rest, (size_t)(end - *rest));
    *rest = end;
}

static hlm_status update_vertex(g2o_writer *writer, const hlm_g2o_record *record,
                                const char **rest) {
    const hlm_problem *problem = writer->problem;
    hlm_g2o_record up_to_values = *record;
    up_to_values.information_count = 0;
    hlm_g2o_fields fields;
    HLM_TRY(hlm_g2o_scan_fields(writer->scanner, &up_to_values, writer->notes, &fields));
    const double *value =
        problem->values + problem->variables[hlm_problem_find(problem, fields.ids[0])].offset;
    double room[HLM_MAX_POSE_VALUES];
    if (hlm_same_numbers(value, hlm_g2o_values(record, fields.numbers, room),
                         hlm_g2o_value_size(record)))
        return HLM_OK;
    copy_until(writer, rest, fields.after_ids);
    put_values(writer, *fields.after_ids, record, value);
    *rest = writer->scanner->at;
    return HLM_OK;
}

/* Whether reading the fields gives the numbers of the next factor of their type. */
static bool edge_is_current(const g2o_writer *writer, const hlm_g2o_record *edge,
                            hlm_g2o_fields *fields) {
    const hlm_batch *batch = &writer->problem->batches[edge->kind];
    const int64_t factor = writer->factors_written[edge->kind];
    double measurement[HLM_MAX_MEASUREMENT], scratch[HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
    memmove(measurement, hlm_g2o_values(edge, fields->numbers, measurement),
            (size_t)hlm_g2o_value_size(edge) * sizeof(double));
    if (hlm_g2o_uses_offset(edge, batch))
        hlm_g2o_find_offset(writer->notes, fields->ids[batch->arity],
                            measurement + edge->value_count);
    const hlm_factor_shape shape = hlm_shape_of(edge->kind);
    hlm_normalise_measurement(&shape, measurement);
    double *information = fields->numbers + edge->value_count;
    if (!hlm_information_is_semidefinite(batch->residual_size, information, scratch))
        hlm_information_repair(batch->residual_size, information);
    return same_bits(measurement, hlm_measurement_of(batch, factor), batch->measurement_size) &&
           same_bits(information, batch->information + factor * edge->information_count,
                     edge->information_count);
}

static hlm_status update_edge(g2o_writer *writer, const hlm_g2o_record *edge, const char **rest) {
    const bool may_differ = writer->problem->factors_revision != writer->notes->factors_revision;
    hlm_g2o_fields fields;
    if (may_differ)
        HLM_TRY(hlm_g2o_scan_fields(writer->scanner, edge, writer->notes, &fields));
    else
        hlm_scan_unsigned(writer->scanner, edge->id_count, fields.ids);
    if (hlm_g2o_is_self_edge(&writer->problem->batches[edge->kind], &fields)) return HLM_OK;
    if (!may_differ || edge_is_current(writer, edge, &fields)) {
        writer->factors_written[edge->kind]++;
        return HLM_OK;
    }
    HLM_TRY(put_edge(writer, edge));
    *rest = writer->scanner->at;
    return HLM_OK;
}

static bool had_vertex_line(const hlm_g2o_notes *notes, int32_t variable) {
    return variable < notes->variable_count && notes->has_vertex_line[variable];
}

/* Drops the ids that have been released, and returns whether any are left. */
static bool update_fix(g2o_writer *writer, const char **rest) {
    const hlm_problem *problem = writer->problem;
    hlm_scanner *scanner = writer->scanner;
    const char *first_id = scanner->at;
    bool any_left = false;
    uint64_t id = 0;
    while (hlm_scan_unsigned(scanner, 1, &id)) {
        const int32_t v = hlm_problem_find(problem, id);
        any_left |= v == HLM_NONE || problem->variables[v].fixed;
        if (v == HLM_NONE) continue;
        writer->flags[v] |= HAS_FIX_LINE;
        if (!had_vertex_line(writer->notes, v)) put_missing_vertices(writer);
    }
    scanner->at = first_id;
    for (const char *field = first_id; any_left && hlm_scan_unsigned(scanner, 1, &id);
         field = scanner->at) {
        const int32_t v = hlm_problem_find(problem, id);
        if (v == HLM_NONE || problem->variables[v].fixed) continue;
        copy_until(writer, rest, field);
        *rest = scanner->at;
    }
    return any_left;
}

static hlm_status update_line(g2o_writer *writer) {
    hlm_scanner *scanner = writer->scanner;
    const char *rest = scanner->line_start;
    copy_until(writer, &rest, scanner->at); /* a byte-order mark stays ahead of added lines */
    const hlm_g2o_record *record = hlm_g2o_record_of_tag(hlm_scan_word(scanner));
    if (record->role == HLM_G2O_VERTEX) HLM_TRY(update_vertex(writer, record, &rest));
    if (record->role == HLM_G2O_FIX && !update_fix(writer, &rest)) return HLM_OK;
    if (record->role == HLM_G2O_EDGE) {
        put_missing_vertices(writer);
        HLM_TRY(update_edge(writer, record, &rest));
    }
    const char *ending = hlm_scan_finish_line(scanner);
    writer->line_is_open = ending == scanner->at;
    copy_until(writer, &rest, scanner->at);
    return writer->output->status;
}

static int compare_ids(const void *a, const void *b) {
    const uint64_t left = (*(const hlm_variable *const *)a)->id;
    const uint64_t right = (*(const hlm_variable *const *)b)->id;
    return (left > right) - (left < right);
}

/* A variable with no value gets no line, so that it still has none when it is read, unless
 * nothing else in the file would name it. */
static void list_missing_vertices(g2o_writer *writer) {
    const hlm_problem *problem = writer->problem;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + HLM_BUILT_IN_TYPES;
         batch++)
        for (int64_t i = 0; i < (int64_t)batch->count * batch->arity; i++)
            writer->flags[batch->variables[i]] = HAS_FACTOR;
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (!had_vertex_line(writer->notes, v) &&
            (problem->variables[v].has_value || writer->start || !(writer->flags[v] & HAS_FACTOR)))
            writer->missing[writer->missing_count++] = &problem->variables[v];
    qsort(writer->missing, (size_t)writer->missing_count, sizeof(hlm_variable *), compare_ids);
}

/* TORO drops an edge whose vertices have no lines. */
static hlm_status find_start(g2o_writer *writer) {
    const hlm_problem *problem = writer->problem;
    if (!writer->is_conversion || writer->notes->dialect != HLM_DIALECT_TORO ||
        hlm_has_all_values(problem))
        return HLM_OK;
    writer->start = malloc((size_t)problem->value_count * sizeof(double));
    if (!writer->start) return HLM_FAIL_MEMORY(writer->output->error);
    return hlm_start(problem, HLM_INIT_FILE, writer->start, writer->output->error);
}

static hlm_status write_all(g2o_writer *writer) {
    HLM_TRY(find_start(writer));
    list_missing_vertices(writer);
    while (hlm_scan_line(writer->scanner)) HLM_TRY(update_line(writer));
    HLM_TRY(writer->scanner->status);
    /* Only now, because g2o wants an offset above the edges that name it. */
    const hlm_g2o_notes *notes = writer->notes;
    for (int64_t i = 0; i < HLM_MIN(notes->offset_count, KNOWN_OFFSETS); i++)
        hlm_quat_normalise(
            remember_offset(writer, notes->offsets[i].id, notes->offsets[i].pose)->pose + 3);
    return put_additions(writer);
}

hlm_status hlm_g2o_write(const hlm_problem *problem, hlm_scanner *original,
                         const hlm_g2o_notes *notes, hlm_output *output) {
    const size_t count = (size_t)problem->variable_count + 1;
    g2o_writer writer = {.problem = problem,
                         .notes = notes,
                         .scanner = original,
                         .output = output,
                         .decimal_mark = notes->decimal_mark == ',' ? ',' : '.',
                         .line_ending = notes->line_ending[0] ? notes->line_ending : "\n",
                         .is_conversion = !notes->has_vertex_line,
                         .flags = calloc(count, 1),
                         .missing = malloc(count * sizeof(hlm_variable *)),
                         .next_offset_id = notes->unused_parameter_id};
    const hlm_status status =
        writer.flags && writer.missing ? write_all(&writer) : HLM_FAIL_MEMORY(output->error);
    free(writer.start);
    free(writer.flags);
    free(writer.missing);
    return status;
}
