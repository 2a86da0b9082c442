/* Reads g2o text in one pass, in any line order. A variable is added where it is first named and
 * gets its value from its vertex line, if one comes. FIX lines, and edges whose offset has not come
 * yet, are settled at the end. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "io/dialects.h"
#include "problem/information.h"

typedef enum {
    SELF_EDGE,
    EXTRA_FIELDS,
    UNKNOWN_RECORD, /* from here on, refused unless lenient */
    INDEFINITE,
    MISSING_OFFSET,
    MISSING_FIXED,
    ODDITY_KINDS
} oddity_kind;

static const struct {
    const char *remedy, *done;
} ODDITIES[ODDITY_KINDS] = {
    [SELF_EDGE] = {NULL, "left it out"},
    [EXTRA_FIELDS] = {NULL, "ignored them"},
    [UNKNOWN_RECORD] = {"remove it, or pass --lenient to skip such lines", "skipped it"},
    [INDEFINITE] = {"give the upper triangle of the inverse covariance by rows, or pass --lenient "
                    "to set negative eigenvalues to zero",
                    "set its negative eigenvalues to zero"},
    [MISSING_OFFSET] = {"add that line, or pass --lenient to take the identity",
                        "took the identity"},
    [MISSING_FIXED] = {"correct the id, or pass --lenient to skip it", "skipped it"},
};

typedef struct {
    int64_t count, first_line;
    char first_cause[160];
} oddity;

/* An id that may be defined further down. */
typedef struct {
    uint64_t id;
    int64_t line;
    const hlm_g2o_record *record; /* FIX, or an edge that wants its offset */
    int32_t factor;
} reference;

typedef struct {
    hlm_problem *problem;
    hlm_scanner *scanner;
    hlm_transcript *unsurveyed; /* the text, until an older record has come */
    hlm_g2o_notes *notes;
    bool lenient;
    reference *references;
    int64_t reference_count, references_capacity;
    oddity oddities[ODDITY_KINDS];
} g2o_reader;

/* Counts an oddity on the current line, or refuses the file. Its cause is `subject`, `fault`. */
static hlm_status note(g2o_reader *reader, oddity_kind kind, const char *subject,
                       const char *fault) {
    if (ODDITIES[kind].remedy && !reader->lenient)
        return hlm_scan_refuse(reader->scanner, "%s %s; %s", subject, fault, ODDITIES[kind].remedy);
    oddity *seen = &reader->oddities[kind];
    if (seen->count++ > 0) return HLM_OK;
    seen->first_line = reader->scanner->line;
    (void)snprintf(seen->first_cause, sizeof seen->first_cause, "%s %s", subject, fault);
    return HLM_OK;
}

static void warn_of_oddities(const g2o_reader *reader) {
    for (int32_t kind = 0; kind < ODDITY_KINDS; kind++) {
        const oddity *seen = &reader->oddities[kind];
        if (seen->count == 0) continue;
        hlm_problem_warn(reader->problem, "%s:%" PRId64 ": %s; %s (%" PRId64 " in all)",
                         reader->scanner->name, seen->first_line, seen->first_cause,
                         ODDITIES[kind].done, seen->count);
    }
}

/* Puts the current line on a refusal from the problem. */
static hlm_status at_this_line(const g2o_reader *reader, hlm_status status) {
    if (status != HLM_BAD_INPUT) return status;
    return hlm_scan_refuse(reader->scanner, "%s", reader->problem->error.text);
}

/* Adds the variable if this is the first line to name it. `value` is NULL for an edge's. */
static hlm_status name_variable(g2o_reader *reader, uint64_t id, hlm_space space,
                                const double *value) {
    hlm_problem *problem = reader->problem;
    const int32_t index = hlm_problem_find(problem, id);
    if (index == HLM_NONE)
        return at_this_line(reader, hlm_problem_add_variables(problem, space.manifold,
                                                              space.value_size, 1, &id, value));
    const hlm_variable *variable = &problem->variables[index];
    if (variable->manifold != space.manifold || variable->value_size != space.value_size)
        return hlm_scan_refuse(
            reader->scanner,
            "id %" PRIu64 " is a %s here, but a %s further up; give every pose and landmark an id "
            "of its own, and check the order of the edge's ids",
            id, hlm_g2o_vertex_record(HLM_DIALECT_G2O, space.manifold, space.value_size)->tag,
            hlm_g2o_vertex_record(HLM_DIALECT_G2O, variable->manifold, variable->value_size)->tag);
    if (!value) return HLM_OK;
    if (!variable->has_value)
        return at_this_line(reader, hlm_problem_set_values(problem, 1, &id, value));
    if (hlm_same_numbers(value, problem->values + variable->offset, space.value_size))
        return HLM_OK;
    return hlm_scan_refuse(reader->scanner,
                           "vertex %" PRIu64 " has other values further up; remove one of the "
                           "lines, or give it another id",
                           id);
}

