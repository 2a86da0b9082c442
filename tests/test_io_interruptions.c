/* A write that is cut off, by a full disk, a closed pipe or a kill, damages nothing. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <helmert/covariance.h>
#include <helmert/linear.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/files.h"

/* ---- The calls that change files, in place of the C library's ---- */

typedef enum { FULL_DISK, KILL, NO_SWAPS } mishap;
static mishap coming;
static int64_t until_mishap = -1;

static bool strikes(mishap kind) {
    return coming == kind && until_mishap-- == 0;
}

#define UNLESS_KILLED(...) (strikes(KILL) ? raise(SIGKILL) : syscall(__VA_ARGS__))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int file, const void *bytes, size_t count) {
    if (strikes(FULL_DISK)) return errno = ENOSPC, -1;
    return UNLESS_KILLED(SYS_write, file, bytes, HLM_MIN(count, 2000));
}

int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    return (int)UNLESS_KILLED(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    if (strikes(NO_SWAPS)) return errno = EINVAL, -1;
    return (int)UNLESS_KILLED(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int unlinkat(int folder, const char *name, int flags) {
    return (int)UNLESS_KILLED(SYS_unlinkat, folder, name, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* ---- Outputs of each kind, which are all called "out" ---- */

static hlm_problem *small_bundle(const char *seed) {
    hlm_options *options = OPTIONS("cameras", "4", "points", "20", "seed", seed);
    hlm_problem *problem = new_problem();
    assert_int_equal(hlm_problem_generate(problem, "bundle", options, NULL), HLM_OK);
    hlm_options_destroy(options);
    return problem;
}

/* Takes over the problem. */
static hlm_status write_as(hlm_problem *problem, const char *format) {
    hlm_options *options = OPTIONS("output-format", format);
    const hlm_status status = hlm_problem_write(problem, "out", options);
    if (status != HLM_OK) assert_contains(hlm_problem_message(problem), "out");
    hlm_options_destroy(options);
    hlm_problem_destroy(problem);
    return status;
}

static hlm_status refine_in_place(const char *format) {
    hlm_problem *problem = problem_from_file("out");
    for (int32_t v = 0; v < problem->variable_count; v++)
        problem->values[problem->variables[v].offset] += 0.5;
    return write_as(problem, format);
}

static hlm_status write_another(const char *format) {
    return write_as(small_bundle("2"), format);
}

static hlm_status write_a_matrix(const char *unused) {
    (void)unused;
    hlm_problem *problem = problem_from_file("out");
    hlm_matrices *owner = NULL;
    hlm_matrix a = {.size = sizeof a};
    assert_int_equal(hlm_matrices_create(&owner), HLM_OK);
    assert_int_equal(hlm_matrices_linearize(owner, problem, HLM_JACOBIAN, NULL, &a, NULL), HLM_OK);
    const hlm_status status = hlm_matrices_write(owner, "out", &a);
    hlm_matrices_destroy(owner);
    hlm_problem_destroy(problem);
    return status;
}

static hlm_status write_marginals(const char *unused) {
    (void)unused;
    hlm_problem *problem = problem_from_file("out");
    hlm_covariance *covariance = NULL;
    assert_int_equal(hlm_covariance_create(problem, &covariance), HLM_OK);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, 0, NULL), HLM_OK);
    const hlm_status status = hlm_covariance_write(covariance, "out", 0, NULL, NULL);
    hlm_covariance_destroy(covariance);
    hlm_problem_destroy(problem);
    return status;
}

typedef struct {
    const char *old_format, *new_format;
    hlm_status (*write)(const char *format);
} change;

static const change CHANGES[] = {{"g2o", "auto", refine_in_place},
                                 {"g2o", "", write_a_matrix},
                                 {"g2o", "", write_marginals},
                                 {"bal", "auto", refine_in_place},
                                 {"bundler", "ply", write_another},
                                 {"colmap-text", "auto", refine_in_place},
                                 {"colmap-binary", "colmap-text", write_another}};

static size_t count_matches(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void set_up(const change *c) {
    nftw("out", remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    const bool is_graph = strcmp(c->old_format, "g2o") == 0;
    assert_int_equal(write_as(is_graph ? generated_problem("manhattan", "20") : small_bundle("1"),
                              c->old_format),
                     HLM_OK);
    if (count_matches("out/*") > 0) save_bytes("out/project.ini", "mine", 4);
}

/* Of the file, or of the names and bytes of all that shows in the folder. */
static uint64_t fingerprint(void) {
    glob_t found;
    assert_int_equal(glob(count_matches("out/*") ? "out/*" : "out", 0, NULL, &found), 0);
    uint64_t sum = 0;
    for (char **path = found.gl_pathv; *path; path++) {
        size_t size = 0;
        char *bytes = load_bytes(*path, &size);
        for (const char *c = *path; *c; c++) sum = 1000003 * sum + (uint8_t)*c;
        for (size_t i = 0; i < size; i++) sum = 1000003 * sum + (uint8_t)bytes[i];
        free(bytes);
    }
    globfree(&found);
    return sum;
}

static void assert_no_litter(void) {
    assert_int_equal(count_matches(".helmert-*") + count_matches("out/.helmert-*"), 0);
}

static void a_full_disk_leaves_the_old_output(void **state) {
    (void)state;
    for (const change *c = CHANGES; c < CHANGES + HLM_COUNT_OF(CHANGES); c++) {
        set_up(c);
        const uint64_t old = fingerprint();
        int64_t call = 0;
        for (;; call++) {
            coming = FULL_DISK, until_mishap = call;
            const hlm_status status = c->write(c->new_format);
            const bool struck = until_mishap < 0;
            until_mishap = -1;
            assert_int_equal(status, struck ? HLM_UNAVAILABLE : HLM_OK);
            assert_int_equal(fingerprint() == old, struck);
            assert_no_litter();
            if (!struck) break;
        }
        assert_true(call > 0);
    }
}

static void a_folder_stays_the_same_one_with_or_without_swaps(void **state) {
    (void)state;
    const change *c = &CHANGES[HLM_COUNT_OF(CHANGES) - 1];
    uint64_t results[2];
    for (int32_t swaps = 0; swaps < 2; swaps++) {
        struct stat before, after;
        set_up(c);
        assert_int_equal(stat("out", &before), 0);
        coming = NO_SWAPS, until_mishap = swaps ? -1 : 0;
        assert_int_equal(c->write(c->new_format), HLM_OK);
        assert_true(stat("out", &after) == 0 && after.st_ino == before.st_ino);
        assert_int_equal(count_matches("out/*"), 3 + 1);
        assert_no_litter();
        results[swaps] = fingerprint();
    }
    assert_int_equal(results[0], results[1]);
}

/* Neither may end the process, whose signals are as a program starts with them. */
static void a_closed_pipe_and_a_size_limit_are_errors(void **state) {
    (void)state;
    signal(SIGPIPE, SIG_DFL), signal(SIGXFSZ, SIG_DFL);
    hlm_problem *problem = generated_problem("manhattan", "20");
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int standard_output = dup(STDOUT_FILENO);
    fflush(stdout);
    dup2(ends[1], STDOUT_FILENO), close(ends[0]), close(ends[1]);
    const hlm_status piped = hlm_problem_write(problem, "-", NULL);
    dup2(standard_output, STDOUT_FILENO), close(standard_output);
    assert_int_equal(piped, HLM_UNAVAILABLE);
    assert_contains(hlm_problem_message(problem), "pipe");

    save_bytes("limited", "old", 3);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    const hlm_status limited = hlm_problem_write(problem, "limited", NULL);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(limited, HLM_UNAVAILABLE);
    assert_file_holds("limited", "old");
    assert_no_litter();
    hlm_problem_destroy(problem);
}

static bool is_killed_at(const change *c, int64_t call) {
    const pid_t child = fork();
    if (child == 0) {
        coming = KILL, until_mishap = call;
        _exit(c->write(c->new_format));
    }
    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(ending == 0 || WTERMSIG(ending) == SIGKILL);
    return ending != 0;
}

static bool folders_can_swap(void) {
    mkdir("one", 0777), mkdir("other", 0777);
    return renameat2(AT_FDCWD, "one", AT_FDCWD, "other", RENAME_EXCHANGE) == 0;
}

static void a_kill_leaves_the_old_output_or_the_new(void **state) {
    (void)state;
    if (!folders_can_swap()) {
        print_message("this file system cannot swap two folders\n");
        skip();
    }
    for (const change *c = CHANGES; c < CHANGES + HLM_COUNT_OF(CHANGES); c++) {
        set_up(c);
        const uint64_t old = fingerprint();
        assert_int_equal(c->write(c->new_format), HLM_OK);
        const uint64_t fresh = fingerprint();
        int64_t call = 0;
        for (set_up(c); is_killed_at(c, call); set_up(c), call++) {
            const uint64_t left = fingerprint();
            assert_true(left == old || left == fresh);
        }
        assert_true(call > 1 && fingerprint() == fresh && fresh != old);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_disk_leaves_the_old_output),
        cmocka_unit_test(a_folder_stays_the_same_one_with_or_without_swaps),
        cmocka_unit_test(a_closed_pipe_and_a_size_limit_are_errors),
        cmocka_unit_test(a_kill_leaves_the_old_output_or_the_new), /* last, for its litter */
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
