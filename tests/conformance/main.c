/* Holds one back end to the cases that all must pass. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

#include "harness.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static const char USAGE[] =
    "usage: conformance BACKEND [PLUGIN] [--small] [--only PATTERN]\n"
    "  BACKEND  scalar, sse2, avx2, avx512, neon, emulated or cuda\n"
    "  PLUGIN   for the last two, if it is not beside this program\n"
    "  --small  the emulator's sizes, for slow tools such as compute-sanitizer\n"
    "  --only   the cases whose names match, as in '*cholesky*'\n";

backend_under_test tested;

static bool is_backend(const char *name) {
    static const char *const names[] = {"scalar", "sse2",     "avx2", "avx512",
                                        "neon",   "emulated", "cuda"};
    for (int32_t i = 0; i < HLM_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

static const char *emulator_beside_program(void) {
    static char path[PATH_MAX];
    char program[PATH_MAX] = "";
    if (!realpath("/proc/self/exe", program)) program[0] = '\0';
    snprintf(path, sizeof path, "%s/libhelmert-emulated.so", dirname(program));
    return path;
}

static bool read_arguments(int argc, char **argv) {
    if (argc < 2 || !is_backend(argv[1])) return false;
    tested.small = tested.emulated = strcmp(argv[1], "emulated") == 0;
    const bool on_gpu = tested.emulated || strcmp(argv[1], "cuda") == 0;
    tested.device = on_gpu ? "cuda" : "cpu";
    tested.instructions = on_gpu ? "auto" : argv[1];
    tested.plugin = tested.emulated ? emulator_beside_program() : "";
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--small") == 0)
            tested.small = true;
        else if (strcmp(argv[i], "--only") == 0 && i + 1 < argc)
            cmocka_set_test_filter(argv[++i]);
        else if (on_gpu && argv[i][0] != '-')
            tested.plugin = argv[i];
        else
            return false;
    }
    return true;
}

/* Asks with an empty problem, so that a fault in the kernels does not pass for their absence. */
static bool is_available(void) {
    session s = session_open(new_problem());
    hlm_options *options = tested_options(SETTINGS(NULL));
    const bool available = hlm_solver_solve(s.solver, options) != HLM_UNAVAILABLE;
    hlm_summary summary = {.size = sizeof summary};
    hlm_solver_get_summary(s.solver, &summary);
    if (available)
        printf("Testing %s (%s)\n", summary.device, summary.device_name);
    else
        printf("Not tested: %s\n", hlm_solver_message(s.solver));
    hlm_options_destroy(options);
    session_close(&s);
    return available;
}

int main(int argc, char **argv) {
    if (!read_arguments(argc, argv)) {
        fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    /* The emulator needs no hardware, so its absence is a failure. */
    if (!is_available()) return tested.emulated ? EXIT_FAILURE : EXIT_SKIPPED;
    int (*const groups[])(void) = {run_linear_cases,      run_dense_cases,
                                   run_stream_cases,      run_step_cases,
                                   run_cholesky_cases,    run_qr_cases,
                                   run_assembly_cases,    run_callback_cases,
                                   run_classic_cases,     run_optimum_cases,
                                   run_group_cases,       run_chordal_cases,
                                   run_formula_cases,     run_nist_cases,
                                   run_closure_cases,     run_termination_cases,
                                   run_reuse_cases,       run_schur_cases,
                                   run_bundle_cases,      run_loss_cases,
                                   run_cudss_cases,       run_krylov_cases,
                                   run_lu_cases,          run_csrrf_cases,
                                   run_csrrf_data_cases,  run_bsr_solver_cases,
                                   run_bsr_cases,         run_unsymmetric_krylov_cases,
                                   run_twin_cases,        run_component_cases,
                                   run_registration_cases};
    int failures = 0;
    for (int32_t i = 0; i < HLM_COUNT_OF(groups); i++) failures += groups[i]();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
