/* A histogram of the residuals' weighted lengths, on a log scale. Its ends take all beyond them. */
#include <math.h>

#include "report/parts.h"

enum { LOWEST_DECADE = -4, DECADES = 12, BINS_PER_DECADE = 8, BINS = DECADES * BINS_PER_DECADE };

static void put_histogram(hlm_data *data, const char *key, const double *chi2, int64_t count) {
    int64_t counts[BINS] = {0};
    for (int64_t f = 0; f < count; f++) {
        const double bin = (log10(chi2[f] < 0 ? 0 : chi2[f]) / 2 - LOWEST_DECADE) * BINS_PER_DECADE;
        counts[(int)fmax(fmin(bin, BINS - 1), 0)]++; /* NaN counts as the largest */
    }
    hlm_data_open(data, key, '[');
    for (int bin = 0; bin < BINS; bin++) hlm_data_number(data, NULL, (double)counts[bin]);
    hlm_data_close(data, ']');
}

void hlm_put_spread(hlm_data *data, const hlm_subject *subject) {
    const int64_t count = hlm_problem_factor_count(subject->problem);
    hlm_data_open(data, "spread", '{');
    hlm_data_number(data, "lowestDecade", LOWEST_DECADE);
    hlm_data_number(data, "binsPerDecade", BINS_PER_DECADE);
    if (subject->before.chi2) put_histogram(data, "before", subject->before.chi2, count);
    put_histogram(data, "after", subject->after.chi2, count);
    hlm_data_close(data, '}');
}
