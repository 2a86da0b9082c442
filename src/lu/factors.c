#include "lu/factors.h"

#include <string.h>

hlm_status hlm_lu_create(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                         hlm_lu *lu) {
    const hlm_csr *t = &pattern->t;
    hlm_request request = {0};
    *lu = (hlm_lu){.order = t->rows, .entries = t->entries, .threads = 1};
    HLM_REQUEST_COPY(&request, lu->start, t->rows + 1LL, t->start);
    HLM_REQUEST_COPY(&request, lu->column, t->entries, t->column);
    HLM_REQUEST_COPY(&request, lu->diagonal, t->rows, pattern->diagonal);
    HLM_REQUEST_COPY(&request, lu->source, t->entries, pattern->source);
    HLM_REQUEST_COPY(&request, lu->row_of, t->rows, pattern->row_of);
    HLM_REQUEST_COPY(&request, lu->column_of, t->rows, pattern->column_of);
    HLM_REQUEST_ZEROED(&request, lu->findings, 1);
    HLM_TRY(hlm_queue_allocate(store, &request));
    HLM_TRY(store->device->lu[0]->plan(store, pattern, vectors, lu));
    return store->device->wait(store);
}

hlm_status hlm_lu_report(hlm_queue *queue, const hlm_lu *lu, int32_t *failed_row, double *growth) {
    hlm_lu_findings found;
    HLM_TRY(hlm_queue_fetch(queue, &found, lu->findings, sizeof found));
    float ratio = 0;
    if (found.growth > 0) memcpy(&ratio, &found.growth, sizeof ratio);
    *failed_row = found.failure > 0 ? lu->order - found.failure : HLM_NONE;
    *growth = (double)ratio;
    return HLM_OK;
}
