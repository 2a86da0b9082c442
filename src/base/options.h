/* The options as the library reads them. One table in options.c names, parses and explains them. */
#ifndef HLM_BASE_OPTIONS_H
#define HLM_BASE_OPTIONS_H

#include "base/common.h"
#include "base/error.h"
#include "base/loss.h"

/* Each enum follows the order of its option's choices. */
typedef enum { HLM_DEVICE_AUTO, HLM_DEVICE_CPU, HLM_DEVICE_CUDA } hlm_device_kind;
typedef enum { HLM_METHOD_LM, HLM_METHOD_GN, HLM_METHOD_DOGLEG } hlm_method;
typedef enum {
    HLM_SOLVER_AUTO,
    HLM_SOLVER_CHOLESKY,
    HLM_SOLVER_QR,
    HLM_SOLVER_PCG,
    HLM_SOLVER_CGLS,
    HLM_SOLVER_DENSE_CHOLESKY,
    HLM_SOLVER_DENSE_QR,
    HLM_SOLVER_DENSE_LDLT,
    HLM_SOLVER_DENSE_GIVENS,
    HLM_SOLVER_CUDSS,
    HLM_SOLVER_LU,
    HLM_SOLVER_FGMRES,
    HLM_SOLVER_BICGSTAB,
    HLM_SOLVER_DENSE_SCHUR,
    HLM_SOLVER_SPARSE_SCHUR,
    HLM_SOLVER_ITERATIVE_SCHUR,
    HLM_SOLVER_COUNT
} hlm_linear_solver;
typedef enum {
    HLM_PRECISION_DOUBLE,
    HLM_PRECISION_MIXED,
    HLM_PRECISION_SINGLE,
    HLM_PRECISION_AUTO
} hlm_precision;
typedef enum {
    HLM_ORDERING_AUTO,
    HLM_ORDERING_AMD,
    HLM_ORDERING_COLAMD,
    HLM_ORDERING_DISSECTION,
    HLM_ORDERING_RCM,
    HLM_ORDERING_NATURAL,
    HLM_ORDERING_COLOURING
} hlm_ordering;
typedef enum {
    HLM_PRECONDITIONER_AUTO,
    HLM_PRECONDITIONER_NONE,
    HLM_PRECONDITIONER_JACOBI,
    HLM_PRECONDITIONER_BLOCK_JACOBI,
    HLM_PRECONDITIONER_INCOMPLETE_CHOLESKY,
    HLM_PRECONDITIONER_ILU
} hlm_preconditioner;
typedef enum { HLM_CHECKS_ON, HLM_CHECKS_OFF } hlm_checks;
typedef enum { HLM_CUDSS_FACTOR, HLM_CUDSS_REFACTOR } hlm_cudss_mode;
typedef enum { HLM_DAMPING_DIAGONAL, HLM_DAMPING_IDENTITY } hlm_damping;
typedef enum { HLM_INIT_AUTO, HLM_INIT_FILE, HLM_INIT_TREE, HLM_INIT_CHORDAL } hlm_init;
typedef enum { HLM_LOSS_ON_ALL, HLM_LOSS_ON_CLOSURES } hlm_loss_scope;
typedef enum {
    HLM_ISA_AUTO,
    HLM_ISA_SCALAR,
    HLM_ISA_SSE2,
    HLM_ISA_AVX2,
    HLM_ISA_AVX512,
    HLM_ISA_NEON
} hlm_isa;
typedef enum {
    HLM_FORMAT_AUTO,
    HLM_FORMAT_G2O,
    HLM_FORMAT_TORO,
    HLM_FORMAT_ISAM,
    HLM_FORMAT_BAL,
    HLM_FORMAT_BUNDLER,
    HLM_FORMAT_COLMAP,
    HLM_FORMAT_TUM,
    HLM_FORMAT_KITTI,
    HLM_FORMAT_COLMAP_TEXT, /* from here on, for output alone */
    HLM_FORMAT_COLMAP_BINARY,
    HLM_FORMAT_PLY,
    HLM_FORMAT_COUNT
} hlm_format;
typedef enum { HLM_REDUCTIONS_AUTO, HLM_REDUCTIONS_HOST, HLM_REDUCTIONS_NCCL } hlm_reductions_way;
typedef enum { HLM_ALIGN_AUTO, HLM_ALIGN_RIGID, HLM_ALIGN_SIMILARITY, HLM_ALIGN_NONE } hlm_align;
typedef enum { HLM_SCENE_PHOTOS, HLM_SCENE_STREET } hlm_scene_kind;
typedef enum { HLM_START_ODOMETRY, HLM_START_TRUTH } hlm_generated_start;

