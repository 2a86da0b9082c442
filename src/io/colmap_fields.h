/* The fields of one COLMAP file, text or binary, so that each record has one reader for both.
 *
 * Failure is sticky: later fields read as zero and lists end, and the caller tests `status`. `what`
 * names a field for messages. */
#ifndef HLM_IO_COLMAP_FIELDS_H
#define HLM_IO_COLMAP_FIELDS_H

#include "io/colmap.h"
#include "io/input.h"

typedef struct {
    const hlm_problem *problem;
    int64_t bytes, total; /* of all files together */
} hlm_colmap_progress;

/* Set the first four fields and zero the rest. */
typedef struct {
    const char *path;
    bool binary;
    hlm_error *error;
    hlm_colmap_progress *progress;

    hlm_status status;
    int64_t offset, field_offset; /* in a binary file: of the next field, and of the last */
    hlm_input input;
    hlm_scanner scanner;
} hlm_colmap_fields;

/* Close them even if opening fails. */
void hlm_fields_open(hlm_colmap_fields *in);
void hlm_fields_close(hlm_colmap_fields *in);

/* The line, or the offset of the next field. */
int64_t hlm_fields_place(const hlm_colmap_fields *in);

/* At the last field. Only the first failure counts. */
void hlm_fields_refuse(hlm_colmap_fields *in, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

uint64_t hlm_field_unsigned(hlm_colmap_fields *in, int32_t bytes, const char *what);
void hlm_field_reals(hlm_colmap_fields *in, int32_t count, double *values, const char *what);
uint64_t hlm_field_point_id(hlm_colmap_fields *in);

/* A name in text, and its index in binary. */
int32_t hlm_field_choice(hlm_colmap_fields *in, const char *const *names, int32_t count,
                         const char *what);

/* Appends an image's name to the model's. In text it ends the line. */
void hlm_field_name(hlm_colmap_fields *in, hlm_colmap_model *model);

/* The length of a list whose items take at least `item_bytes` each in binary. */
uint64_t hlm_field_count(hlm_colmap_fields *in, int32_t bytes, int32_t item_bytes,
                         const char *what);

/* For lists that only binary counts: begin one, and then ask before each item. Text has a record
 * on each line, and other items up to the line's end. */
uint64_t hlm_fields_begin_list(hlm_colmap_fields *in, int32_t item_bytes, const char *what);
bool hlm_fields_next_item(hlm_colmap_fields *in, uint64_t *left);
bool hlm_fields_next_record(hlm_colmap_fields *in, uint64_t *left);

#endif
