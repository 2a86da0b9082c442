/* Helmert: sparse nonlinear least squares on the CPU and on NVIDIA GPUs.
 *
 * A problem holds variables and factors. A solver minimises its chi2, the sum of e^T W e over all
 * factors, and leaves the estimate in the problem.
 *
 * Arrays are copied on the way in. A call that fails changes nothing, and leaves a message on the
 * handle that it was given, unless that is const. Separate handles may be used from separate
 * threads. Structs begin with their own size, which the caller sets, so that they can grow; set the
 * fields that you do not use to zero. `options` may always be NULL. */
#ifndef HELMERT_HELMERT_H
#define HELMERT_HELMERT_H

#include <stdint.h>

#if defined(__GNUC__)
#define HLM_API __attribute__((visibility("default")))
#else
#define HLM_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* "MAJOR.MINOR.PATCH" of the library in use. */
HLM_API const char *hlm_version(void);

typedef int32_t hlm_status;
enum {
    HLM_OK = 0,
    HLM_NOT_CONVERGED = 1,     /* stopped early; the problem holds the best estimate */
    HLM_BAD_INPUT = 2,         /* an argument, an option or a file is wrong */
    HLM_NUMERICAL_FAILURE = 3, /* the message names the variable at fault */
    HLM_UNAVAILABLE = 4,       /* a device, a library or the output file */
    HLM_OUT_OF_MEMORY = 5      /* on the host or on the device */
};

/* ---- Options: set by name, with the names and values of the command's flags ---- */

typedef struct hlm_options hlm_options;

HLM_API hlm_status hlm_options_create(hlm_options **options);
HLM_API void hlm_options_destroy(hlm_options *options);
HLM_API hlm_status hlm_options_set(hlm_options *options, const char *name, const char *value);
HLM_API const char *hlm_options_message(const hlm_options *options);

/* The calls that read an option. Others pass it over, so that one handle can serve them all. */
enum {
    HLM_FOR_SOLVE = 1,
    HLM_FOR_READ = 2,
    HLM_FOR_GENERATE = 4,
    HLM_FOR_WRITE = 8,
    HLM_FOR_LINEAR = 16,
    HLM_FOR_TRUTH = 32
};

typedef struct {
    uint32_t size;
    uint32_t used_for; /* HLM_FOR_ bits */
    const char *name;
    const char *values; /* "a|b|c" or a placeholder such as "N"; NULL for "true" or "false" */
    const char *default_value;
    const char *help;
} hlm_option_info;

/* Describes option `index`, counted from 0. Past the last one it returns HLM_BAD_INPUT. */
HLM_API hlm_status hlm_option_describe(int32_t index, hlm_option_info *info);

/* ---- Problems ---- */

typedef struct hlm_problem hlm_problem;

/* Poses map body to world. Steps, and so Jacobians, are in the world frame: they add to every
 * value, except that a quaternion becomes exp(r) q for a rotation vector r, and a scale exp(g) s.
 */
typedef int32_t hlm_manifold;
enum {
    HLM_VECTOR = 0, /* any number of values; a landmark has 2 or 3 */
    HLM_SE2 = 1,    /* x y theta */
    HLM_SE3 = 2,    /* x y z qx qy qz qw; the step is x y z rx ry rz */
    HLM_SIM3 = 3,   /* x y z qx qy qz qw s, for p -> s R p + t; the step is x y z rx ry rz g */
    HLM_SO2 = 4,    /* theta */
    HLM_SO3 = 5     /* qx qy qz qw; the step is rx ry rz */
};

/* The residuals are g2o's. The error of a pose D is (x, y, wrapped theta) in the plane, and
 * (x, y, z, qx, qy, qz) with qw >= 0 in space. O is the pose of a sensor on the body. The log
 * of a rotation is its wrapped angle or its rotation vector. That of a similarity is the rotation
 * vector w, then u, then g = ln s, where [sR t; 0 1] is the exponential of [[w]x + gI, u; 0 0]. */
