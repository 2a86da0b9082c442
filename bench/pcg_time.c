/* Times an iterative solver through the public interface, and prints one JSON object.
 *
 * MATRIX is a Matrix Market file, or a cube of SIDE^3 nodes that each have BLOCK unknowns and six
 * neighbours: stencil:SIDE:BLOCK is positive definite, and flow:SIDE:BLOCK is unsymmetric. b is A
 * times a fixed rough vector.
 *
 * With ITERATIONS above 0, an iteration's time is the difference between solves of that many and of
 * twice as many, which leaves out the copies and the checks. With 0, it solves to the tolerance. */
#include <helmert/linear.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum { REPEATS = 3 };

static void fail(const char *message) {
    fprintf(stderr, "pcg_time: %s\n", message);
    exit(EXIT_FAILURE);
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) fail("out of memory");
    return memory;
}

/* Entry (i, j) of the block between a node and its neighbour `toward`, which is 0 for itself, and
 * otherwise -3 to 3 for the axes. `at` runs from 0 to 1. */
typedef double (*coupling)(const double at[3], int32_t toward, int64_t i, int64_t j);

/* The Laplacian's Kronecker product with a dense block. */
static double diffusion(const double at[3], int32_t toward, int64_t i, int64_t j) {
    (void)at;
    return (toward == 0 ? 6 : -1) / (1 + (double)llabs(i - j));
}

/* An implicit Euler step, at a Courant number of 100, of waves in a swirling stream. The fluxes are
 * Rusanov's, and a skew reaction couples the fields. */
static double flow(const double at[3], int32_t toward, int64_t i, int64_t j) {
    const double courant = 100, fastest = 2, viscosity = 0.01, damping = fastest / 2 + viscosity;
    const double stream[] = {1, 2 * at[2] - 1, 1 - 2 * at[1]}, apart = (double)(i - j);
    if (toward == 0) return i == j ? fastest / courant + 6 * damping : 0.1 / apart;
    const int32_t axis = abs(toward) - 1;
    const double flux =
        i == j ? stream[axis] : 0.3 * cos((double)(axis * (i + j))) / (apart * apart);
    return (toward > 0 ? flux : -flux) / 2 - (i == j ? damping : 0);
}

static hlm_matrix cube(coupling entry, const char *sizes) {
    char *rest = NULL;
    const int64_t side = strtol(sizes, &rest, 10);
    const int64_t block = *rest == ':' ? strtol(rest + 1, NULL, 10) : 0;
    if (side < 1 || side > 1000 || block < 1 || block > 1000 ||
        7 * side * side * side * block * block > INT32_MAX)
        fail("a cube is written KIND:SIDE:BLOCK, and has fewer than 2^31 entries");
    const int64_t rows = side * side * side * block;
    const int64_t steps[] = {-side * side, -side, -1, 0, 1, side, side * side};
    int32_t *starts = allocate(rows + 1, sizeof *starts), entries = 0;
    int32_t *columns = allocate(7 * rows * block, sizeof *columns);
    double *values = allocate(7 * rows * block, sizeof *values);
    for (int64_t row = 0; row < rows; starts[++row] = entries)
        for (int32_t s = 0; s < 7; s++) {
            const int64_t node = row / block, edge = s < 3 ? 0 : side - 1;
            if (s != 3 && node / llabs(steps[s]) % side == edge) continue;
            double at[3];
            for (int32_t axis = 0; axis < 3; axis++) {
                const int64_t place = node / steps[4 + axis] % side;
                at[axis] = ((double)place + 0.5) / (double)side;
            }
            for (int64_t j = 0; j < block; j++, entries++) {
                columns[entries] = (int32_t)((node + steps[s]) * block + j);
                values[entries] = entry(at, s - 3, row % block, j);
            }
        }
    return (hlm_matrix){.size = sizeof(hlm_matrix),
                        .rows = rows,
                        .columns = rows,
                        .entries = entries,
                        .starts = starts,
                        .column_indices = columns,
                        .values = values};
}

static hlm_matrix load(hlm_matrices *owner, const char *name) {
    if (strstr(name, "stencil:") == name) return cube(diffusion, strchr(name, ':') + 1);
    if (strstr(name, "flow:") == name) return cube(flow, strchr(name, ':') + 1);
    hlm_matrix a = {.size = sizeof a};
    if (hlm_matrices_read(owner, name, &a) != HLM_OK) fail(hlm_matrices_message(owner));
    return a;
}

static hlm_vectors zeros(int64_t length) {
    return (hlm_vectors){.size = sizeof(hlm_vectors),
                         .count = 1,
                         .length = length,
                         .values = allocate(length, sizeof(double))};
}

/* What an iteration of pcg cannot avoid: A's values, one list of columns and one start for each
 * block of rows, the preconditioner, and 11 passes over vectors, of which 5 write. */
