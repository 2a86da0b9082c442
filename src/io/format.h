/* What a file format provides, and what a problem keeps of the file that it came from. */
#ifndef HLM_IO_FORMAT_H
#define HLM_IO_FORMAT_H

#include "base/options.h"
#include "io/output.h"
#include "io/scanner.h"
#include "io/transcript.h"
#include "problem/problem.h"

/* A problem's `source`. A reader gets it zeroed, but for the format and the text. */
typedef struct {
    const struct hlm_file_format *format;
    hlm_transcript text; /* of a format that is one text */
    int64_t text_bytes;  /* known ahead only for a plain, regular file; else 0 */
    char decimal_mark;   /* of the text, which a writer that skips numbers would not learn */
    void *notes;         /* the format's own */
    uint8_t *colours;    /* from malloc: red, green and blue for each of the first variables */
    int32_t colour_count;
} hlm_source;

/* A format is either one text, which may be compressed or piped, or a folder. A failed reader need
 * not clean up. A writer gets any problem, with NULL for `notes` unless they are its own. */
typedef struct hlm_file_format {
    /* `head` is the text's beginning, past any white space, and ends with a NUL. */
    bool (*claims_text)(const char *head);
    hlm_status (*read_text)(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source);
    /* `original` scans the text that goes with the notes, and is empty without them. */
    hlm_status (*write_text)(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output);

    bool (*claims_path)(const char *path);
    hlm_status (*read_path)(hlm_problem *problem, const char *path, const hlm_options *options,
                            hlm_source *source);
    hlm_status (*write_path)(hlm_problem *problem, const char *path, const hlm_options *options,
                             const void *notes);

    void (*release_notes)(void *notes);
} hlm_file_format;

extern const hlm_file_format hlm_g2o_format, hlm_toro_format, hlm_isam_format, hlm_bal_format,
    hlm_bundler_format, hlm_colmap_format, hlm_tum_format, hlm_kitti_format, hlm_ply_format;

static inline const double *hlm_values_of(const hlm_problem *problem, int32_t variable) {
    return problem->values + problem->variables[variable].offset;
}

enum { HLM_PLAIN_GREY = 160 }; /* for points with no colour */

/* Red, green and blue, or NULL if the problem's file gave this variable no colour. */
static inline const uint8_t *hlm_colour_of(const hlm_problem *problem, int32_t variable) {
    const hlm_source *source = problem->source;
    if (!source || variable >= source->colour_count) return NULL;
    return source->colours + 3 * (int64_t)variable;
}

#endif
