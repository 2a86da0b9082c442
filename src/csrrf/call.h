/* One call of helmert/csrrf.h, in either precision, and what the files here share.
 *
 * Functions that check arguments return rocSOLVER's statuses. The work behind them returns
 * Helmert's, which hlm_rf_status_of translates. */
#ifndef HLM_CSRRF_CALL_H
#define HLM_CSRRF_CALL_H

#include <helmert/csrrf.h>

#include "linear/queue.h"

struct hlm_rf_handle_data {
    hlm_options options;
    void *stream;
    int32_t users; /* the caller, and each rfinfo that was created with it */
    hlm_error error;
};

struct hlm_rf_rfinfo_data {
    hlm_rf_handle creator; /* for the messages of calls that take no handle */
    hlm_rf_rfinfo_mode mode;
    struct hlm_rf_plan *plan;
};

/* The caller's arrays. Those that a call writes are not really constant. */
typedef struct {
    char name;
    int32_t entries;
    const int32_t *ptr, *ind;
    const void *val;
} hlm_rf_matrix;

/* What a function does not take is zero. */
typedef struct {
    hlm_rf_handle handle;
    bool single;
    int32_t n, nrhs, ldb;
    hlm_rf_matrix a, t, l, u;
    const int32_t *p, *q;
    const void *b;
    hlm_rf_rfinfo rfinfo;
} hlm_rf_call;

static inline size_t hlm_rf_real_bytes(const hlm_rf_call *call) {
    return call->single ? sizeof(float) : sizeof(double);
}

/* ---- arguments.c ---- */

/* One of the caller's arrays, as in "ptr" and 'T'. */
typedef struct {
    const void *address;
    const char *name;
    char of;
    bool is_needed;
} hlm_rf_array;

/* The three arrays of a matrix. */
#define HLM_RF_ARRAYS(m, has_entries)                                                              \
    {(m).ptr, "ptr", (m).name, true}, {(m).ind, "ind", (m).name, (has_entries)}, {                 \
        (m).val, "val", (m).name, (has_entries)                                                    \
    }

/* The handle, and then the sizes that are never negative. It clears the message. */
hlm_rf_status hlm_rf_check_sizes(const hlm_rf_call *call);
/* That none is NULL; or with a queue, that each is in its device's memory. */
hlm_rf_status hlm_rf_check_arrays(const hlm_rf_call *call, hlm_queue *queue,
                                  const hlm_rf_array *arrays, int32_t count);
hlm_rf_status hlm_rf_status_of(hlm_status status);

/* Settles the options' device, by the arrays if it is `auto`, and starts it. Whatever it leaves in
 * `queue` must be closed. */
hlm_status hlm_rf_open_queue(const hlm_rf_array *arrays, int32_t count, hlm_options *options,
                             hlm_context *context, hlm_queue **queue);
/* Copies a pattern to the host, and checks it. */
hlm_status hlm_rf_fetch_pattern(hlm_queue *queue, int32_t order, hlm_rf_matrix matrix,
                                hlm_arena *arena, hlm_csr *pattern);

/* ---- triangles.c ---- */

hlm_rf_status hlm_rf_sum(const hlm_rf_call *call);
hlm_rf_status hlm_rf_split(const hlm_rf_call *call);

/* ---- refactor.c ---- */

hlm_rf_status hlm_rf_analyse(const hlm_rf_call *call);
hlm_rf_status hlm_rf_refactor(const hlm_rf_call *call, hlm_rf_rfinfo_mode mode);
hlm_rf_status hlm_rf_solve(const hlm_rf_call *call);

#endif
