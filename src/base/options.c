#include "base/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"

typedef struct option option;

/* How text becomes a field. `parse` leaves the field alone if it fails. */
typedef struct {
    bool (*parse)(const option *row, const char *text, void *field);
    const char *expected; /* NULL where the option's `values` list them */
} value_kind;

struct option {
    const char *name, *values, *default_value;
    uint32_t used_for;
    const value_kind *kind;
    size_t offset;
    const char *help;
};

static bool parse_choice(const option *row, const char *text, void *field) {
    const char *choice = row->values;
    for (int32_t index = 0; *choice; index++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && memcmp(text, choice, length) == 0) {
            *(int32_t *)field = index;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return false;
}

static bool parse_whole(const char *text, uint64_t least, uint64_t most, int32_t *field) {
    uint64_t value = 0;
    const char *end = hlm_parse_unsigned(text, &value);
    if (!end || *end || value < least || value > most) return false;
    *field = (int32_t)value;
    return true;
}

/* A comma is refused: "1,000" has two readings. */
static bool parse_within(const char *text, double least, double most, double *field) {
    double value = 0;
    char mark = '.';
    const char *end = hlm_parse_real(text, &value, &mark);
    if (!end || *end || mark != '.' || value < least || value > most) return false;
    *field = value;
    return true;
}

/* The parsers below share a signature, and need no row. */
#define PARSER(name)                                                                               \
    static bool name(const option *row __attribute__((unused)), const char *text, void *field)

PARSER(parse_device) {
    hlm_device_choice device = {HLM_DEVICE_CUDA, 0, strchr(text, ':') != NULL};
    if (strcmp(text, "auto") == 0)
        device.kind = HLM_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        device.kind = HLM_DEVICE_CPU;
    else if (strcmp(text, "cuda") != 0 && (strncmp(text, "cuda:", 5) != 0 ||
                                           !parse_whole(text + 5, 0, INT32_MAX, &device.index)))
        return false;
    *(hlm_device_choice *)field = device;
    return true;
}

PARSER(parse_threads) {
    if (strcmp(text, "auto") != 0) return parse_whole(text, 1, 1024, field);
    *(int32_t *)field = 0;
    return true;
}

PARSER(parse_count) {
    return parse_whole(text, 0, INT32_MAX, field);
}

PARSER(parse_poses) {
    return parse_whole(text, 2, 300000000, field);
}

PARSER(parse_size) {
    if (strcmp(text, "auto") != 0) return parse_whole(text, 1, 1000000000, field);
    *(int32_t *)field = 0;
    return true;
}

PARSER(parse_seed) {
    uint64_t seed = 0;
    const char *end = hlm_parse_unsigned(text, &seed);
    if (!end || *end) return false;
    *(uint64_t *)field = seed;
    return true;
}

PARSER(parse_fraction) {
    return parse_within(text, 0, 1, field);
}

PARSER(parse_fraction_or_auto) {
    if (strcmp(text, "auto") != 0) return parse_within(text, 0, 1, field);
    *(double *)field = -1;
    return true;
}

PARSER(parse_length_or_auto) {
    if (strcmp(text, "auto") != 0) return parse_within(text, 0, 1e300, field);
    *(double *)field = -1;
    return true;
}

/* Reads a number from 1 on. Returns what follows, or NULL. */
static const char *parse_positive(const char *text, int32_t *field) {
    uint64_t value = 0;
    const char *end = hlm_parse_unsigned(text, &value);
    *field = (int32_t)value;
    return end && value >= 1 && value <= INT32_MAX ? end : NULL;
}

PARSER(parse_tiles) {
    hlm_tile_runs tiles = {0};
    if (parse_whole(text, 1, INT32_MAX, &tiles.runs[0].size)) {
        tiles.run_count = 1;
    } else if (strcmp(text, "auto") != 0) {
        do {
            if (tiles.run_count == HLM_MOST_TILE_RUNS) return false;
            text = parse_positive(text, &tiles.runs[tiles.run_count].count);
            if (!text || *text != 'x') return false;
            text = parse_positive(text + 1, &tiles.runs[tiles.run_count++].size);
            if (!text || (*text && *text != ',')) return false;
        } while (*text++);
    }
    *(hlm_tile_runs *)field = tiles;
    return true;
}

PARSER(parse_noise) {
    return parse_within(text, 1e-9, 1e3, field);
}

PARSER(parse_multiple) {
    return parse_within(text, 0, 1e6, field);
}

PARSER(parse_seconds) {
    if (strcmp(text, "none") != 0) return parse_within(text, 0, HUGE_VAL, field);
    *(double *)field = HUGE_VAL;
    return true;
}

PARSER(parse_switch) {
    if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0) return false;
    *(bool *)field = text[0] == 't';
    return true;
}