typedef int32_t hlm_factor_type;
enum {
    /*                             variables    measurement   residual                  */
    HLM_SE2_BETWEEN = 0,        /* SE2 A, B     Z (3)         error of Z^-1 A^-1 B  (3) */
    HLM_SE2_POINT = 1,          /* SE2 A, p     z (2)         A^-1 p - z            (2) */
    HLM_SE2_PRIOR = 2,          /* SE2 A        Z (3)         error of Z^-1 A       (3) */
    HLM_SE2_POSITION_PRIOR = 3, /* SE2 A        z (2)         A's position - z      (2) */
    HLM_POINT2_PRIOR = 4,       /* p            z (2)         p - z                 (2) */
    HLM_SE3_BETWEEN = 5,        /* SE3 A, B     Z (7)         error of Z^-1 A^-1 B  (6) */
    HLM_SE3_POINT = 6,          /* SE3 A, p     z, O (10)     (A O)^-1 p - z        (3) */
    HLM_SE3_PRIOR = 7,          /* SE3 A        Z, O (14)     error of Z^-1 A O     (6) */
    HLM_SE3_POSITION_PRIOR = 8, /* SE3 A        z (3)         A's position - z      (3) */
    HLM_POINT3_PRIOR = 9,       /* p            z (3)         p - z                 (3) */
    HLM_SIM3_BETWEEN = 10,      /* SIM3 A, B    Z (8)         log of Z^-1 A^-1 B    (7) */
    HLM_SIM3_PRIOR = 11,        /* SIM3 A       Z (8)         log of Z^-1 A         (7) */
    HLM_SO2_BETWEEN = 12,       /* SO2 A, B     Z (1)         log of Z^-1 A^-1 B    (1) */
    HLM_SO2_PRIOR = 13,         /* SO2 A        Z (1)         log of Z^-1 A         (1) */
    HLM_SO3_BETWEEN = 14,       /* SO3 A, B     Z (4)         log of Z^-1 A^-1 B    (3) */
    HLM_SO3_PRIOR = 15          /* SO3 A        Z (4)         log of Z^-1 A         (3) */
};

/* These register one SE3 pose A, with rotation R, against known geometry. The point p and its
 * normal m are on the body, and the point q and its normal n in the world. Normals are used as
 * given. A camera looks along +z, and u is the (x / z, y / z) at which it sees q. */
enum {
    /*                                    measurement      residual                      */
    HLM_PNP = 16,                     /* q, u (5)         A^-1 q, projected, - u    (2) */
    HLM_POINT_TO_POINT = 17,          /* p, q (6)         A p - q                   (3) */
    HLM_POINT_TO_PLANE = 18,          /* p, q, n (9)      n . (A p - q)             (1) */
    HLM_SYMMETRIC_POINT_TO_PLANE = 19 /* p, q, m, n (12)  (R m + n) . (A p - q)     (1) */
};

/* Camera models. Those from 0 are COLMAP's, with its numbers and its order of intrinsics, and look
 * along +z. BAL's looks along -z. Intrinsics are a vector variable of the model's size. */
typedef int32_t hlm_camera_model;
enum {
    HLM_CAMERA_SIMPLE_PINHOLE = 0,        /* f cx cy */
    HLM_CAMERA_PINHOLE = 1,               /* fx fy cx cy */
    HLM_CAMERA_SIMPLE_RADIAL = 2,         /* f cx cy k */
    HLM_CAMERA_RADIAL = 3,                /* f cx cy k1 k2 */
    HLM_CAMERA_OPENCV = 4,                /* fx fy cx cy k1 k2 p1 p2 */
    HLM_CAMERA_OPENCV_FISHEYE = 5,        /* fx fy cx cy k1 k2 k3 k4 */
    HLM_CAMERA_FULL_OPENCV = 6,           /* fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6 */
    HLM_CAMERA_FOV = 7,                   /* fx fy cx cy omega */
    HLM_CAMERA_SIMPLE_RADIAL_FISHEYE = 8, /* f cx cy k */
    HLM_CAMERA_RADIAL_FISHEYE = 9,        /* f cx cy k1 k2 */
    HLM_CAMERA_THIN_PRISM_FISHEYE = 10,   /* fx fy cx cy k1 k2 p1 p2 k3 k4 sx1 sy1 */
    HLM_CAMERA_BAL = 255                  /* f k1 k2 */
};