typedef struct {
    hlm_device_kind kind;
    int32_t index;
    bool is_numbered; /* rather than left to be the first, or a rank's own */
} hlm_device_choice;

/* The choices as text, each list ending with NULL. */
extern const char *const HLM_METHOD_NAMES[],
    *const HLM_SOLVER_NAMES[], *const HLM_PRECISION_NAMES[], *const HLM_ORDERING_NAMES[],
                                                                 *const HLM_PRECONDITIONER_NAMES[],
                                                                     *const HLM_ISA_NAMES[];

/* Blocks of the diagonal. A count of 0 repeats the only size to the end, where one may be short. */
enum { HLM_MOST_TILE_RUNS = 64, HLM_PATH_BYTES = 1024 };
typedef struct {
    int32_t run_count; /* 0 for auto */
    struct {
        int32_t count, size;
    } runs[HLM_MOST_TILE_RUNS];
} hlm_tile_runs;

/* What only linear solvers read. Numbers are negative for auto, and counts 0. */
typedef struct {
    int32_t ordering;       /* hlm_ordering */
    int32_t preconditioner; /* hlm_preconditioner */
    hlm_tile_runs tiles;
    int32_t iterations, restart, poll_every;
    double tolerance, absolute_tolerance, singular_below;
    int32_t checks;     /* hlm_checks */
    int32_t cudss_mode; /* hlm_cudss_mode */
    int32_t cudss_threads;
    char cudss_library[HLM_PATH_BYTES], cudss_threading_library[HLM_PATH_BYTES];
} hlm_linear_options;

struct hlm_options {
    hlm_device_choice device;
    int32_t threads;   /* 0 for every processor that the process may use */
    int32_t method;    /* hlm_method */
    int32_t solver;    /* hlm_linear_solver */
    int32_t precision; /* hlm_precision */
    int32_t damping;   /* hlm_damping */
    hlm_linear_options linear;
    int32_t reductions; /* hlm_reductions_way */
    bool measure_steps;
    hlm_loss loss;
    int32_t loss_on; /* hlm_loss_scope */
    bool hold_poses, hold_points, hold_rigs;
    bool hold_focal_length, hold_distortion, refine_principal_point;
    int32_t init; /* hlm_init */
    int32_t max_iterations;
    double tolerance;
    double relinearize_above;
    double time_limit;                /* infinite for none */
    int32_t instructions;             /* hlm_isa */
    char cuda_plugin[HLM_PATH_BYTES]; /* empty for the one beside the library */

    int32_t format, output_format; /* hlm_format */
    bool lenient;
    int32_t align; /* hlm_align */

    int32_t poses;
    uint64_t seed;
    double translation_noise, rotation_noise;
    int32_t start; /* hlm_generated_start */
    double start_noise;
    int32_t scene;                         /* hlm_scene_kind */
    int32_t cameras, points, observations; /* the last two are 0 for auto */
    double pixel_noise;

    hlm_error error;
};

/* `given`, or if that is NULL, `storage` filled with the defaults. */
const hlm_options *hlm_options_or_defaults(const hlm_options *given, hlm_options *storage);

#endif
