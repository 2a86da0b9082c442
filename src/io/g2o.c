/* g2o among the file formats. */
#include "io/g2o.h"

#include <stdlib.h>

#include "io/format.h"

static hlm_status read_text(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source) {
    source->notes = calloc(1, sizeof(hlm_g2o_notes));
    if (!source->notes) return HLM_FAIL_MEMORY(&problem->error);
    return hlm_g2o_read(problem, scanner, options->lenient, source->notes);
}

static hlm_status write_text(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    static const hlm_g2o_notes no_file;
    HLM_TRY(hlm_g2o_check_writable(problem, output->name, &problem->error));
    return hlm_g2o_write(problem, original, notes ? notes : &no_file, output);
}

static void release_notes(void *notes) {
    hlm_g2o_notes_release(notes);
    free(notes);
}

const hlm_file_format hlm_g2o_format = {
    .read_text = read_text, .write_text = write_text, .release_notes = release_notes};
