/* Copies the text of a BAL or Bundler file, and replaces the numbers that have changed.
 *
 * The text has been read once, so only its temporary copy can fail; hlm_rewrite_rest tells. */
#ifndef HLM_IO_REWRITER_H
#define HLM_IO_REWRITER_H

#include "io/bundle_reader.h"

/* Set the first four fields and zero the rest. */
typedef struct {
    const hlm_problem *problem;
    const hlm_bundle_notes *notes;
    hlm_scanner *scanner;
    hlm_output *output;
    const char *rest; /* of the line, yet to be written */
} hlm_rewriter;

/* Whether there are notes, and the problem differs from their file in its values alone. */
bool hlm_can_rewrite(const hlm_problem *problem, const hlm_bundle_notes *notes);

/* Whether the camera's pose differs from the file's. */
bool hlm_camera_moved(const hlm_rewriter *rewriter, int32_t camera, hlm_bal_camera *now);

void hlm_copy_fields(hlm_rewriter *rewriter, int64_t count);
uint64_t hlm_copy_whole(hlm_rewriter *rewriter);
void hlm_rewrite_reals(hlm_rewriter *rewriter, int32_t count, const double *values);
void hlm_rewrite_point(hlm_rewriter *rewriter, int32_t point);
hlm_status hlm_rewrite_rest(hlm_rewriter *rewriter);

#endif
