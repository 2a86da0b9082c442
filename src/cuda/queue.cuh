/* The GPU as a device for the linear solvers. */
#ifndef HLM_CUDA_QUEUE_CUH
#define HLM_CUDA_QUEUE_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "linear/bsr.h"
#include "linear/method.h"
#include "lu/factors.h"
}

struct hlm_cuda_queue {
    hlm_queue base;
    hlm_stream *stream; /* its own, or a back end's */
    hlm_stream own_stream;
    struct hlm_slab_link *slabs;
    hlm_totals *partial;
    int32_t *arrivals;
    alignas(hlm_device_scope) char scope[sizeof(hlm_device_scope)];
};

extern const hlm_device hlm_cuda_device;

/* methods.cu */
extern const hlm_linear_method *const (*const hlm_cuda_methods)[2];

/* real/bsr.cu */
extern const hlm_bsr_method hlm_cuda_bsr_method_f64, hlm_cuda_bsr_method_f32;

/* vectors.cu */
void hlm_queue_vector_kernel(hlm_queue *queue, hlm_vector_kernel kernel,
                             const hlm_operands *operands, int64_t items);

/* real/dense.cu */
void hlm_queue_dense_f64(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                         int32_t tasks);
void hlm_queue_dense_f32(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                         int32_t tasks);

/* real/lu_rows.cu */
extern const hlm_lu_kernels hlm_cuda_lu_f64, hlm_cuda_lu_f32;

/* Its handle can change from call to call. */
static inline hlm_stream *hlm_stream_of(const hlm_queue *queue) {
    return ((const hlm_cuda_queue *)queue)->stream;
}

#endif
