/* Lets a callback on a GPU's arrays pass for one on the host's, by copying there and back. */
#ifndef HLM_API_RELAY_H
#define HLM_API_RELAY_H

#include "linear/queue.h"
#include "problem/callbacks.h"

typedef struct {
    hlm_batch batch;   /* to use in place of the original */
    hlm_status status; /* of the device; `error` has the message */
    hlm_error error;

    const hlm_batch *original;
    hlm_context context;
    hlm_queue *queue;
    double *measurements, *residuals, **values, **jacobians; /* the numbers are on the device */
} hlm_relay;

/* `relay` starts zeroed, stays where it is, and must be closed, also after a failure. It takes runs
 * of up to hlm_run_length. */
hlm_status hlm_relay_open(const hlm_batch *batch, const hlm_options *options, hlm_relay *relay);
void hlm_relay_close(hlm_relay *relay);

#endif
