/* A device as the linear solvers see it: memory, and work that runs in the order of its queueing.
 *
 * On the CPU work is done at once. On the GPU a call without a status only queues, and a failure
 * shows at the next wait. */
#ifndef HLM_LINEAR_QUEUE_H
#define HLM_LINEAR_QUEUE_H

#include "base/arena.h"
#include "base/context.h"
#include "math/dense_data.h"

/* Each device's own struct begins with this. */
typedef struct {
    const struct hlm_device *device;
    hlm_context *context;
    hlm_arena arena; /* host memory that lasts as long as the queue */
} hlm_queue;

typedef struct hlm_device {
    bool is_host;
    /* Shares the stream and the clock of a back end's work, unless that is NULL. Whatever it leaves
     * in `queue` must be closed, also after a failure. */
    hlm_status (*open)(hlm_context *context, struct hlm_work *work, hlm_queue **queue);
    void (*close)(hlm_queue *queue);
    /* All the calls below, and those of a method, come between these two. */
    void (*begin)(hlm_queue *queue);
    void (*end)(hlm_queue *queue);

    void (*use_stream)(hlm_queue *queue, void *stream);
    /* Whether an address that the caller gave is in this device's own memory. Not on the host. */
    bool (*owns)(hlm_queue *queue, const void *address);
    int64_t (*free_bytes)(hlm_queue *queue);
    hlm_status (*allocate)(hlm_queue *queue, const hlm_array *arrays, int32_t count);
    /* From and to host or device. What goes to the host is there after the next wait. */
    void (*copy)(hlm_queue *queue, void *to, const void *from, size_t bytes);
    void (*run)(hlm_queue *queue, hlm_vector_kernel kernel, const hlm_operands *operands,
                int64_t items);
    /* In double and in single precision. */
    void (*run_dense[2])(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                         int32_t tasks);
    /* What follows counts towards this stage; HLM_STAGE_OTHER stops the clock. */
    void (*enter)(hlm_queue *queue, hlm_stage stage);
    hlm_status (*wait)(hlm_queue *queue);

    /* Per solver, in double and in single precision. NULL where the device has none. */
    const struct hlm_linear_method *const (*methods)[2];
    const struct hlm_lu_kernels *lu[2];
    const struct hlm_bsr_method *bsr[2];
} hlm_device;

enum { HLM_MAX_ARRAYS = 48 };

/* Arrays are listed first, and then allocated in one go. They last as long as the queue. */
typedef struct {
    int32_t count;
    hlm_array arrays[HLM_MAX_ARRAYS];
} hlm_request;

static inline void hlm_request_array(hlm_request *request, void *pointer, int64_t count,
                                     size_t size, const void *on_host, bool zeroed) {
    const hlm_array array = {pointer, (size_t)count * size, on_host, zeroed};
    request->arrays[request->count++] = array;
}

#define HLM_REQUEST(request, array, count)                                                         \
    hlm_request_array((request), (void *)&(array), (count), sizeof *(array), NULL, false)
#define HLM_REQUEST_ZEROED(request, array, count)                                                  \
    hlm_request_array((request), (void *)&(array), (count), sizeof *(array), NULL, true)
/* `on_host` must last as long as the queue, as what is in its arena does. */
#define HLM_REQUEST_COPY(request, array, count, on_host)                                           \
    hlm_request_array((request), (void *)&(array), (count), sizeof *(array), (on_host), false)

/* Fails, and states the need, if the device has not that much to spare. */
hlm_status hlm_queue_afford(hlm_queue *queue, double bytes);
/* Asks hlm_queue_afford first. */
hlm_status hlm_queue_allocate(hlm_queue *queue, const hlm_request *request);
/* Copies to the host, and waits. */
hlm_status hlm_queue_fetch(hlm_queue *queue, void *to, const void *from, size_t bytes);

#endif
