#include "matrices.h"

#include <inttypes.h>

#include "console.h"

hlm_status with_matrices(hlm_status (*work)(const invocation *, hlm_problem *, hlm_matrices *),
                         const invocation *call, hlm_problem *problem) {
    hlm_matrices *owner = NULL;
    if (hlm_matrices_create(&owner) != HLM_OK) return fail_for_memory();
    const hlm_status status = work(call, problem, owner);
    hlm_matrices_destroy(owner);
    return status;
}

hlm_status matrices_reported(const hlm_matrices *owner, hlm_status status) {
    return status == HLM_OK ? HLM_OK : fail(status, "%s", hlm_matrices_message(owner));
}

void print_matrix(FILE *stream, const hlm_matrix *a) {
    (void)fprintf(stream, "matrix  %" PRId64 " x %" PRId64 ", %" PRId64 " %s%s\n", a->rows,
                  a->columns, a->entries, a->entries == 1 ? "entry" : "entries",
                  a->part == HLM_WHOLE ? "" : " in one triangle, symmetric");
}

void json_matrix(json_writer *json, const hlm_matrix *a) {
    json_integer(json, "rows", a->rows);
    json_integer(json, "columns", a->columns);
    json_integer(json, "entries", a->entries);
    json_text(json, "symmetry", a->part == HLM_WHOLE ? "general" : "symmetric");
}
