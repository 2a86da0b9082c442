/* g2o, TORO and iSAM among the file formats. They share a reader and a writer. */
#include "io/g2o.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/format.h"

static const struct {
    int32_t option; /* hlm_format */
    const hlm_file_format *format;
} DIALECTS[] = {[HLM_DIALECT_UNKNOWN] = {HLM_FORMAT_AUTO, &hlm_g2o_format},
                [HLM_DIALECT_G2O] = {HLM_FORMAT_G2O, &hlm_g2o_format},
                [HLM_DIALECT_TORO] = {HLM_FORMAT_TORO, &hlm_toro_format},
                [HLM_DIALECT_ISAM] = {HLM_FORMAT_ISAM, &hlm_isam_format}};

static hlm_status read_text(hlm_problem *problem, hlm_scanner *scanner, const hlm_options *options,
                            hlm_source *source) {
    hlm_g2o_notes *notes = source->notes = calloc(1, sizeof *notes);
    if (!notes) return HLM_FAIL_MEMORY(&problem->error);
    for (int32_t i = 0; i < HLM_COUNT_OF(DIALECTS); i++)
        if (DIALECTS[i].option == options->format) notes->dialect = (hlm_dialect)i;
    HLM_TRY(hlm_g2o_read(problem, scanner, &source->text, options->lenient, notes));
    source->format = DIALECTS[notes->dialect].format;
    return HLM_OK;
}

static void release_notes(void *notes) {
    hlm_g2o_notes_release(notes);
    free(notes);
}

static void warn_of_losses(hlm_problem *problem, hlm_dialect dialect, const char *name) {
    const hlm_source *source = problem->source;
    if (source && source->format->release_notes == release_notes) {
        const hlm_g2o_notes *notes = source->notes;
        if (notes->carried_lines > 0)
            hlm_problem_warn(problem,
                             "%s: left out %" PRId64 " of the input's lines, which are comments or "
                             "records that Helmert does not use",
                             name, notes->carried_lines);
    }
    int32_t fixed = 0;
    for (int32_t v = 0; v < problem->variable_count; v++) fixed += problem->variables[v].fixed;
    if (fixed > 0 && dialect != HLM_DIALECT_G2O)
        hlm_problem_warn(problem,
                         "%s: %s cannot fix a vertex, so the fixed ones (%d) are free there", name,
                         hlm_dialect_name(dialect), fixed);
}

static hlm_status write_in(hlm_dialect dialect, hlm_problem *problem, hlm_scanner *original,
                           const hlm_g2o_notes *notes, hlm_output *output) {
    /* A file that has been read may get any of g2o's records, as it may have had them. */
    HLM_TRY(hlm_g2o_check_writable(problem, notes ? HLM_DIALECT_G2O : dialect, output->name,
                                   &problem->error));
    const hlm_g2o_notes no_file = {.dialect = dialect};
    HLM_TRY(hlm_g2o_write(problem, original, notes ? notes : &no_file, output));
    if (!notes) warn_of_losses(problem, dialect, output->name);
    return HLM_OK;
}

static hlm_status write_g2o(hlm_problem *problem, hlm_scanner *original, const void *notes,
                            hlm_output *output) {
    return write_in(HLM_DIALECT_G2O, problem, original, notes, output);
}

static hlm_status write_toro(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    return write_in(HLM_DIALECT_TORO, problem, original, notes, output);
}

static hlm_status write_isam(hlm_problem *problem, hlm_scanner *original, const void *notes,
                             hlm_output *output) {
    return write_in(HLM_DIALECT_ISAM, problem, original, notes, output);
}

const hlm_file_format hlm_g2o_format = {
    .read_text = read_text, .write_text = write_g2o, .release_notes = release_notes};
const hlm_file_format hlm_toro_format = {
    .read_text = read_text, .write_text = write_toro, .release_notes = release_notes};
const hlm_file_format hlm_isam_format = {
    .read_text = read_text, .write_text = write_isam, .release_notes = release_notes};