PARSER(parse_path) {
    const size_t size = strlen(text) + 1;
    if (size > HLM_PATH_BYTES) return false;
    memcpy(field, text, size);
    return true;
}

/* Reads ":NUMBER" if that is next. Returns what follows, or NULL. */
static const char *parse_parameter(const char *text, double *value) {
    if (*text != ':') return text;
    char mark = '.';
    const char *end = hlm_parse_real(text + 1, value, &mark);
    return end && mark == '.' && *value >= 1e-50 && *value <= 1e50 ? end : NULL;
}

PARSER(parse_loss) {
    const option names = {.values = HLM_LOSS_NAMES};
    hlm_loss loss = {.scale = 1};
    char name[16] = {0};
    const size_t length = strcspn(text, ":");
    if (length >= sizeof name || !parse_choice(&names, memcpy(name, text, length), &loss.kind))
        return false;
    text += length;
    if (loss.kind == HLM_LOSS_GNC) loss.scale = 0;
    if (loss.kind != HLM_LOSS_NONE) text = parse_parameter(text, &loss.scale);
    loss.width = loss.scale;
    if (text && loss.kind == HLM_LOSS_TOLERANT) text = parse_parameter(text, &loss.width);
    if (!text || *text) return false;
    *(hlm_loss *)field = loss;
    return true;
}

static const value_kind LOSS = {parse_loss, "one of " HLM_LOSS_NAMES
                                            ", with a positive scale after a colon if not 1"};
static const value_kind CHOICE = {parse_choice, NULL};
static const value_kind DEVICE = {parse_device, NULL};
static const value_kind THREADS = {parse_threads, "auto, or a whole number from 1 to 1024"};
static const value_kind COUNT = {parse_count, "a whole number from 0 to 2147483647"};
static const value_kind POSES = {parse_poses, "a whole number from 2 to 300000000"};
static const value_kind SIZE = {parse_size, "auto, or a whole number from 1 to 1000000000"};
static const value_kind SEED = {parse_seed, "a whole number from 0 to 2^64 - 1"};
static const value_kind FRACTION = {parse_fraction, "a number from 0 to 1, such as 1e-6"};
static const value_kind TOLERANCE = {parse_fraction_or_auto,
                                     "auto, or a number from 0 to 1, such as 1e-6"};
static const value_kind LENGTH = {parse_length_or_auto,
                                  "auto, or a number from 0 on, such as 1e-30"};
static const value_kind TILES = {
    parse_tiles, "auto, a size such as 6, or up to 64 runs of COUNTxSIZE such as 49x9,7776x3"};
static const value_kind NOISE = {parse_noise, "a number from 1e-9 to 1000, such as 0.05"};
static const value_kind MULTIPLE = {parse_multiple, "a number from 0 to 1e6, such as 2.5"};
static const value_kind SECONDS = {parse_seconds, "none, or a number of seconds such as 0.5"};
static const value_kind SWITCH = {parse_switch, "true or false"};
static const value_kind PATH = {parse_path, "a path of at most 1023 bytes"};

#define FIELD(name) offsetof(hlm_options, name)

enum { FOR_SOLVERS = HLM_FOR_SOLVE | HLM_FOR_LINEAR };

/* A list of choices gives both its option's `values` and an array of names. */
// clang-format off
#define METHODS(FIRST, NEXT) FIRST("lm") NEXT("gn") NEXT("dogleg")
#define SOLVERS(FIRST, NEXT) FIRST("auto") NEXT("cholesky") NEXT("qr") NEXT("pcg") NEXT("cgls") \
    NEXT("dense-cholesky") NEXT("dense-qr") NEXT("dense-ldlt") NEXT("dense-givens") NEXT("cudss") \
    NEXT("lu") NEXT("fgmres") NEXT("bicgstab") \
    NEXT("dense-schur") NEXT("sparse-schur") NEXT("iterative-schur")
#define PRECISIONS(FIRST, NEXT) FIRST("double") NEXT("mixed") NEXT("single") NEXT("auto")
#define ORDERINGS(FIRST, NEXT) FIRST("auto") NEXT("amd") NEXT("colamd") NEXT("dissection") \
    NEXT("rcm") NEXT("natural") NEXT("colouring")
