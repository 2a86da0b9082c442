#include "console.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
static const double BAR_DELAY = 0.3, BAR_INTERVAL = 0.1;

static bool is_muted;

void open_console(bool muted) {
    is_muted = muted;
    /* A closed pipe or a size limit is an output error like any other. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

int close_console(hlm_status status) {
    if ((fflush(stdout) != 0 || ferror(stdout)) && status <= HLM_NOT_CONVERGED)
        status = fail(HLM_UNAVAILABLE, "standard output: cannot write: %s; send it somewhere else",
                      strerror(errno));
    return status == HLM_OUT_OF_MEMORY ? HLM_UNAVAILABLE : status;
}

hlm_status fail(hlm_status status, const char *format, ...) {
    if (is_muted) return status;
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("helmert: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return status;
}

hlm_status reported(const hlm_problem *problem, hlm_status status) {
    return status == HLM_OK ? HLM_OK : fail(status, "%s", hlm_problem_message(problem));
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* When Ctrl-C first came, in milliseconds; else 0. */
static atomic_llong interrupted_at;

/* Some programs pass one signal on twice, so only a later Ctrl-C ends the process. */
static void on_interrupt(int number) {
    const long long milliseconds = (long long)(1000 * now()) + 1;
    if (interrupted_at == 0) interrupted_at = milliseconds;
    if (milliseconds - interrupted_at < 500) return;
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
}

bool is_interrupted(void) {
    return interrupted_at != 0;
}

void print_time(FILE *stream, const char *label, double seconds) {
    if (seconds < 1)
        (void)fprintf(stream, "%s %.1f ms", label, 1000 * seconds);
    else
        (void)fprintf(stream, "%s %.2f s", label, seconds);
}

void print_solver(FILE *stream, const char *solver, const char *preconditioner,
                  const char *precision, bool promoted) {
    (void)fputs(solver, stream);
    if (preconditioner && *preconditioner && strcmp(preconditioner, "none") != 0)
        (void)fprintf(stream, " with %s", preconditioner);
    (void)fprintf(stream, " in %s%s", precision, promoted ? " (which went over to double)" : "");
}

const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

typedef struct {
    double next_draw;
    bool shown;
} read_bar;

static void draw_bar(void *user, int64_t bytes, int64_t total) {
    read_bar *bar = user;
    if (now() < bar->next_draw) return;
    *bar = (read_bar){now() + BAR_INTERVAL, true};
    (void)fprintf(stderr, "\rreading %.0f MB", (double)bytes / 1e6);
    if (total < bytes || total == 0) return;
    char cells[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) cells[i] = i < bytes * BAR_WIDTH / total ? '#' : '-';
    (void)fprintf(stderr, " of %.0f [%s]", (double)total / 1e6, cells);
}

static void clear_bar(read_bar *bar) {
    if (bar->shown) (void)fputs("\r\033[K", stderr);
    bar->shown = false;
}

/* `bar` is NULL once the file has been read. */
static void print_warning(void *bar, const char *text) {
    if (bar) clear_bar(bar);
    if (!is_muted) (void)fprintf(stderr, "helmert: warning: %s\n", text);
}

void show_warnings(hlm_problem *problem) {
    hlm_problem_on_warning(problem, print_warning, NULL);
}

hlm_status read_problem(const invocation *call, hlm_problem *problem) {
    return read_problem_or_matrix(call, problem, NULL, NULL);
}

hlm_status read_problem_or_matrix(const invocation *call, hlm_problem *problem, hlm_matrices *owner,
                                  hlm_matrix *matrix) {
    read_bar bar = {.next_draw = now() + BAR_DELAY};
    hlm_problem_on_warning(problem, print_warning, &bar);
    if (!call->flags[FLAG_QUIET] && isatty(STDERR_FILENO))
        hlm_problem_on_read(problem, draw_bar, &bar);
    const hlm_status status =
        owner ? hlm_problem_read_or_matrix(problem, call->operand, call->options, owner, matrix)
              : hlm_problem_read(problem, call->operand, call->options);
    clear_bar(&bar);
    show_warnings(problem);
    hlm_problem_on_read(problem, NULL, NULL);
    return reported(problem, status);
}

static bool is_standard_output(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
                    strcmp(path, "/dev/fd/1") == 0);
}

static bool is_folder(const char *path) {
    struct stat about;
    return !is_standard_output(path) && stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

/* If not, errno says why. */
static bool looks_writable(const char *path) {
    struct stat about;
    if (lstat(path, &about) != 0) {
        if (errno != ENOENT) return false;
    } else if (is_folder(path)) {
        return access(path, W_OK | X_OK) == 0;
    } else if (access(path, W_OK) != 0) {
        return errno == ENOENT; /* a link to a file that is yet to be made */
    } else if (lstat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
        return true;
    }
    /* A regular file is made in its folder and renamed. */
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK | X_OK) == 0;
}

static hlm_status refuse_output(const char *path, int cause) {
    return fail(HLM_UNAVAILABLE, "%s: cannot write: %s; name a writable file in a writable folder",
                path, strerror(cause));
}

hlm_status check_output(const char *path) {
    if (!path || is_standard_output(path) || looks_writable(path)) return HLM_OK;
    return refuse_output(path, errno);
}

hlm_status check_file_output(const char *path) {
    return path && is_folder(path) ? refuse_output(path, EISDIR) : check_output(path);
}

static bool same_file(const char *path, const char *other) {
    struct stat a, b;
    return other && (strcmp(path, other) == 0 ||
                     (stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
                      a.st_dev == b.st_dev && a.st_ino == b.st_ino));
}

hlm_status check_own_output(const invocation *call, flag_id flag) {
    const char *path = call->flags[flag];
    if (!path) return HLM_OK;
    const bool is_input = strcmp(path, "-") != 0 && (same_file(path, call->operand) ||
                                                     same_file(path, call->flags[FLAG_TRUTH]) ||
                                                     same_file(path, call->flags[FLAG_ORDER]));
    if (is_input || same_file(path, call->flags[FLAG_OUTPUT]) ||
        (flag != FLAG_COVARIANCE && same_file(path, call->flags[FLAG_COVARIANCE])))
        return fail(HLM_BAD_INPUT, "%s is also an input or the output; give --%s a file of its own",
                    path, FLAGS[flag].name);
    return check_file_output(path);
}

hlm_status check_output_suits(const char *path, hlm_problem *problem) {
    if (!path || !is_folder(path)) return HLM_OK;
    hlm_problem_info info = {.size = sizeof info};
    TRY(reported(problem, hlm_problem_describe(problem, &info)));
    return info.observations > 0 ? HLM_OK : refuse_output(path, EISDIR);
}

FILE *summary_stream(const invocation *call) {
    const bool taken = is_standard_output(call->flags[FLAG_OUTPUT]) ||
                       is_standard_output(call->flags[FLAG_TRUTH]) ||
                       is_standard_output(call->flags[FLAG_RHS]) ||
                       is_standard_output(call->flags[FLAG_REPORT]) ||
                       is_standard_output(call->flags[FLAG_COVARIANCE]);
    return taken ? stderr : stdout;
}
