/* What a back end or a linear solver works with. */
#ifndef HLM_BASE_CONTEXT_H
#define HLM_BASE_CONTEXT_H

#include "base/company.h"
#include "base/options.h"
#include "base/pool.h"

typedef enum {
    HLM_STAGE_START,
    HLM_STAGE_ANALYSIS,
    HLM_STAGE_ALLOCATION,
    HLM_STAGE_TRANSFER,
    HLM_STAGE_LINEARIZE,
    HLM_STAGE_BLOCKS,
    HLM_STAGE_SCHUR,
    HLM_STAGE_ITERATE,
    HLM_STAGE_FACTOR,
    HLM_STAGE_SUBSTITUTE,
    HLM_STAGE_UPDATE,
    HLM_STAGE_OTHER,
    HLM_STAGE_COUNT
} hlm_stage;

/* It stays at one address for the life of the work. */
typedef struct {
    const hlm_options *options;
    int32_t threads; /* the most that `pool` will have */
    hlm_pool *pool;  /* changes from call to call */
    double stage_seconds[HLM_STAGE_COUNT];
    int64_t device_bytes;
    hlm_error *error;

    /* The minimizer's alone. */
    const hlm_problem *problem;
    const struct hlm_layout *layout;
    hlm_company *company;    /* NULL unless the problem is a share */
    const int32_t *partners; /* then as hlm_settle_cameras gives them */
    bool reduces_by_nccl;
    bool is_bundle;
    bool is_fit;     /* of users' own factors on vectors, which may have plateaus to get lost on */
    double deadline; /* by hlm_now */
    struct hlm_driver *driver;
    int64_t linear_iterations;
    const struct hlm_schur_plan *schur; /* if there is one, `problem` lacks its observations */
    const struct hlm_backend *device;   /* the back end under all others */
    struct hlm_work *device_work;
} hlm_context;

/* An array that a device is asked for. */
typedef struct {
    void *pointer; /* the address of the pointer to set */
    size_t bytes;
    const void *on_host; /* its contents, which must last: the CPU uses them where they are */
    bool zeroed;
} hlm_array;

#endif
