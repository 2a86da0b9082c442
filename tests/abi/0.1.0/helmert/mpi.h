/* helmert/ranks.h over MPI. It is compiled into your program, so any MPI will do. */
#ifndef HELMERT_MPI_H
#define HELMERT_MPI_H

#include <helmert/ranks.h>
#include <mpi.h>

/* An MPI_Comm may be an integer or a pointer, so `user` holds its Fortran handle. */
static inline int32_t hlm_mpi_combine(void *user, double *numbers, int32_t count,
                                      int32_t operation) {
    return MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_DOUBLE,
                         operation == HLM_RANKS_SUM ? MPI_SUM : MPI_MAX,
                         MPI_Comm_f2c((MPI_Fint)(intptr_t)user));
}

static inline int32_t hlm_mpi_broadcast(void *user, void *bytes, int32_t count, int32_t root) {
    return MPI_Bcast(bytes, count, MPI_BYTE, root, MPI_Comm_f2c((MPI_Fint)(intptr_t)user));
}

/* Makes the problem this rank's share. Collective. The communicator must outlive the problem, and
 * MPI must have been started with MPI_THREAD_FUNNELED or more. */
static inline hlm_status hlm_problem_share_by_mpi(hlm_problem *problem, MPI_Comm communicator) {
    void *handle =
        (void *)(intptr_t)MPI_Comm_c2f(communicator); // NOLINT(performance-no-int-to-ptr)
    hlm_ranks ranks = {sizeof ranks, 0, 0, 0, 0, 0, hlm_mpi_combine, hlm_mpi_broadcast, handle};
    MPI_Comm machine;
    /* After a failure the counts are 0, which the library refuses. */
    if (MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine) ==
        MPI_SUCCESS) {
        MPI_Comm_rank(communicator, &ranks.rank);
        MPI_Comm_size(communicator, &ranks.count);
        MPI_Comm_rank(machine, &ranks.local_rank);
        MPI_Comm_size(machine, &ranks.local_count);
        MPI_Comm_free(&machine);
    }
    return hlm_problem_share(problem, &ranks);
}

#endif