/* Factor types whose measurement is a pixel (2), and whose residual is the point's projection less
 * that (2). The variables are the camera's SE3 pose, its intrinsics and the point. */
#define HLM_REPROJECTION(model) (256 + (model))
/* The same with the rig's SE3 pose, the intrinsics, the camera's SE3 pose on the rig, and the
 * point. */
#define HLM_RIG_REPROJECTION(model) (512 + (model))

HLM_API hlm_status hlm_problem_create(hlm_problem **problem);
HLM_API void hlm_problem_destroy(hlm_problem *problem);
HLM_API const char *hlm_problem_message(const hlm_problem *problem);

/* Adds `count` variables of `value_size` numbers each (as listed with the manifolds). Ids are any
 * distinct labels. With NULL for `values`, the solver derives a start from the factors. */
HLM_API hlm_status hlm_problem_add_variables(hlm_problem *problem, hlm_manifold manifold,
                                             int32_t value_size, int64_t count, const uint64_t *ids,
                                             const double *values);

/* Adds `count` factors. For each in turn, the arrays hold its variables' ids, its measurement, and
 * the upper triangle of its information matrix W by rows. NULL information is the identity. */
HLM_API hlm_status hlm_problem_add_factors(hlm_problem *problem, hlm_factor_type type,
                                           int64_t count, const uint64_t *ids,
                                           const double *measurements, const double *information);

/* The same with whole, symmetric information matrices: `matrix_count` is `count`, or 1 if all the
 * factors share one. */
HLM_API hlm_status hlm_problem_add_factors_whole(hlm_problem *problem, hlm_factor_type type,
                                                 int64_t count, const uint64_t *ids,
                                                 const double *measurements, int64_t matrix_count,
                                                 const double *information);

/* Replaces the numbers of `count` factors, starting with the `first` that was added of this type.
 * A NULL array leaves that part as it is. */
HLM_API hlm_status hlm_problem_set_factors(hlm_problem *problem, hlm_factor_type type,
                                           int64_t first, int64_t count, const double *measurements,
                                           const double *information);

/* Reads them back, with their variables' ids, and their lines in a pose graph's file or else 0. Any
 * of the arrays may be NULL. */
HLM_API hlm_status hlm_problem_get_factors(hlm_problem *problem, hlm_factor_type type,
                                           int64_t first, int64_t count, uint64_t *ids,
                                           double *measurements, double *information,
                                           int64_t *lines);

/* Gives a robust loss, written as for the option `loss`, to `count` factors, starting with the
 * `first` that was added of this type. Factors that have none of their own take the option's.
 * So "none" has gnc trust a loop closure, and "gnc" has it doubt any factor of a pose graph. */
HLM_API hlm_status hlm_problem_set_loss(hlm_problem *problem, hlm_factor_type type, int64_t first,
                                        int64_t count, const char *loss);

/* `values` holds each named variable's numbers in turn. */
HLM_API hlm_status hlm_problem_set_values(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                          const double *values);
HLM_API hlm_status hlm_problem_get_values(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                          double *values);

/* Holds the named variables at their values, or with 0 for `fixed` releases them. */
HLM_API hlm_status hlm_problem_set_fixed(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                         int32_t fixed);

/* The same for single numbers of vector variables: for each i below `count`, number `components[i]`
 * of variable `ids[i]`, counted from 0. Fixing or releasing a whole variable leaves these be. */
HLM_API hlm_status hlm_problem_set_fixed_components(hlm_problem *problem, int64_t count,
                                                    const uint64_t *ids, const int32_t *components,
                                                    int32_t fixed);

/* Says how many variables and factors there are. Either may be NULL. */
HLM_API hlm_status hlm_problem_count(const hlm_problem *problem, int64_t *variables,
                                     int64_t *factors);

