/* Newton's method for a chain of diodes and resistors, with a current that a voltage controls. The
 * Jacobian is unsymmetric and keeps its pattern, so its pivots are chosen once and then reused. */
#include <helmert/linear.h>
#include <math.h>
#include <stdio.h>

enum { NODES = 50, ENTRIES = 3 * NODES - 2 };

static int32_t starts[NODES + 1], columns[ENTRIES];
static double jacobian[ENTRIES], currents[NODES], volts[NODES];

/* The current that leaves each node, and its derivatives. 1 V feeds the first node. */
static double linearize(void) {
    const double gain = 0.5;
    double largest = 0;
    for (int32_t node = 0, e = 0; node < NODES; starts[++node] = e) {
        const double before = node > 0 ? volts[node - 1] : 1;
        const double after = node + 1 < NODES ? volts[node + 1] : 0;
        const double diode = 1e-3 * exp(5 * volts[node]);
        currents[node] = (1 + gain) * (volts[node] - before) + volts[node] - after + diode - 1e-3;
        largest = fmax(largest, fabs(currents[node]));
        if (node > 0) columns[e] = node - 1, jacobian[e++] = -1 - gain;
        columns[e] = node, jacobian[e++] = 2 + gain + 5 * diode;
        if (node + 1 < NODES) columns[e] = node + 1, jacobian[e++] = -1;
    }
    return largest;
}

int main(void) {
    const hlm_matrix a = {.size = sizeof a,
                          .format = HLM_CSR,
                          .rows = NODES,
                          .columns = NODES,
                          .entries = ENTRIES,
                          .starts = starts,
                          .column_indices = columns,
                          .values = jacobian};
    const hlm_vectors step = {.size = sizeof step, .count = 1, .length = NODES, .values = currents};
    hlm_linear_summary summary = {.size = sizeof summary};

    hlm_linear *linear = NULL;
    double imbalance = linearize();
    hlm_options *options = NULL;
    int steps = 0;
    int failed = hlm_options_create(&options) || hlm_options_set(options, "solver", "lu") ||
                 hlm_linear_create(&linear) || hlm_linear_analyse(linear, &a, options);
    hlm_options_destroy(options);
    for (; !failed && imbalance > 1e-12 && steps < 50; steps++) {
        failed = hlm_linear_factor_and_solve(linear, &a, &step, &step);
        for (int node = 0; node < NODES && !failed; node++) volts[node] -= currents[node];
        imbalance = linearize();
    }
    if (failed || hlm_linear_get_summary(linear, &summary))
        (void)fprintf(stderr, "%s\n", hlm_linear_message(linear));
    else
        (void)printf("%d steps and %d choice of pivots leave the first node at %.6f V\n", steps,
                     (int)summary.pivotings, volts[0]);
    hlm_linear_destroy(linear);
    return failed;
}
