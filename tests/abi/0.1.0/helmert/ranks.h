/* One bundle, solved by several processes that each hold a share of it. With MPI, include
 * helmert/mpi.h instead of filling in hlm_ranks yourself.
 *
 * Every rank adds the same cameras (poses, intrinsics and rigs) first, in the same order and with
 * the same values. It then adds its own points, each with all of its observations and priors.
 *
 * On a share, hlm_problem_read, hlm_problem_write, hlm_solver_create and hlm_solver_solve are
 * collective: all ranks call them together, with the same options, and get the same status and
 * message. The summary is of the whole bundle. Other calls see the rank's own share. */
#ifndef HELMERT_RANKS_H
#define HELMERT_RANKS_H

#include <helmert/helmert.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HLM_RANKS_SUM = 0, HLM_RANKS_MAX = 1 };

/* The callbacks are called on the thread that called the library, and return 0 on success. */
typedef struct {
    uint32_t size;
    int32_t rank, count;             /* this one, from 0, and how many there are */
    int32_t local_rank, local_count; /* the same on this machine, to share out GPUs and cores */
    int32_t reserved;
    /* Replaces each number, on every rank, with its sum or maximum over the ranks. */
    int32_t (*combine)(void *user, double *numbers, int32_t count, int32_t operation);
    /* Copies the bytes of rank `root` to all others. */
    int32_t (*broadcast)(void *user, void *bytes, int32_t count, int32_t root);
    void *user;
} hlm_ranks;

/* Makes the problem this rank's share. Collective. */
HLM_API hlm_status hlm_problem_share(hlm_problem *problem, const hlm_ranks *ranks);

#ifdef __cplusplus
}
#endif

#endif
