/* Tells TORO's files from iSAM's, which share the tags EDGE2 and EDGE3. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/dialects.h"

typedef struct {
    int64_t shared_edges, against_toro, against_isam;
    bool has_toro_vertex, has_isam_record;
    hlm_id_map ids; /* to the place that each first had in an edge: a pose's, or a landmark's */
    int64_t id_count;
    uint64_t last_pose, last_landmark;
    bool ids_collide;
} survey;

static bool note_id(survey *seen, uint64_t id, bool is_landmark) {
    uint64_t *last = is_landmark ? &seen->last_landmark : &seen->last_pose;
    *last = HLM_MAX(*last, id);
    if (!hlm_id_map_reserve(&seen->ids, seen->id_count + 1)) return false;
    seen->id_count += hlm_id_map_insert(&seen->ids, id, is_landmark);
    seen->ids_collide |= hlm_id_map_find(&seen->ids, id) != is_landmark;
    return true;
}

/* A damaged line is passed over, for the reader to refuse. False if memory runs out. */
static bool survey_line(survey *seen, hlm_scanner *scanner) {
    const hlm_g2o_record *record = hlm_g2o_record_of_tag(hlm_scan_word(scanner));
    if (record->origin == HLM_FROM_G2O) return true;
    seen->has_toro_vertex |= record->role == HLM_G2O_VERTEX;
    seen->has_isam_record |= record->origin == HLM_FROM_ISAM;
    hlm_g2o_fields fields;
    if (record->role != HLM_G2O_EDGE || hlm_scan_unsigned(scanner, 2, fields.ids) < 2) return true;
    if (record->origin == HLM_FROM_EITHER) {
        const int32_t values = hlm_older_value_count(record);
        const int32_t numbers = values + record->information_count;
        seen->shared_edges++;
        if (hlm_scan_reals(scanner, numbers, fields.numbers) == numbers) {
            const double *information = fields.numbers + values;
            seen->against_toro += !hlm_suits_dialect(record, HLM_DIALECT_TORO, information);
            seen->against_isam += !hlm_suits_dialect(record, HLM_DIALECT_ISAM, information);
        }
    }
    return note_id(seen, fields.ids[0], false) &&
           note_id(seen, fields.ids[1], record->kind == HLM_SE2_POINT);
}

static hlm_dialect choose_dialect(const survey *seen, const char **reason) {
    *reason = "the file has iSAM's other records";
    if (seen->has_isam_record) return HLM_DIALECT_ISAM;
    *reason = "their numbers fit that best";
    if (seen->against_toro < seen->against_isam) return HLM_DIALECT_TORO;
    /* Any information with a positive diagonal passes for iSAM's, so a few faults prove nothing. */
    const int64_t forgiven = seen->has_toro_vertex ? seen->shared_edges / 2 : 0;
    if (seen->against_toro - seen->against_isam > forgiven) return HLM_DIALECT_ISAM;
    *reason = seen->has_toro_vertex ? "the file has TORO's vertices"
                                    : "their numbers fit either, and TORO's vertices are missing";
    return seen->has_toro_vertex ? HLM_DIALECT_TORO : HLM_DIALECT_ISAM;
}

static void conclude(const survey *seen, hlm_problem *problem, const char *name,
                     hlm_g2o_notes *notes) {
    if (notes->dialect == HLM_DIALECT_UNKNOWN) {
        const char *reason = NULL;
        notes->dialect = choose_dialect(seen, &reason);
        if (seen->shared_edges > 0)
            hlm_problem_warn(problem,
                             "%s: read the edges as %s, since %s; pass --format toro, isam or g2o "
                             "to settle it",
                             name,
                             notes->dialect == HLM_DIALECT_TORO
                                 ? "TORO's, with information"
                                 : "iSAM's, with the square root of the information",
                             reason);
    }
    /* Where the new ids would not fit, the reader refuses the collision. */
    if (!seen->ids_collide || HLM_MAX(seen->last_pose, seen->last_landmark) >= INT64_MAX / 10)
        return;
    for (notes->landmark_shift = 10; notes->landmark_shift <= seen->last_pose;)
        notes->landmark_shift *= 10;
    hlm_problem_warn(problem,
                     "%s: landmarks share ids with poses; added %" PRIu64 " to every landmark's",
                     name, notes->landmark_shift);
}

hlm_status hlm_survey_dialect(hlm_problem *problem, hlm_scanner *scanner, hlm_transcript *text,
                              hlm_g2o_notes *notes) {
    HLM_TRY(hlm_transcript_read_ahead(text, scanner));
    hlm_replay replay = hlm_transcript_replay(text);
    hlm_scanner ahead = {
        .name = scanner->name, .read = hlm_replay_read, .source = &replay, .error = scanner->error};
    survey seen = {0};
    while (ahead.status == HLM_OK && hlm_scan_line(&ahead))
        if (!survey_line(&seen, &ahead)) ahead.status = HLM_FAIL_MEMORY(scanner->error);
    if (ahead.status == HLM_OK) conclude(&seen, problem, scanner->name, notes);
    hlm_id_map_release(&seen.ids);
    hlm_scanner_release(&ahead);
    return ahead.status;
}