static double bytes_of_iteration(const hlm_matrix *a, const hlm_linear_summary *summary) {
    const double rows = (double)a->rows, blocks = (double)summary->blocks;
    const double entries = a->part == HLM_WHOLE ? (double)a->entries : 2.0 * a->entries - rows;
    const double number = strcmp(summary->precision, "double") == 0 ? 8 : 4;
    if (strcmp(summary->solver, "pcg") != 0) return 0;
    return number * (entries + (double)summary->factor_nonzeros + 11 * rows) +
           4 * (entries * blocks / rows + blocks);
}

typedef struct {
    double seconds, iterations, bytes;
} timing;

/* Prints the quickest of a few solves. */
static timing measure(const hlm_matrix *a, const hlm_options *options) {
    hlm_linear *linear = NULL;
    const hlm_vectors b = zeros(a->rows), x = zeros(a->columns);
    for (int64_t i = 0; i < a->columns; i++) ((double *)x.values)[i] = sin((double)i * (double)i);
    if (hlm_linear_create(&linear) != HLM_OK) fail("out of memory");
    if (hlm_linear_analyse(linear, a, options) || hlm_linear_factor(linear, a) ||
        hlm_linear_residual(linear, &b, &x, &b))
        fail(hlm_linear_message(linear));
    const double began = hlm_now(); /* the summary's time leaves out the wait for a GPU */
    if (hlm_linear_factor(linear, a) != HLM_OK) fail(hlm_linear_message(linear));
    const double factor_seconds = hlm_now() - began;
    hlm_linear_summary summary = {.size = sizeof summary};
    hlm_status status = HLM_OK;
    double least = (double)INFINITY;
    for (int32_t repeat = 0; repeat < REPEATS; repeat++) {
        status = hlm_linear_solve(linear, &b, &x);
        if ((status != HLM_OK && status != HLM_NOT_CONVERGED) ||
            hlm_linear_get_summary(linear, &summary) != HLM_OK)
            fail(hlm_linear_message(linear));
        least = fmin(least, summary.solve_seconds);
    }
    printf("{\"device_name\": \"%s\", \"solver\": \"%s\", \"precision\": \"%s\", "
           "\"preconditioner\": \"%s\", \"ordering\": \"%s\", \"solved\": %s, ",
           summary.device_name, summary.solver, summary.precision, summary.preconditioner,
           summary.ordering, status == HLM_OK ? "true" : "false");
    printf("\"iterations\": %" PRId64 ", \"analyse_seconds\": %.4g, \"factor_seconds\": %.4g, "
           "\"solve_seconds\": %.4g}",
           summary.iterations, summary.analyse_seconds, factor_seconds, least);
    const timing result = {least, (double)summary.iterations, bytes_of_iteration(a, &summary)};
    hlm_linear_destroy(linear);
    free(b.values);
    free(x.values);
    return result;
}

static void set(hlm_options *options, const char *name, const char *value) {
    if (hlm_options_set(options, name, value) != HLM_OK) fail(hlm_options_message(options));
}

static void time_iterations(const hlm_matrix *a, hlm_options *options, long iterations) {
    timing runs[2];
    set(options, "linear-tolerance", "0");
    for (int32_t i = 0; i < 2; i++) {
        char cap[32];
        (void)snprintf(cap, sizeof cap, "%ld", (i + 1) * iterations);
        set(options, "linear-iterations", cap);
        runs[i] = measure(a, options);
        printf("%s", i == 0 ? ", " : "]");
    }
    if (runs[1].iterations <= runs[0].iterations) fail("it converges sooner; ask for fewer");
    const double seconds =
        (runs[1].seconds - runs[0].seconds) / (runs[1].iterations - runs[0].iterations);
    printf(", \"iteration_seconds\": %.4g", seconds);
    if (runs[1].bytes > 0)
        printf(", \"iteration_bytes\": %.4g, \"bytes_per_second\": %.4g", runs[1].bytes,
               runs[1].bytes / seconds);
}

int main(int argc, char **argv) {
    const long iterations = argc >= 3 ? strtol(argv[2], NULL, 10) : -1;
    if (iterations < 0 || iterations > INT32_MAX / 2)
        fail("usage: pcg_time MATRIX ITERATIONS [OPTION=VALUE...]");
    hlm_options *options = NULL;
    hlm_matrices *owner = NULL;
    if (hlm_options_create(&options) || hlm_matrices_create(&owner)) fail("out of memory");
    set(options, "solver", "pcg");
    for (int i = 3; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (!equals) fail("an option is written NAME=VALUE");
        *equals = '\0';
        set(options, argv[i], equals + 1);
    }
    const hlm_matrix a = load(owner, argv[1]);
    printf("{\"rows\": %" PRId64 ", \"entries\": %" PRId64 ", \"solves\": [", a.rows, a.entries);
    if (iterations > 0) {
        time_iterations(&a, options, iterations);
    } else {
        (void)measure(&a, options);
        printf("]");
    }
    printf("}\n");
    hlm_matrices_destroy(owner);
    hlm_options_destroy(options);
    return 0;
}
