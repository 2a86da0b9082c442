/* A problem: a list of variables over one array of values, and a batch of factors per type. */
#ifndef HLM_PROBLEM_PROBLEM_H
#define HLM_PROBLEM_PROBLEM_H

#include "base/error.h"
#include "math/factor_table.h"
#include "math/losses.h"
#include "math/terms.h"
#include "problem/id_map.h"

enum {
    HLM_FIRST_DEFINED_TYPE = 1024, /* leaves room for more built-in types */
    HLM_MAX_LOSSES = 256,
    HLM_MAX_BLOCK = 16384 /* steps of a factor's variables together; residuals too */
};

/* The first entries of the table of losses: the solve's option, and none for factors that it is not
 * meant for. The callers' own follow. */
enum { HLM_BY_OPTION, HLM_SPARED, HLM_FIRST_OWN_LOSS };

typedef struct {
    uint64_t id;
    int32_t offset; /* of its numbers in `values` */
    int16_t value_size;
    uint8_t manifold;
    bool fixed : 1;
    bool partly_fixed : 1; /* whether `fixed_numbers` marks any of its own */
    bool has_value : 1; /* if not, it holds the origin, and a start is derived from the factors */
} hlm_variable;

typedef struct {
    hlm_factor_type type;
    int32_t residual_size, measurement_size, arity;
    hlm_space *spaces; /* per variable of a factor */
    int32_t (*evaluate)(void *user, const hlm_evaluation *evaluation); /* NULL if built in */
    void *user;
    double difference_stretch;   /* 0 if `evaluate` gives Jacobians; else see math/differences.h */
    bool on_device;              /* whether it takes a GPU's arrays */
    struct hlm_program *program; /* of a formula; the back ends run it in place of `evaluate` */

    int32_t count;
    int32_t *variables;   /* count x arity indices into the problem's variables */
    double *measurements; /* count x measurement_size, with unit quaternions */
    double *information;  /* count x upper triangle, positive semidefinite up to rounding */
    uint8_t *losses;      /* count entries of the problem's table, or NULL if all are 0 */
    int64_t *lines;       /* in their file, of the first `line_count` factors */
    int32_t line_count;
    bool weighted; /* whether any information was given */
    int64_t variables_capacity, measurements_capacity, information_capacity, losses_capacity,
        lines_capacity;
} hlm_batch;

struct hlm_problem {
    int32_t variable_count, value_count, batch_count;
    hlm_variable *variables;
    double *values;      /* as given: quaternions need not be of unit length */
    bool *fixed_numbers; /* beside `values`; set only where a variable is partly fixed */
    hlm_batch *batches;  /* the table's types by value, then the others as they came */
    int64_t variables_capacity, values_capacity, fixed_numbers_capacity, batches_capacity;
    hlm_id_map ids;
    int32_t loss_count;
    hlm_loss losses[HLM_MAX_LOSSES];
    bool spares_factors; /* whether any has HLM_SPARED */

    uint64_t structure_revision; /* grows when variables or factors are added, fixed or released */
    uint64_t factors_revision;   /* grows when hlm_problem_set_factors changes numbers */

    struct hlm_company *company; /* from malloc, if the problem is one rank's share */
    bool solving;                /* callbacks must not change a problem under its solver */

    /* What a reader keeps in order to write the file back. */
    void *source;
    void (*release_source)(void *source);

    hlm_warning_callback on_warning;
    hlm_read_callback on_read;
    void *warning_user, *read_user;
    hlm_error error;
};

static inline int32_t hlm_variable_steps(const hlm_variable *variable) {
    return hlm_step_size(variable->manifold, variable->value_size);
}

static inline bool hlm_variable_is_pose(const hlm_variable *variable) {
    return variable->manifold != HLM_VECTOR;
}

static inline bool hlm_is_fixed_number(const hlm_problem *problem, const hlm_variable *variable,
                                       int32_t component) {
    return variable->partly_fixed && problem->fixed_numbers[variable->offset + component];
}

static inline int32_t hlm_batch_steps(const hlm_batch *batch) {
    return hlm_steps_before(batch->spaces, batch->arity);
}

/* Appends an empty batch with room for the spaces of its variables. NULL if memory ran out. */
hlm_batch *hlm_problem_add_batch(hlm_problem *problem, hlm_factor_type type, int32_t arity);

/* Makes sure that the batch has an entry for each factor's loss. False if memory ran out. */
bool hlm_batch_list_losses(hlm_batch *batch);

static inline double *hlm_measurement_of(const hlm_batch *batch, int64_t factor) {
    return batch->measurements + factor * batch->measurement_size;
}

/* A batch's losses, for code on the host. */
static inline hlm_batch_losses hlm_losses_of(const hlm_problem *problem, const hlm_batch *batch) {
    const bool any = batch->losses || problem->losses[0].kind != HLM_LOSS_NONE;
    const hlm_batch_losses losses = {any ? problem->losses : NULL, batch->losses,
                                     batch->residual_size};
    return losses;
}

/* The first variable that has fixed components, or NULL. */
const hlm_variable *hlm_first_partly_fixed(const hlm_problem *problem);

int64_t hlm_problem_factor_count(const hlm_problem *problem);
bool hlm_problem_has_callbacks(const hlm_problem *problem);
bool hlm_problem_has_device_callbacks(const hlm_problem *problem);

/* The batch of a type that has been used or defined, or NULL. */
hlm_batch *hlm_batch_of(const hlm_problem *problem, hlm_factor_type type);

/* Removes all variables, factors and the source. Callbacks, types and the message stay. */
void hlm_problem_clear(hlm_problem *problem);

/* Whether there is a problem, and it may be changed. */
hlm_status hlm_check_editable(hlm_problem *problem);

/* Whether the space exists; if not, `error` says why. */
hlm_status hlm_check_space(hlm_space space, hlm_error *error);

/* Whether the numbers are finite, and whether a quaternion can be normalised. */
bool hlm_all_finite(const double *numbers, int64_t count);
bool hlm_is_rotation(const double quaternion[4]);

/* Why finite numbers are no value of the manifold, in words that follow "has". NULL if they are. */
const char *hlm_fault_of_value(hlm_manifold manifold, const double *value);

/* Gives the quaternions in a measurement of a built-in type unit length. */
void hlm_normalise_measurement(const hlm_factor_shape *shape, double *measurement);

/* The index of the variable with this id, or HLM_NONE. Ids that count up need no look at the map.
 */
static inline int32_t hlm_problem_find(const hlm_problem *problem, uint64_t id) {
    const uint64_t guess = problem->variable_count > 0 ? id - problem->variables[0].id : 0;
    if (guess < (uint64_t)problem->variable_count && problem->variables[guess].id == id)
        return (int32_t)guess;
    return hlm_id_map_find(&problem->ids, id);
}

void hlm_problem_warn(const hlm_problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
