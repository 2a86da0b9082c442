/* g2o's text format, with TORO's and iSAM's: the records, and what the reader leaves for the
 * writer.
 *
 * The reader keeps no note per line. The writer goes through the text again, and finds each line's
 * factor by counting, since factors of a type are added in the file's order. */
#ifndef HLM_IO_G2O_H
#define HLM_IO_G2O_H

#include "io/output.h"
#include "io/transcript.h"
#include "problem/problem.h"

enum {
    HLM_G2O_MAX_IDS = 3,
    HLM_G2O_MAX_NUMBERS = 35,
    HLM_G2O_OFFSET_SIZE = 7 /* a sensor's pose on the body, which ends a measurement */
};

typedef enum {
    HLM_G2O_VERTEX,
    HLM_G2O_EDGE,
    HLM_G2O_OFFSET,
    HLM_G2O_FIX,
    HLM_G2O_PARAMETER, /* of another kind than an offset; carried through */
    HLM_G2O_CARRIED,   /* a blank line, a comment, or a record that is no constraint */
    HLM_G2O_UNKNOWN
} hlm_g2o_role;

/* Whose tag it is. EDGE2 and EDGE3 mean one thing to TORO and another to iSAM. */
typedef enum { HLM_FROM_G2O, HLM_FROM_EITHER, HLM_FROM_ISAM } hlm_g2o_origin;

typedef enum {
    HLM_DIALECT_UNKNOWN,
    HLM_DIALECT_G2O,
    HLM_DIALECT_TORO,
    HLM_DIALECT_ISAM
} hlm_dialect;

static inline const char *hlm_dialect_name(hlm_dialect dialect) {
    return dialect == HLM_DIALECT_TORO ? "TORO" : dialect == HLM_DIALECT_ISAM ? "iSAM" : "g2o";
}

/* A line is the tag, the ids, the values, and for an edge the triangle of its information. An
 * edge's ids are its variables', and then possibly an offset's. A similarity is given as its log,
 * and its vertex ends with four intrinsics, which take the place of information and are not used.
 * An older record, of TORO or iSAM, has the counts of the g2o record that it is translated to. */
typedef struct {
    const char *tag;
    size_t tag_length;
    hlm_g2o_role role;
    int32_t id_count, value_count, information_count;
    int32_t kind; /* a vertex's manifold, or an edge's factor type */
    hlm_g2o_origin origin;
} hlm_g2o_record;

typedef struct {
    uint64_t ids[HLM_G2O_MAX_IDS];
    double numbers[HLM_G2O_MAX_NUMBERS]; /* the values, then the information */
    const char *after_ids;               /* in the line */
} hlm_g2o_fields;

/* Never NULL. The roles after HLM_G2O_FIX have no tag and no fields. */
const hlm_g2o_record *hlm_g2o_record_of_tag(hlm_word tag);

/* NULL where the dialect has no such record. iSAM has no vertices, and passes over g2o's. */
const hlm_g2o_record *hlm_g2o_vertex_record(hlm_dialect dialect, hlm_manifold manifold,
                                            int32_t value_size);
const hlm_g2o_record *hlm_g2o_edge_record(hlm_dialect dialect, hlm_factor_type type);
const hlm_g2o_record *hlm_g2o_offset_record(void);

static inline bool hlm_g2o_is_logarithm(const hlm_g2o_record *record) {
    return (record->role == HLM_G2O_VERTEX && record->kind == HLM_SIM3) ||
           (record->role == HLM_G2O_EDGE && record->kind == HLM_SIM3_BETWEEN);
}

/* How many numbers a record's values are in a problem. */
static inline int32_t hlm_g2o_value_size(const hlm_g2o_record *record) {
    return record->value_count + hlm_g2o_is_logarithm(record);
}

/* The record's values as a problem holds them: `numbers` themselves, or else `room`. */
const double *hlm_g2o_values(const hlm_g2o_record *record, const double *numbers,
                             double room[HLM_MAX_POSE_VALUES]);

/* Whether the edge's measurement ends with the offset that its last id names. */
static inline bool hlm_g2o_uses_offset(const hlm_g2o_record *edge, const hlm_batch *batch) {
    return batch->measurement_size > hlm_g2o_value_size(edge);
}

static inline bool hlm_same_numbers(const double *a, const double *b, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (a[i] != b[i]) return false;
    return true;
}

/* Between a pose and a landmark, one id twice is a conflict, or iSAM's two sets of ids. */
static inline bool hlm_g2o_is_self_edge(const hlm_batch *batch, const hlm_g2o_fields *fields) {
    return batch->arity == 2 && batch->spaces[0].manifold == batch->spaces[1].manifold &&
           fields->ids[0] == fields->ids[1];
}

typedef struct {
    uint64_t id;
    double pose[HLM_G2O_OFFSET_SIZE]; /* as in the file */
} hlm_g2o_offset;

/* What a file said beyond the problem. Zeroed, it describes no file. */
typedef struct {
    hlm_g2o_offset *offsets;
    int64_t offset_count, offsets_capacity;
    hlm_id_map offset_ids;
    uint64_t unused_parameter_id; /* above all that the file names */

    uint8_t *has_vertex_line; /* per variable */
    int32_t variable_count;
    uint64_t factors_revision;
    char decimal_mark; /* 0 if the file has none */
    char line_ending[3];
    int64_t carried_lines; /* that are not blank, and that the problem has nothing of */

    hlm_dialect dialect;
    uint64_t landmark_shift; /* is added to the ids of iSAM's landmarks */
} hlm_g2o_notes;

/* Reads and checks the fields that follow a record's tag, and gives them in g2o's terms. */
hlm_status hlm_g2o_scan_fields(hlm_scanner *scanner, const hlm_g2o_record *record,
                               const hlm_g2o_notes *notes, hlm_g2o_fields *fields);

void hlm_g2o_notes_release(hlm_g2o_notes *notes);

/* The pose of offset `id`. Where the file has none, that is the identity and the result false. */
bool hlm_g2o_find_offset(const hlm_g2o_notes *notes, uint64_t id, double *pose);

/* `text` is the transcript that the scanner's source fills. */
hlm_status hlm_g2o_read(hlm_problem *problem, hlm_scanner *scanner, hlm_transcript *text,
                        bool lenient, hlm_g2o_notes *notes);

/* Whether the dialect has records for all of the problem. */
hlm_status hlm_g2o_check_writable(const hlm_problem *problem, hlm_dialect dialect, const char *name,
                                  hlm_error *error);

/* `original` scans the text that was read, which is empty for a problem built by other means. */
hlm_status hlm_g2o_write(const hlm_problem *problem, hlm_scanner *original,
                         const hlm_g2o_notes *notes, hlm_output *output);

#endif