/* Fills the ids of the first `count` variables, in the order of addition. */
HLM_API hlm_status hlm_problem_get_ids(hlm_problem *problem, int64_t count, uint64_t *ids);

/* Fills each named variable's manifold, and the size of its value. */
HLM_API hlm_status hlm_problem_get_spaces(hlm_problem *problem, int64_t count, const uint64_t *ids,
                                          hlm_manifold *manifolds, int32_t *value_sizes);

typedef struct {
    uint32_t size;
    uint32_t reserved;
    int64_t variables, poses, fixed_variables, unused_variables;
    int64_t factors;
    int64_t components;          /* connected, and with at least one factor */
    double chi2;                 /* at `init=file`'s start; NaN with a factor `on_device` */
    int64_t observations;        /* reprojection factors */
    int64_t observations_behind; /* those whose point is behind its camera */
} hlm_problem_info;

HLM_API hlm_status hlm_problem_describe(hlm_problem *problem, hlm_problem_info *info);

/* Factors also have an index, counted from 0 through one type after the other. This gives the type
 * of factor `index`, and its number among those of that type. Either may be NULL. */
HLM_API hlm_status hlm_problem_find_factor(hlm_problem *problem, int64_t index,
                                           hlm_factor_type *type, int64_t *number);

/* Fills a number for each of the problem's `count` factors, by that index and at the problem's
 * values. A weight is the slope of the factor's loss, with the `loss` of the last solve: 1 without
 * one, and 0 for a factor that gnc rejected. Either array may be NULL. */
HLM_API hlm_status hlm_problem_score_factors(hlm_problem *problem, int64_t count, double *chi2,
                                             double *weights);

/* ---- Factors of your own ---- */

/* Makes a new factor type for this problem from a formula, which runs on both devices and needs no
 * derivatives. docs/residuals.md has the language. A factor's ids and its measurement follow the
 * order of the declarations:
 *
 *     variable pose: se2, beacon: 2
 *     data range
 *     residual norm(beacon - position(pose)) - range */
HLM_API hlm_status hlm_problem_define_formula(hlm_problem *problem, const char *formula,
                                              hlm_factor_type *type);

typedef struct {
    uint32_t size;
    int32_t variable_count, residual_size, measurement_size;
    int64_t factors; /* that the problem has of it */
} hlm_type_info;

/* Describes a factor type, built in or defined. */
HLM_API hlm_status hlm_problem_describe_type(hlm_problem *problem, hlm_factor_type type,
                                             hlm_type_info *info);

/* For what no formula can say, the caller evaluates the factors. */

/* A run of factors of one type, with one entry after the other in each array. If the type is
 * `on_device`, the numbers are in device memory; the two lists of pointers never are. */
typedef struct {
    uint32_t size;
    int32_t count;
    int64_t first;               /* the run's first factor, among those of its type */
    const double *const *values; /* per variable of the factor: count x value_size */
    const double *measurements;  /* count x measurement_size */
    double *residuals;           /* to fill: count x residual_size, not weighted */
    double *const *jacobians;    /* NULL, or per variable: count x residual_size x step size */
    void *stream;   /* if `on_device`: the cudaStream_t to queue the work on; no need to wait */
    int32_t device; /* that stream's CUDA device, which is current; -1 on the host */
    int32_t reserved;
} hlm_evaluation;

typedef struct {
    uint32_t size;
    int32_t variable_count;
    const hlm_manifold *manifolds; /* per variable */
    const int32_t *value_sizes;    /* per variable */
    int32_t residual_size;
    int32_t measurement_size;
    /* Runs on the thread that called the library. Anything but 0 ends that call with an error. */
    int32_t (*evaluate)(void *user, const hlm_evaluation *evaluation);
    void *user;
    int32_t finite_differences; /* if not 0, `evaluate` is never asked for Jacobians */
    int32_t on_device;          /* if not 0, it works on a GPU's arrays, and solves run there */
} hlm_factor_definition;

/* Makes a new factor type for this problem, to use with hlm_problem_add_factors. */
HLM_API hlm_status hlm_problem_define_callback(hlm_problem *problem,
                                               const hlm_factor_definition *definition,
                                               hlm_factor_type *type);

