/* Follows a robot along a corridor, and keeps only its last few poses. Its wheels report 10% too
 * much, and now and then a beacon tells it where it is. */
#include <helmert/incremental.h>
#include <stdio.h>

enum { STEPS = 100, WINDOW = 5, BEACON_EVERY = 10 };

static hlm_status note_step(hlm_incremental *solver, uint64_t id) {
    const uint64_t ends[2] = {id - 1, id}, oldest = id - WINDOW;
    const double move[3] = {1.1, 0, 0}, position[2] = {(double)id, 0}, precise[3] = {1e4, 0, 1e4};
    hlm_status status = hlm_incremental_add_variables(solver, HLM_SE2, 3, 1, &id, NULL);
    if (status == HLM_OK && id > 0)
        status =
            hlm_incremental_add_factors(solver, HLM_SE2_BETWEEN, 1, ends, move, NULL, NULL, NULL);
    if (status == HLM_OK && id % BEACON_EVERY == 0)
        status = hlm_incremental_add_factors(solver, HLM_SE2_POSITION_PRIOR, 1, &id, position,
                                             precise, NULL, NULL);
    if (status == HLM_OK && id >= WINDOW) status = hlm_incremental_marginalize(solver, 1, &oldest);
    return status;
}

int main(void) {
    hlm_incremental *solver = NULL;
    double pose[3] = {0};
    int failed = hlm_incremental_create(&solver);
    for (uint64_t id = 0; id <= STEPS && !failed; id++)
        failed = note_step(solver, id) || hlm_incremental_update(solver, NULL) ||
                 hlm_incremental_get_values(solver, 1, &id, pose);
    if (failed)
        (void)fprintf(stderr, "%s\n", hlm_incremental_message(solver));
    else
        (void)printf("the robot is at %.3f\n", pose[0]);
    hlm_incremental_destroy(solver);
    return failed;
}