#define PRECONDITIONERS(FIRST, NEXT) FIRST("auto") NEXT("none") NEXT("jacobi") \
    NEXT("block-jacobi") NEXT("incomplete-cholesky") NEXT("ilu")
#define ISAS(FIRST, NEXT) FIRST("auto") NEXT("scalar") NEXT("sse2") NEXT("avx2") NEXT("avx512") \
    NEXT("neon")
// clang-format on
#define ALONE(name) name
#define AFTER_BAR(name) "|" name
#define BEFORE_COMMA(name) name,
#define JOINED(list) list(ALONE, AFTER_BAR)
#define LISTED(list)                                                                               \
    { list(BEFORE_COMMA, BEFORE_COMMA) NULL }

const char *const HLM_METHOD_NAMES[] = LISTED(METHODS);
const char *const HLM_SOLVER_NAMES[] = LISTED(SOLVERS);
const char *const HLM_PRECISION_NAMES[] = LISTED(PRECISIONS);
const char *const HLM_ORDERING_NAMES[] = LISTED(ORDERINGS);
const char *const HLM_PRECONDITIONER_NAMES[] = LISTED(PRECONDITIONERS);
const char *const HLM_ISA_NAMES[] = LISTED(ISAS);

static const option TABLE[] = {
    {"device", "auto|cpu|cuda|cuda:N", "auto", FOR_SOLVERS, &DEVICE, FIELD(device),
     "Where to solve. auto takes a GPU only where its start-up time pays."},
    {"threads", "auto|N", "auto", FOR_SOLVERS, &THREADS, FIELD(threads),
     "CPU threads. auto allows every core that the process may use. The result is the same for "
     "any number."},
    {"method", JOINED(METHODS), "lm", HLM_FOR_SOLVE, &CHOICE, FIELD(method),
     "Levenberg-Marquardt, Gauss-Newton or Powell's dogleg."},
    {"solver", JOINED(SOLVERS), "auto", FOR_SOLVERS, &CHOICE, FIELD(solver),
     "The linear solver. The Schur solvers eliminate a problem's points first. lu, fgmres and "
     "bicgstab are for matrices alone."},
    {"precision", JOINED(PRECISIONS), "auto", FOR_SOLVERS, &CHOICE, FIELD(precision),
     "Of the linear solver. mixed refines a single-precision factor against double. auto is "
     "double, or single for a matrix of floats."},
    {"ordering", JOINED(ORDERINGS), "auto", FOR_SOLVERS, &CHOICE, FIELD(linear.ordering),
     "The order of elimination, for a sparse factorization."},
    {"singular-below", "auto|X", "auto", FOR_SOLVERS, &TOLERANCE, FIELD(linear.singular_below),
     "The relative size at which a pivot counts as zero."},
    {"preconditioner", JOINED(PRECONDITIONERS), "auto", FOR_SOLVERS, &CHOICE,
     FIELD(linear.preconditioner), "For the iterative solvers."},
    {"tiles", "auto|SIZE|COUNTxSIZE,...", "auto", FOR_SOLVERS, &TILES, FIELD(linear.tiles),
     "The blocks of block-jacobi and ilu. auto takes the variables, or those found in a matrix."},
    {"linear-iterations", "auto|N", "auto", FOR_SOLVERS, &SIZE, FIELD(linear.iterations),
     "The most iterations of one iterative linear solve."},
    {"linear-tolerance", "auto|X", "auto", FOR_SOLVERS, &TOLERANCE, FIELD(linear.tolerance),
     "An iterative linear solve stops at a residual of this much of b."},
    {"linear-absolute-tolerance", "auto|X", "auto", FOR_SOLVERS, &LENGTH,
     FIELD(linear.absolute_tolerance), "It also stops at a residual of this length."},
    {"restart", "auto|N", "auto", HLM_FOR_LINEAR, &SIZE, FIELD(linear.restart),
     "The directions that fgmres keeps before it starts again."},
    {"poll-every", "auto|N", "auto", FOR_SOLVERS, &SIZE, FIELD(linear.poll_every),
     "The iterations that a GPU does between two looks from the host."},
    {"checks", "on|off", "on", FOR_SOLVERS, &CHOICE, FIELD(linear.checks),
     "Test pivots, rank and backward error. Without that, a linear solve never waits for the GPU."},
    {"cudss-mode", "factor|refactor", "factor", FOR_SOLVERS, &CHOICE, FIELD(linear.cudss_mode),
     "Whether cuDSS factors afresh each time, or once and then refactors."},
    {"cudss-threads", "auto|N", "auto", FOR_SOLVERS, &THREADS, FIELD(linear.cudss_threads),
     "Host threads for cuDSS's analysis."},
    {"cudss-threading-library", "PATH", "", FOR_SOLVERS, &PATH,
     FIELD(linear.cudss_threading_library), "The threading layer for those threads."},
    {"cudss-library", "PATH", "", FOR_SOLVERS, &PATH, FIELD(linear.cudss_library),
     "cuDSS itself, if it is not found unaided."},
    {"reductions", "auto|host|nccl", "auto", HLM_FOR_SOLVE, &CHOICE, FIELD(reductions),
     "How ranks on GPUs add up their arrays. auto takes NCCL if each has it, and a GPU of its "
     "own."},
    {"measure-steps", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(measure_steps),
     "Work out each step's linear residual on the host, off the clock."},
    {"loss", "none|NAME[:SCALE]", "none", HLM_FOR_SOLVE, &LOSS, FIELD(loss),
     "A robust loss for every factor: huber, cauchy, soft-l1, arctan, tolerant, tukey, "
     "geman-mcclure or dcs. Or gnc, which finds false loop closures and leaves them out."},
    {"loss-on", "all|closures", "all", HLM_FOR_SOLVE, &CHOICE, FIELD(loss_on),
     "The factors that get the loss. gnc always keeps to loop closures."},
    {"damping", "diagonal|identity", "diagonal", HLM_FOR_SOLVE, &CHOICE, FIELD(damping),
     "What the damping is a multiple of."},
    {"hold-poses", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(hold_poses),
     "In a bundle, keep the poses of cameras and rigs as they are."},
    {"hold-points", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(hold_points),
     "In a bundle, keep the points as they are."},
    {"hold-rigs", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(hold_rigs),
     "Keep the poses of cameras on their rigs as they are."},
    {"hold-focal-length", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(hold_focal_length),
     "Keep the cameras' focal lengths as they are."},
    {"hold-distortion", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(hold_distortion),
     "Keep the cameras' distortion as it is."},
    {"refine-principal-point", NULL, "false", HLM_FOR_SOLVE, &SWITCH, FIELD(refine_principal_point),
     "Refine the cameras' principal points too."},
    {"init", "auto|file|tree|chordal", "auto", HLM_FOR_SOLVE, &CHOICE, FIELD(init),
     "The start: the file's values, with odometry chained for missing ones, a spanning tree, or "
     "the chordal relaxation. auto takes the better of the first and the last."},
    {"max-iterations", "N", "100", HLM_FOR_SOLVE, &COUNT, FIELD(max_iterations),
     "Stop after this many iterations. 0 gives the start."},
    {"tolerance", "X", "1e-6", HLM_FOR_SOLVE, &FRACTION, FIELD(tolerance),
     "The relative fall in chi2 below which the solve has converged."},
    {"relinearize-above", "X", "0.05", HLM_FOR_SOLVE, &FRACTION, FIELD(relinearize_above),
     "In incremental solving, the relative error at which a factor is linearized again."},
    {"time-limit", "none|SECONDS", "none", FOR_SOLVERS, &SECONDS, FIELD(time_limit),
     "Start no iteration after this much solving time."},
    {"instructions", JOINED(ISAS), "auto", FOR_SOLVERS, &CHOICE, FIELD(instructions),
     "The CPU's vector instructions. auto takes the widest that it has."},
    {"cuda-plugin", "PATH", "", FOR_SOLVERS, &PATH, FIELD(cuda_plugin),
     "The CUDA plug-in, if it is not beside the library."},

    {"format", "auto|g2o|toro|isam|bal|bundler|colmap|tum|kitti", "auto", HLM_FOR_READ, &CHOICE,
     FIELD(format), "The file's format. auto goes by its content."},
    {"lenient", NULL, "false", HLM_FOR_READ | HLM_FOR_TRUTH, &SWITCH, FIELD(lenient),
     "Skip or repair doubtful records, with a warning, rather than refuse the file."},
    {"output-format",
     "auto|g2o|toro|isam|bal|bundler|colmap|tum|kitti|colmap-text|colmap-binary|ply", "auto",
     HLM_FOR_WRITE, &CHOICE, FIELD(output_format),
     "The output's format. auto goes by its name, and otherwise keeps the input's."},
    {"align", "auto|rigid|similarity|none", "auto", HLM_FOR_TRUTH, &CHOICE, FIELD(align),
     "How poses are moved onto the truth before their error is taken. auto fits a scale too for "
     "bundles and Sim(3) graphs."},

    {"poses", "N", "3500", HLM_FOR_GENERATE, &POSES, FIELD(poses), "The number of poses."},
    {"seed", "N", "1", HLM_FOR_GENERATE, &SEED, FIELD(seed),
     "The same seed and options give the same problem."},
    {"translation-noise", "METRES", "0.02", HLM_FOR_GENERATE, &NOISE, FIELD(translation_noise),
     "The standard deviation of a measurement along each axis. Poses are about 1 m apart."},
    {"rotation-noise", "RADIANS", "0.005", HLM_FOR_GENERATE, &NOISE, FIELD(rotation_noise),
     "The standard deviation of a measurement about each axis."},
    {"start", "odometry|truth", "odometry", HLM_FOR_GENERATE, &CHOICE, FIELD(start),
     "The poses' values: chained odometry, or the true poses with noise added."},
    {"start-noise", "X", "10", HLM_FOR_GENERATE, &MULTIPLE, FIELD(start_noise),
     "The noise of a start from the truth, as a multiple of a measurement's."},
    {"scene", "photos|street", "photos", HLM_FOR_GENERATE, &CHOICE, FIELD(scene),
     "A bundle's cameras: all around one site, or in a sequence along a street."},
    {"cameras", "N", "50", HLM_FOR_GENERATE, &POSES, FIELD(cameras), "The number of cameras."},
    {"points", "auto|N", "auto", HLM_FOR_GENERATE, &SIZE, FIELD(points),
     "The number of points. auto is a fifth of the observations, or else 400 a camera."},
    {"observations", "auto|N", "auto", HLM_FOR_GENERATE, &SIZE, FIELD(observations),
     "The number of observations. auto is five a point, or fewer with under eight cameras."},
    {"pixel-noise", "PIXELS", "0.5", HLM_FOR_GENERATE, &MULTIPLE, FIELD(pixel_noise),
     "The standard deviation of an observation along each axis."},
};

