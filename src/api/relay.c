#include "api/relay.h"

#include "api/plugin.h"

static int64_t jacobian_size(const hlm_batch *batch, int32_t slot) {
    return (int64_t)batch->residual_size * hlm_space_steps(batch->spaces[slot]);
}

static void copy(const hlm_relay *relay, double *to, const double *from, int64_t count) {
    relay->queue->device->copy(relay->queue, to, from, (size_t)count * sizeof(double));
}

static int32_t pass_on(void *user, const hlm_evaluation *asked) {
    hlm_relay *relay = user;
    const hlm_batch *batch = relay->original;
    const int64_t count = asked->count;
    hlm_evaluation there = *asked; /* on the default stream, as the queue is */
    there.values = (const double *const *)relay->values;
    there.measurements = relay->measurements;
    there.residuals = relay->residuals;
    there.jacobians = asked->jacobians ? relay->jacobians : NULL;
    there.device = relay->context.options->device.index;

    relay->queue->device->begin(relay->queue);
    copy(relay, relay->measurements, asked->measurements, count * batch->measurement_size);
    for (int32_t i = 0; i < batch->arity; i++) {
        copy(relay, relay->values[i], asked->values[i], count * batch->spaces[i].value_size);
        if (asked->jacobians) /* their zeros */
            copy(relay, relay->jacobians[i], asked->jacobians[i], count * jacobian_size(batch, i));
    }
    const int32_t answer = batch->evaluate(batch->user, &there);
    copy(relay, asked->residuals, relay->residuals, count * batch->residual_size);
    for (int32_t i = 0; i < batch->arity && asked->jacobians; i++)
        copy(relay, asked->jacobians[i], relay->jacobians[i], count * jacobian_size(batch, i));
    relay->status = relay->queue->device->wait(relay->queue);
    relay->queue->device->end(relay->queue);
    return answer ? answer : relay->status;
}

static hlm_status allocate(hlm_relay *relay) {
    const hlm_batch *batch = relay->original;
    hlm_queue *queue = relay->queue;
    const int64_t count = hlm_run_length(batch);
    relay->values = HLM_NEW(&queue->arena, double *, batch->arity);
    relay->jacobians = HLM_NEW(&queue->arena, double *, batch->arity);
    if (queue->arena.failed) return HLM_FAIL_MEMORY(&relay->error);
    for (int32_t i = 0; i < batch->arity; i++) {
        hlm_request request = {0};
        HLM_REQUEST(&request, relay->values[i], count * batch->spaces[i].value_size);
        HLM_REQUEST(&request, relay->jacobians[i], count * jacobian_size(batch, i));
        HLM_TRY(hlm_queue_allocate(queue, &request));
    }
    hlm_request request = {0};
    HLM_REQUEST(&request, relay->residuals, count * batch->residual_size);
    HLM_REQUEST(&request, relay->measurements, count * batch->measurement_size);
    return hlm_queue_allocate(queue, &request);
}

hlm_status hlm_relay_open(const hlm_batch *batch, const hlm_options *options, hlm_relay *relay) {
    relay->original = batch;
    relay->batch = *batch;
    relay->batch.evaluate = pass_on, relay->batch.user = relay, relay->batch.on_device = false;
    relay->context = (hlm_context){.options = options, .error = &relay->error};
    const hlm_backend *backend = NULL;
    char name[256];
    HLM_TRY(hlm_load_cuda_backend(options, &backend, &relay->error));
    HLM_TRY(backend->open(options, name, sizeof name, &relay->error));
    HLM_TRY(backend->linear->open(&relay->context, NULL, &relay->queue));
    backend->linear->begin(relay->queue);
    const hlm_status status = allocate(relay);
    backend->linear->end(relay->queue);
    return status;
}

void hlm_relay_close(hlm_relay *relay) {
    if (relay->queue) relay->queue->device->close(relay->queue);
}
