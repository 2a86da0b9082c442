/* What the linear solver and the block-sparse product share: a device, and the checks that the
 * caller's arrays suit it. */
#ifndef HLM_API_ARRAYS_H
#define HLM_API_ARRAYS_H

#include "linear/matrix.h"
#include "linear/queue.h"

typedef struct {
    char option[24], name[256]; /* such as "cuda:0", and the card's own name */
    double start_seconds;
} hlm_device_label;

/* Whatever it leaves in `queue` must be closed, also after a failure. */
hlm_status hlm_open_queue(hlm_context *context, bool on_gpu, hlm_device_label *label,
                          hlm_queue **queue);

/* Whether the array `field` of `owner` is there, and in memory that the device can use. */
hlm_status hlm_check_array(hlm_queue *queue, const void *array, int64_t count, int32_t memory,
                           const char *owner, const char *field);
hlm_status hlm_check_values(hlm_queue *queue, const hlm_matrix *a);
hlm_status hlm_check_vectors(hlm_queue *queue, const hlm_matrix *a, const hlm_vectors *vectors,
                             int64_t length, const char *name);

/* Copies the matrix's indices to the host, and checks them. */
hlm_status hlm_fetch_indices(hlm_queue *queue, const hlm_matrix *a, hlm_arena *arena,
                             hlm_indices *indices);

static inline int64_t hlm_stride(const hlm_vectors *vectors) {
    return vectors->stride ? vectors->stride : vectors->length;
}

static inline void *hlm_vector_at(const hlm_vectors *v, int32_t index) {
    if (v->length == 0) return v->values;
    return (char *)v->values + index * hlm_stride(v) * hlm_number_bytes(v->number);
}

#endif