static bool set_field(hlm_options *options, const option *row, const char *text) {
    return row->kind->parse(row, text, (char *)options + row->offset);
}

const hlm_options *hlm_options_or_defaults(const hlm_options *given, hlm_options *storage) {
    if (given) return given;
    memset(storage, 0, sizeof *storage);
    for (int32_t i = 0; i < HLM_COUNT_OF(TABLE); i++)
        set_field(storage, &TABLE[i], TABLE[i].default_value);
    return storage;
}

hlm_status hlm_options_create(hlm_options **options) {
    if (!options) return HLM_BAD_INPUT;
    *options = malloc(sizeof **options);
    if (!*options) return HLM_OUT_OF_MEMORY;
    hlm_options_or_defaults(NULL, *options);
    return HLM_OK;
}

void hlm_options_destroy(hlm_options *options) {
    free(options);
}

const char *hlm_options_message(const hlm_options *options) {
    return options ? options->error.text : "there is no options handle; create one first";
}

static hlm_status refuse_name(hlm_error *error, const char *name) {
    hlm_error_set(error, "there is no option \"%.100s\"; use one of %s", name, TABLE[0].name);
    for (int32_t i = 1; i < HLM_COUNT_OF(TABLE); i++)
        hlm_error_set(error, "%s, %s", error->text, TABLE[i].name);
    return HLM_BAD_INPUT;
}

hlm_status hlm_options_set(hlm_options *options, const char *name, const char *value) {
    if (!options) return HLM_BAD_INPUT;
    hlm_error *error = &options->error;
    if (!name || !value)
        return HLM_FAIL(error, HLM_BAD_INPUT, "an option's name or value is NULL; pass both");
    for (const option *row = TABLE; row < TABLE + HLM_COUNT_OF(TABLE); row++) {
        if (strcmp(name, row->name) != 0) continue;
        if (set_field(options, row, value)) return HLM_OK;
        return HLM_FAIL(error, HLM_BAD_INPUT, "%s cannot be \"%.100s\"; use %s", name, value,
                        row->kind->expected ? row->kind->expected : row->values);
    }
    return refuse_name(error, name);
}

hlm_status hlm_option_describe(int32_t index, hlm_option_info *info) {
    if (index < 0 || index >= HLM_COUNT_OF(TABLE)) return HLM_BAD_INPUT;
    const option *row = &TABLE[index];
    const hlm_option_info ours = {.used_for = row->used_for,
                                  .name = row->name,
                                  .values = row->values,
                                  .default_value = row->default_value,
                                  .help = row->help};
    return hlm_export_struct(info, &ours, sizeof ours);
}