static hlm_status defer(g2o_reader *reader, const hlm_g2o_record *record, uint64_t id,
                        int32_t factor) {
    if (!hlm_reserve(&reader->references, &reader->references_capacity, reader->reference_count + 1,
                     sizeof(reference)))
        return HLM_FAIL_MEMORY(reader->scanner->error);
    reader->references[reader->reference_count++] =
        (reference){id, reader->scanner->line, record, factor};
    return HLM_OK;
}

static void name_parameter(hlm_g2o_notes *notes, uint64_t id) {
    notes->unused_parameter_id = HLM_MAX(notes->unused_parameter_id, id + 1);
}

static hlm_status add_factor(g2o_reader *reader, const hlm_g2o_record *edge, const uint64_t *ids,
                             const double *measurement, double *information) {
    hlm_problem *problem = reader->problem;
    hlm_batch *batch = &problem->batches[edge->kind];
    if (!hlm_reserve(&batch->lines, &batch->lines_capacity, batch->count + 1LL, sizeof(int64_t)))
        return HLM_FAIL_MEMORY(reader->scanner->error);
    batch->lines[batch->count] = reader->scanner->line;
    hlm_status status =
        hlm_problem_add_factors(problem, edge->kind, 1, ids, measurement, information);
    const int32_t order = batch->residual_size;
    double scratch[HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
    if (status == HLM_BAD_INPUT && !hlm_information_is_semidefinite(order, information, scratch)) {
        HLM_TRY(note(reader, INDEFINITE, edge->tag, "has an indefinite information matrix"));
        hlm_information_repair(order, information);
        status = hlm_problem_add_factors(problem, edge->kind, 1, ids, measurement, information);
    }
    batch->line_count = batch->count;
    return at_this_line(reader, status);
}

static hlm_status read_edge(g2o_reader *reader, const hlm_g2o_record *edge,
                            hlm_g2o_fields *fields) {
    const hlm_batch *batch = &reader->problem->batches[edge->kind];
    if (hlm_g2o_is_self_edge(batch, fields))
        return note(reader, SELF_EDGE, edge->tag, "is a self edge, from a vertex to itself");
    for (int32_t i = 0; i < batch->arity; i++)
        HLM_TRY(name_variable(reader, fields->ids[i], batch->spaces[i], NULL));
    double *information = fields->numbers + edge->value_count;
    double measurement[HLM_MAX_MEASUREMENT];
    if (!hlm_g2o_uses_offset(edge, batch))
        return add_factor(reader, edge, fields->ids,
                          hlm_g2o_values(edge, fields->numbers, measurement), information);

    memcpy(measurement, fields->numbers, (size_t)edge->value_count * sizeof(double));
    const uint64_t offset_id = fields->ids[batch->arity];
    name_parameter(reader->notes, offset_id);
    if (!hlm_g2o_find_offset(reader->notes, offset_id, measurement + edge->value_count))
        HLM_TRY(defer(reader, edge, offset_id, batch->count));
    return add_factor(reader, edge, fields->ids, measurement, information);
}

static hlm_status read_offset(g2o_reader *reader, const hlm_g2o_fields *fields) {
    hlm_g2o_notes *notes = reader->notes;
    hlm_g2o_offset offset = {.id = fields->ids[0]};
    if (hlm_g2o_find_offset(notes, offset.id, offset.pose)) {
        if (hlm_same_numbers(offset.pose, fields->numbers, HLM_G2O_OFFSET_SIZE)) return HLM_OK;
        return hlm_scan_refuse(reader->scanner,
                               "offset %" PRIu64 " has other values further up; remove one of the "
                               "lines, or give it another id",
                               offset.id);
    }
    const int64_t count = notes->offset_count + 1;
    if (count > INT32_MAX || !hlm_id_map_reserve(&notes->offset_ids, count) ||
        !hlm_reserve(&notes->offsets, &notes->offsets_capacity, count, sizeof offset))
        return HLM_FAIL_MEMORY(reader->scanner->error);
    memcpy(offset.pose, fields->numbers, sizeof offset.pose);
    hlm_id_map_insert(&notes->offset_ids, offset.id, (int32_t)notes->offset_count);
    notes->offsets[notes->offset_count++] = offset;
    name_parameter(notes, offset.id);
    return HLM_OK;
}

static hlm_status read_fix(g2o_reader *reader, const hlm_g2o_record *record) {
    hlm_g2o_record one_id = *record;
    one_id.id_count = 1;
    do {
        hlm_g2o_fields fields;
        HLM_TRY(hlm_g2o_scan_fields(reader->scanner, &one_id, reader->notes, &fields));
        HLM_TRY(defer(reader, record, fields.ids[0], HLM_NONE));
    } while (hlm_scan_has_field(reader->scanner));
    return HLM_OK;
}

/* g2o ignores further fields, but a record among them would be lost. */
static hlm_status check_extra_fields(g2o_reader *reader, const hlm_g2o_record *record) {
    while (hlm_scan_has_field(reader->scanner)) {
        const char *tag = hlm_g2o_record_of_tag(hlm_scan_word(reader->scanner))->tag;
        if (tag)
            return hlm_scan_refuse(reader->scanner,
                                   "%s follows %s on one line; give each record its own line", tag,
                                   record->tag);
    }
    return note(reader, EXTRA_FIELDS, record->tag, "has more fields than it needs");
}

static hlm_status read_line(g2o_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    const hlm_word tag = hlm_scan_word(scanner);
    const hlm_g2o_record *record = hlm_g2o_record_of_tag(tag);
    hlm_g2o_fields fields;
    if (record->role >= HLM_G2O_PARAMETER)
        reader->notes->carried_lines += tag.length > 0 || *scanner->at == '#';
    switch (record->role) {
    case HLM_G2O_CARRIED: return HLM_OK;
    case HLM_G2O_FIX: return read_fix(reader, record);
    case HLM_G2O_PARAMETER:
        if (hlm_scan_unsigned(scanner, 1, fields.ids)) name_parameter(reader->notes, fields.ids[0]);
        return HLM_OK;
    case HLM_G2O_UNKNOWN: {
        const hlm_quote quote = hlm_quote_word(tag);
        return note(reader, UNKNOWN_RECORD, quote.text,
                    "is not a known record of g2o, TORO or iSAM, and may be a constraint");
    }
    default: break;
    }
    if (record->origin != HLM_FROM_G2O && reader->unsurveyed) {
        HLM_TRY(hlm_survey_dialect(reader->problem, scanner, reader->unsurveyed, reader->notes));
        reader->unsurveyed = NULL;
    }
    HLM_TRY(hlm_g2o_scan_fields(scanner, record, reader->notes, &fields));
    if (hlm_scan_has_field(scanner)) HLM_TRY(check_extra_fields(reader, record));
    if (record->role == HLM_G2O_EDGE) return read_edge(reader, record, &fields);
    if (record->role == HLM_G2O_OFFSET) return read_offset(reader, &fields);
    const hlm_space space = {record->kind, hlm_g2o_value_size(record)};
    double room[HLM_MAX_POSE_VALUES];
    return name_variable(reader, fields.ids[0], space,
                         hlm_g2o_values(record, fields.numbers, room));
}

static hlm_status settle(g2o_reader *reader, const reference *wanted) {
    hlm_problem *problem = reader->problem;
    const hlm_g2o_record *record = wanted->record;
    const bool is_fix = record->role == HLM_G2O_FIX;
    if (is_fix && hlm_problem_find(problem, wanted->id) != HLM_NONE)
        return hlm_problem_set_fixed(problem, 1, &wanted->id, true);
    if (!is_fix) {
        const hlm_batch *batch = &problem->batches[record->kind];
        double *offset = hlm_measurement_of(batch, wanted->factor) + record->value_count;
        const bool found = hlm_g2o_find_offset(reader->notes, wanted->id, offset);
        hlm_quat_normalise(offset + 3);
        if (found) return HLM_OK;
    }
    char fault[100];
    (void)snprintf(fault, sizeof fault, "names %s %" PRIu64 ", which the file does not have",
                   is_fix ? "vertex" : hlm_g2o_offset_record()->tag, wanted->id);
    reader->scanner->line = wanted->line;
    return note(reader, is_fix ? MISSING_FIXED : MISSING_OFFSET, record->tag, fault);
}

static hlm_status finish_notes(const g2o_reader *reader) {
    const hlm_problem *problem = reader->problem;
    hlm_g2o_notes *notes = reader->notes;
    notes->has_vertex_line = malloc((size_t)problem->variable_count);
    if (!notes->has_vertex_line) return HLM_FAIL_MEMORY(reader->scanner->error);
    for (int32_t v = 0; v < problem->variable_count; v++)
        notes->has_vertex_line[v] = problem->variables[v].has_value;
    notes->variable_count = problem->variable_count;
    notes->factors_revision = problem->factors_revision;
    notes->decimal_mark = reader->scanner->decimal_mark;
    return HLM_OK;
}

static hlm_status read_all(g2o_reader *reader) {
    hlm_scanner *scanner = reader->scanner;
    while (hlm_scan_line(scanner)) {
        HLM_TRY(read_line(reader));
        const char *ending = hlm_scan_finish_line(scanner);
        if (scanner->line == 1)
            memcpy(reader->notes->line_ending, ending, (size_t)(scanner->at - ending));
    }
    HLM_TRY(scanner->status);
    for (int64_t i = 0; i < reader->reference_count; i++)
        HLM_TRY(settle(reader, &reader->references[i]));
    if (reader->problem->variable_count == 0)
        return HLM_FAIL(scanner->error, HLM_BAD_INPUT,
                        "%s: there are no usable vertices or edges; name a pose graph, or a BAL or "
                        "Bundler file",
                        scanner->name);
    return finish_notes(reader);
}

hlm_status hlm_g2o_read(hlm_problem *problem, hlm_scanner *scanner, hlm_transcript *text,
                        bool lenient, hlm_g2o_notes *notes) {
    g2o_reader reader = {.problem = problem,
                         .scanner = scanner,
                         .unsurveyed = text,
                         .notes = notes,
                         .lenient = lenient};
    const hlm_status status = read_all(&reader);
    if (status == HLM_OK) warn_of_oddities(&reader);
    free(reader.references);
    return status;
}