/* The entry of a type's Jacobians that is furthest from central differences. */
typedef struct {
    uint32_t size;
    int32_t variable;        /* among the factor's, from 0 */
    int64_t factor;          /* among those of its type; -1 if there is none */
    uint64_t id;             /* of that variable */
    int32_t row, column;     /* the residual, and the component of the variable's step */
    double given, estimated; /* by the callback, and by differences */
    int64_t wrong_entries;   /* in all factors of the type */
} hlm_jacobian_check;

/* Checks a callback's Jacobians at the problem's values. An entry is wrong if it is off by more
 * than `tolerance` times its size, beyond what the differences themselves are unsure of; 0 stands
 * for 1e-6. If any is, this returns HLM_NUMERICAL_FAILURE with a message that names the worst, and
 * still fills `check`, which may be NULL. The options choose the GPU of an `on_device` type. */
HLM_API hlm_status hlm_problem_check_jacobians(hlm_problem *problem, hlm_factor_type type,
                                               double tolerance, const hlm_options *options,
                                               hlm_jacobian_check *check);

/* ---- Files and generated problems ---- */

/* Receives warnings about the problem, one line of text each. Without one they are dropped. */
typedef void (*hlm_warning_callback)(void *user, const char *text);
HLM_API void hlm_problem_on_warning(hlm_problem *problem, hlm_warning_callback callback,
                                    void *user);

/* Told how much of a file has been read. `total` is 0 where it is not known. */
typedef void (*hlm_read_callback)(void *user, int64_t bytes, int64_t total);
HLM_API void hlm_problem_on_read(hlm_problem *problem, hlm_read_callback callback, void *user);

/* The ids of a bundle that was read or generated, from its own numbers. A point's id is its number.
 * A sensor is a camera's pose on its rig. */
#define HLM_POSE_ID(number) ((UINT64_C(1) << 60) + (number))
#define HLM_INTRINSICS_ID(number) ((UINT64_C(2) << 60) + (number))
#define HLM_SENSOR_ID(number) ((UINT64_C(3) << 60) + (number))

/* Fills an empty problem from a g2o, TORO, iSAM, BAL or Bundler file, plain or compressed, or from
 * a COLMAP folder. "-" is standard input. A TUM or KITTI trajectory gives SE3 poses alone. */
HLM_API hlm_status hlm_problem_read(hlm_problem *problem, const char *path,
                                    const hlm_options *options);

/* Writes the format that `output-format` chooses, compressed if the name ends in .gz or .bz2. A
 * problem that was read comes back as it went in, with the new estimates. A failure leaves an
 * existing file as it was. */
HLM_API hlm_status hlm_problem_write(hlm_problem *problem, const char *path,
                                     const hlm_options *options);

/* Fills an empty problem with a "manhattan", "sphere", "grid" or "bundle" world. An empty `truth`,
 * unless NULL, gets the same factors with the true values. */
HLM_API hlm_status hlm_problem_generate(hlm_problem *problem, const char *kind,
                                        const hlm_options *options, hlm_problem *truth);

/* ---- Error against a ground truth ---- */

/* It lies within another struct, so it has no size and never grows. */
typedef struct {
    double rmse, mean, median, max;
} hlm_statistics;

/* Distances are in the truth's units, and angles in radians. The strings are static. */
typedef struct {
    uint32_t size;
    uint32_t reserved;
    int64_t poses, true_poses, matched;
    const char *matched_by;            /* "id" or "order" */
    const char *alignment;             /* "rigid", "similarity" or "none" */
    double scale;                      /* that the alignment gave the estimate */
    hlm_statistics position, rotation; /* the absolute trajectory error */
    /* Of the motion from each matched pose to the next. NaN if only one is matched. */
    hlm_statistics relative_position, relative_rotation;
} hlm_trajectory_error;

/* Compares the problem's poses, at the start that `init=file` gives, with those of `truth` that
 * have values, once the option `align` has moved them there. Neither problem changes. Poses match
 * by id, or in the order of their ids if either problem was read from a KITTI file. A doubtful
 * match is refused unless `lenient`. Messages and warnings go to `problem`. */
