/* Sums arrays in device memory over the ranks: by NCCL where every rank has it and a GPU of its
 * own, and otherwise through the host. */
#ifndef HLM_CUDA_REDUCTIONS_CUH
#define HLM_CUDA_REDUCTIONS_CUH

#include "cuda/runtime.cuh"

/* The part of NCCL 2 that is used. Its results are 0 on success. */
struct hlm_nccl {
    struct id {
        char bytes[128];
    };
    int (*new_id)(id *);
    int (*join)(void **communicator, int count, id, int rank);
    int (*all_reduce)(const void *from, void *to, size_t count, int type, int operation,
                      void *communicator, cudaStream_t);
    int (*leave)(void *communicator);
    const char *(*describe)(int result);
};

/* Zeroed, it holds nothing. */
struct hlm_reductions {
    hlm_nccl nccl;
    void *communicator;
    double *on_host;
};

/* These two are collective. All run on the current device. */
hlm_status hlm_reductions_open(hlm_reductions *reductions, hlm_context *context, int32_t device);
hlm_status hlm_reductions_sum(hlm_reductions *reductions, hlm_stream *stream, double *numbers,
                              int64_t count);
void hlm_reductions_close(hlm_reductions *reductions);

#endif
