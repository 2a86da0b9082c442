#ifndef HLM_API_LINEAR_H
#define HLM_API_LINEAR_H

#include "api/arrays.h"
#include "linear/driver.h"
#include "linear/import.h"

/* All that an analysis makes. It stays at one address, and is replaced as a whole. */
typedef struct {
    hlm_options options;
    hlm_context context;
    hlm_arena arena;
    hlm_driver driver;

    hlm_matrix shape;           /* as analysed; its arrays may be gone */
    hlm_indices indices;        /* a copy of those */
    hlm_indices device_indices; /* and another, once indices have come in device memory */
    hlm_import import;
    const int32_t *mirrors; /* if both triangles are given to a symmetric solver */

    /* On the device. */
    const int32_t *map, *map_start, *device_mirrors;
    double *given, *b, *x; /* `given` holds the caller's numbers on their way in or out */

    bool factored, iterations_pending;
    bool suits_only_lu; /* the last values were not symmetric, or not definite */
    hlm_linear_summary summary;
    hlm_device_label device;
} hlm_linear_work;

struct hlm_linear {
    void *stream;
    int32_t *order;
    int64_t order_count;
    hlm_linear_work *work;
    hlm_error error;
};

/* Every use of the device comes between these. */
void hlm_linear_enter(hlm_linear *linear, hlm_linear_work *work);
void hlm_linear_leave(hlm_linear_work *work);

void hlm_linear_work_destroy(hlm_linear_work *work);

/* Replaces the analysis by one for LU, of the same pattern and on the same device. */
hlm_status hlm_linear_go_over_to_lu(hlm_linear *linear);

/* linear_arrays.c: the caller's arrays on their way to and from the device. */

hlm_status hlm_linear_check_pattern(hlm_linear_work *work, const hlm_matrix *a);
hlm_status hlm_linear_load_matrix(hlm_linear_work *work, const hlm_matrix *a);
hlm_status hlm_linear_load_vector(hlm_linear_work *work, const hlm_vectors *vectors, int32_t index,
                                  const char *name, double *to);
hlm_status hlm_linear_store_vector(hlm_linear_work *work, const double *from,
                                   const hlm_vectors *vectors, int32_t index);

/* By how much of their size entries may differ from their mirrors. */
static inline double hlm_mirror_tolerance(const hlm_matrix *a) {
    return 128 * (a->number == HLM_FLOAT ? HLM_SINGLE_EPSILON : 0x1p-52);
}

#endif
