/* What the readers of BAL and Bundler share. Both are streams of numbers, in which line breaks
 * carry no meaning. */
#ifndef HLM_IO_BUNDLE_READER_H
#define HLM_IO_BUNDLE_READER_H

#include "io/dealing.h"
#include "io/format.h"

/* What a file said beyond the problem. */
typedef struct {
    int32_t camera_count, point_count;
    int64_t observation_count; /* in the file, with any that were skipped */
    int32_t variable_count;    /* these two are the problem's */
    int64_t factor_count;
    uint64_t factors_revision;
    char decimal_mark;
    double poses[][7]; /* as read, so that a writer knows which to leave alone */
} hlm_bundle_notes;

typedef enum {
    HLM_OUT_OF_RANGE,
    HLM_UNREGISTERED,
    HLM_ZERO_DEPTH,
    HLM_EXCESS_TEXT,
    HLM_BUNDLE_FAULT_KINDS
} hlm_bundle_fault;

/* From this factor on, each is `lines_per_observation` further down. */
typedef struct {
    int64_t factor, line;
} hlm_line_run;

/* Set the first five fields and zero the rest. */
typedef struct {
    hlm_problem *problem;
    hlm_scanner *scanner;
    hlm_source *source;
    bool lenient;
    int32_t lines_per_observation; /* as a rule */

    uint64_t counts[3]; /* of cameras, points and observations */
    const char *item;   /* what is being read, for messages, and its number */
    int64_t index;
    hlm_bal_bundle bundle;
    hlm_dealer dealer; /* if the problem is a share */
    hlm_line_run *runs;
    int64_t run_count, runs_capacity, expected_line;
    struct {
        int64_t count;
        hlm_error first;
    } faults[HLM_BUNDLE_FAULT_KINDS];
} hlm_bundle_reader;

hlm_status hlm_read_wholes(hlm_bundle_reader *reader, int32_t count, uint64_t *values);
hlm_status hlm_read_reals(hlm_bundle_reader *reader, int32_t count, double *values);

/* Reads the first `count` counts. `fields` says how many numbers each counted thing has. */
hlm_status hlm_read_counts(hlm_bundle_reader *reader, int32_t count, const int32_t *fields);

hlm_status hlm_keep_camera(hlm_bundle_reader *reader, const hlm_bal_camera *camera);

/* `camera` and `point` are as the file has them. */
hlm_status hlm_keep_observation(hlm_bundle_reader *reader, uint64_t camera, uint64_t point,
                                const double pixel[2]);

/* Refuses the current line, or counts it for a warning if the reader is lenient. */
hlm_status hlm_note_fault(hlm_bundle_reader *reader, hlm_bundle_fault kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Ends a reading that has come to `status`: checks the rest, warns, and leaves the notes. */
hlm_status hlm_finish_bundle(hlm_bundle_reader *reader, hlm_status status);

/* Moves to the next field on any line. False at the end, or on a failure. */
static inline bool hlm_seek_field(hlm_scanner *scanner) {
    while (!scanner->line_start || !hlm_scan_has_field(scanner))
        if (!hlm_scan_line(scanner)) return false;
    return true;
}

#endif
