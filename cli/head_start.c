#include "head_start.h"

#include <string.h>
#include <sys/stat.h>

/* From about this size on, `--device auto` takes a GPU even beside many processors. */
enum { LARGE_FILE = 30 << 20 };

static bool is_auto(const char *device) {
    return !device || strcmp(device, "auto") == 0;
}

/* Solving nothing starts the device. If that fails, the real solve will find out too. */
static void *start_gpu(void *argument) {
    const invocation *call = argument;
    const char *const names[] = {"device", "precision", "cuda-plugin"};
    hlm_options *options = NULL;
    hlm_problem *nothing = NULL;
    hlm_solver *solver = NULL;
    if (hlm_options_create(&options) != HLM_OK) return NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (setting(call, names[i])) hlm_options_set(options, names[i], setting(call, names[i]));
    if (is_auto(setting(call, "device"))) hlm_options_set(options, "device", "cuda");
    if (hlm_problem_create(&nothing) == HLM_OK && hlm_solver_create(nothing, &solver) == HLM_OK)
        hlm_solver_solve(solver, options);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(nothing);
    hlm_options_destroy(options);
    return NULL;
}

bool give_gpu_a_head_start(const invocation *call, pthread_t *thread) {
    const char *device = setting(call, "device");
    struct stat file;
    const bool is_likely = is_auto(device)
                               ? stat(call->operand, &file) == 0 && file.st_size >= LARGE_FILE
                               : strncmp(device, "cuda", 4) == 0;
    return is_likely && !call->is_share &&
           pthread_create(thread, NULL, start_gpu, (void *)call) == 0;
}
