/* helmert-mpi: the command's `solve`, with each rank holding a share of the bundle. */
#include <helmert/mpi.h>
#include <string.h>

#include "command.h"
#include "console.h"

/* What neither dense-schur nor iterative-schur reads, or what needs the whole problem. */
static const special_flag SOLVE_FLAGS[] = {{.name = "ordering"},
                                           {.name = "tiles"},
                                           {.name = "restart"},
                                           {.name = "poll-every"},
                                           {.name = "linear-tolerance"},
                                           {.name = "linear-absolute-tolerance"},
                                           {.name = "cudss-mode"},
                                           {.name = "cudss-threads"},
                                           {.name = "cudss-threading-library"},
                                           {.name = "cudss-library"},
                                           {.name = "relinearize-above"},
                                           {.name = "measure-steps"},
                                           {0}};

static const command SOLVE = {
    .name = "solve",
    .operand = "a BAL file",
    .usage = "FILE [-o OUT]",
    .purpose = "As helmert-mpi, under mpirun or srun: optimise one bundle on many ranks.",
    .flags = 1 << FLAG_JSON | 1 << FLAG_QUIET | 1 << FLAG_HELP | 1 << FLAG_OUTPUT,
    .options = HLM_FOR_READ | HLM_FOR_SOLVE | HLM_FOR_WRITE,
    .specials = SOLVE_FLAGS};

/* All that a rank does by itself. Without an operand afterwards, there is no more to do. */
static hlm_status prepare(char **arguments, bool leads, invocation *call, hlm_problem **problem) {
    const char *word = arguments[0] ? arguments[0] : "";
    if (strcmp(word, "--version") == 0) {
        if (leads) printf("helmert %s\n", hlm_version());
        return HLM_OK;
    }
    const bool wants_help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    if (!wants_help && strcmp(word, SOLVE.name) != 0)
        return fail(HLM_BAD_INPUT,
                    "helmert-mpi has only the command solve; use helmert for others");
    if (hlm_options_create(&call->options) != HLM_OK || hlm_problem_create(problem) != HLM_OK)
        return fail_for_memory();
    if (!wants_help) TRY(parse_arguments(&SOLVE, arguments + 1, call));
    if (wants_help || call->flags[FLAG_HELP]) {
        if (leads) print_help(&SOLVE);
        call->operand = NULL;
        return HLM_OK;
    }
    return leads ? check_file_output(call->flags[FLAG_OUTPUT]) : HLM_OK;
}

static hlm_status worst_of_all(hlm_status own) {
    int worst = own;
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (worst > HLM_NOT_CONVERGED && own <= HLM_NOT_CONVERGED)
        return fail(worst, "a rank could not start; check its arguments and its machine's memory");
    return worst;
}

static hlm_status run(char **arguments, bool leads) {
    invocation call = {.is_share = true};
    hlm_problem *problem = NULL;
    hlm_status status = worst_of_all(prepare(arguments, leads, &call, &problem));
    if (!leads) call.flags[FLAG_QUIET] = "", call.flags[FLAG_JSON] = NULL;
    if (status == HLM_OK && call.operand) {
        status = reported(problem, hlm_problem_share_by_mpi(problem, MPI_COMM_WORLD));
        if (status == HLM_OK) status = run_solve(&call, problem);
    }
    hlm_problem_destroy(problem);
    hlm_options_destroy(call.options);
    return status;
}

int main(int count, char **arguments) {
    int threading = 0, rank = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    open_console(rank > 0);
    const int status = worst_of_all(close_console(run(arguments + (count > 0), rank == 0)));
    MPI_Finalize();
    return status;
}