HLM_API hlm_status hlm_problem_trajectory_error(hlm_problem *problem, const hlm_problem *truth,
                                                const hlm_options *options,
                                                hlm_trajectory_error *error);

/* ---- Solving ---- */

typedef struct hlm_solver hlm_solver;

/* The problem must outlive its solver. */
HLM_API hlm_status hlm_solver_create(hlm_problem *problem, hlm_solver **solver);
HLM_API void hlm_solver_destroy(hlm_solver *solver);
HLM_API const char *hlm_solver_message(const hlm_solver *solver);

typedef struct {
    uint32_t size;
    int32_t iteration; /* 0 is the start */
    int32_t accepted;  /* whether this iteration moved the estimate */
    int32_t reserved;
    double chi2;               /* of the estimate after this iteration */
    double cost;               /* what is minimised; without a robust loss, chi2 */
    double damping;            /* relative to the diagonal of the normal matrix */
    double seconds;            /* since the solve began */
    int64_t linear_iterations; /* of an iterative solver, in this iteration */
    double linear_residual;    /* of the step's equations, over |b|; NaN unless `measure-steps` */
} hlm_iteration;

/* Called after each iteration, on the solving thread. Anything but 0 stops the solve. */
typedef int32_t (*hlm_iteration_callback)(void *user, const hlm_iteration *iteration);
HLM_API void hlm_solver_on_iteration(hlm_solver *solver, hlm_iteration_callback callback,
                                     void *user);

/* Variables in the order of their elimination, for later solves. Held ones are passed over, and
 * those that are not named come last. A count of 0 takes the order back. */
HLM_API hlm_status hlm_solver_set_order(hlm_solver *solver, int64_t count, const uint64_t *ids);

/* Optimises the problem from its current values. A later call reuses the plan and the memory,
 * unless variables or factors were added, fixed or released, or given a loss, or the options change
 * the device, the threads, the damping or the linear solver. */
HLM_API hlm_status hlm_solver_solve(hlm_solver *solver, const hlm_options *options);

/* The strings last until the solver's next solve. */
typedef struct {
    uint32_t size;
    int32_t iterations;
    /* "converged", "max-iterations", "time-limit", "stopped", "stalled" or "failed" */
    const char *termination;
    double initial_chi2; /* at the problem's own values, whatever the start */
    double final_chi2;
    double final_cost;           /* what was minimised; without a robust loss, final_chi2 */
    int64_t observations_behind; /* whose point ends behind its camera; they count in chi2 */
    const char *gauge;           /* what was held, in words */

    /* As chosen, never "auto". */
    const char *device;      /* "cpu" or "cuda:N" */
    const char *device_name; /* the instruction set, or the card */
    const char *method, *solver, *preconditioner, *precision, *init, *ordering;
    const char *reductions; /* between ranks, "host" or "nccl"; else "none" */
    int32_t threads;
    int32_t ranks;    /* that share the problem; else 1 */
    int32_t promoted; /* whether mixed precision has gone over to a double factor */
    int32_t plan_reused;

    int64_t unknowns;
    int64_t factorizations;
    int64_t linear_iterations; /* of an iterative solver, in all */
    int64_t factor_nonzeros;
    double factor_flops; /* of one factorization */
    int64_t device_bytes;

    double seconds;              /* from problem in host memory to answer in host memory */
    double device_start_seconds; /* loading the driver and kernels; not part of `seconds` */
    double compile_seconds;      /* of formulas, for the GPU; not part of `seconds` */
} hlm_summary;

/* Of the last solve, even if that failed. Set the summary's size first. */
HLM_API hlm_status hlm_solver_get_summary(hlm_solver *solver, hlm_summary *summary);

/* The time of stage `index` in the last solve. Past the last stage it returns HLM_BAD_INPUT. */
HLM_API hlm_status hlm_solver_get_stage(const hlm_solver *solver, int32_t index, const char **name,
                                        double *seconds);

#ifdef __cplusplus
}
#endif

#endif
